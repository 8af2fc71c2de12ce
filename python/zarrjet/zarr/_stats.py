"""Counts what the pipeline did itself, and what it left to the stock one."""

import os
import threading
from collections import Counter, defaultdict
from typing import Any, Literal, get_args

from zarrjet import _native
from zarrjet._api.context import Context, shared_context

Direction = Literal["read", "write"]
Reason = Literal[
    "store", "codec", "data_type", "metadata", "buffer", "selection", "config", "error"
]


class Fallback(Exception):
    """The stock pipeline must do this read or write. It never reaches the caller."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class _Tally:
    """The counts of this process, and the contexts that have served the pipeline in it."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._handled: Counter[Direction] = Counter()
        self._fallbacks: defaultdict[Direction, Counter[str]] = defaultdict(Counter)
        self._causes: defaultdict[Direction, dict[str, str]] = defaultdict(dict)
        self._contexts: set[Context] = set()
        # The final counters of contexts that have closed, which need not be kept.
        self._retired: dict[str, int] = {}

    def count(self, call: Direction, context: Context) -> None:
        with self._lock:
            self._handled[call] += 1
            if context not in self._contexts:
                for closed in [known for known in self._contexts if known.closed]:
                    _accumulate(self._retired, closed.stats())
                    self._contexts.remove(closed)
                self._contexts.add(context)

    def count_fallback(self, call: Direction, fallback: Fallback) -> None:
        with self._lock:
            self._fallbacks[call][fallback.reason] += 1
            self._causes[call][fallback.reason] = str(fallback)

    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = dict.fromkeys(shared_context(_native.CPU).stats(), 0)
        with self._lock:
            _accumulate(report, self._retired)
            for context in self._contexts:
                _accumulate(report, context.stats())
            for call in get_args(Direction):
                report[f"{call}s_handled"] = self._handled[call]
                report[f"{call}s_fallen_back"] = self._fallbacks[call].total()
                report[f"{call}_fallbacks_by_reason"] = dict(self._fallbacks[call])
                report[f"{call}_fallback_causes"] = dict(self._causes[call])
        return report


def _accumulate(total: dict[str, int], counters: dict[str, int]) -> None:
    for name, value in counters.items():
        before = total.get(name, 0)
        total[name] = max(before, value) if name.startswith("peak_") else before + value


tally = _Tally()


def stats() -> dict[str, Any]:
    """What the pipeline has done in this process.

    It holds the counters of `Context.stats`, summed over the contexts that have served the
    pipeline, with whatever else those have done. Peaks are the largest.

    Keys:
        reads_handled, writes_handled: The selections that zarrjet read and wrote.
        reads_fallen_back, writes_fallen_back: Those that went to the stock pipeline.
        read_fallbacks_by_reason, write_fallbacks_by_reason: The same, as in `{"codec": 3}`.
        read_fallback_causes, write_fallback_causes: For each reason, the latest cause in words.
    """
    return tally.report()
