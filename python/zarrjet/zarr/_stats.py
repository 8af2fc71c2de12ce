"""Counts what the pipeline did itself, and what it left to the stock one."""

import os
import threading
from collections import Counter
from typing import Any, Literal

from zarrjet import _native
from zarrjet._context import Context, shared_context

Reason = Literal["store", "codec", "data_type", "metadata", "buffer", "selection", "error"]


class Fallback(Exception):
    """The stock pipeline must do this read. It never reaches the caller."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Tally:
    """The counts of this process."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._handled = self._writes = 0
        self._fallbacks: Counter[str] = Counter()
        self._causes: dict[str, str] = {}
        self._contexts: set[Context] = set()
        # The final counters of contexts that have closed, which need not be kept.
        self._retired: dict[str, int] = {}

    def count_read(self, context: Context) -> None:
        with self._lock:
            self._handled += 1
            if context not in self._contexts:
                for closed in [known for known in self._contexts if known.closed]:
                    _accumulate(self._retired, closed.stats())
                    self._contexts.remove(closed)
                self._contexts.add(context)

    def count_fallback(self, fallback: Fallback) -> None:
        with self._lock:
            self._fallbacks[fallback.reason] += 1
            self._causes[fallback.reason] = str(fallback)

    def count_write(self) -> None:
        with self._lock:
            self._writes += 1

    def report(self) -> dict[str, Any]:
        counters = dict.fromkeys(shared_context(_native.CPU).stats(), 0)
        with self._lock:
            _accumulate(counters, self._retired)
            for context in self._contexts:
                _accumulate(counters, context.stats())
            return {
                **counters,
                "reads_handled": self._handled,
                "reads_fallen_back": self._fallbacks.total(),
                "writes_fallen_back": self._writes,
                "fallbacks": dict(self._fallbacks),
                "fallback_causes": dict(self._causes),
            }


def _accumulate(total: dict[str, int], counters: dict[str, int]) -> None:
    for name, value in counters.items():
        before = total.get(name, 0)
        total[name] = max(before, value) if name.startswith("peak_") else before + value


tally = Tally()
os.register_at_fork(after_in_child=tally.reset)


def stats() -> dict[str, Any]:
    """What the pipeline has done in this process.

    It holds the counters of `Context.stats`, summed over the contexts that have served the
    pipeline (peaks are the largest), and:

    - `reads_handled`: the selections that zarrjet read.
    - `reads_fallen_back`, `writes_fallen_back`: those that went to the stock pipeline.
    - `fallbacks`: the reads among those, by reason.
    - `fallback_causes`: for each reason, the latest cause in words.
    """
    return tally.report()
