"""Shows on standard error how far long work has come."""

import datetime
import shutil
import sys
import time
from typing import Self

from zarrjet._figures import format_size
from zarrjet._terminal import escape, note

_BAR_WIDTH = 20


class ProgressBar:
    """A bar that is redrawn on a terminal. A log gets a line every few seconds."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._interval = 0.1 if self._terminal else 10
        self._began = time.monotonic()
        self._due = self._began
        self._shown = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._terminal and self._shown >= 0:
            print(file=sys.stderr, flush=True)

    def show(self, name: str, copied: int, resumed: int, total: int) -> None:
        """All are bytes. The `resumed` ones were done beforehand, so they give no rate."""
        now, done = time.monotonic(), copied + resumed
        if done == self._shown or (now < self._due and done < total):
            return
        self._due, self._shown = now + self._interval, done
        share = done / total if total else 1
        line = f"[{'#' * int(_BAR_WIDTH * share):{_BAR_WIDTH}}] {int(100 * share):3}%"
        line += f" of {format_size(total)}"
        if copied:
            rate = copied / max(now - self._began, 1e-6)
            left = datetime.timedelta(seconds=round((total - done) / rate))
            line += f", {format_size(rate)}/s, {left} left"
        line = f"{line}  {name}".rstrip()
        if not self._terminal:
            note(line)
            return
        width = shutil.get_terminal_size().columns - 1
        print(f"\r{escape(line)[:width]}\x1b[K", end="", file=sys.stderr, flush=True)
