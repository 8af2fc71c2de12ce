"""Counts what the pipeline did itself, and what it left to the stock one."""

import os
import threading
from collections import Counter
from typing import Any, Literal

from zarrjet import _native
from zarrjet._api.context import Context, shared_context

Reason = Literal[
    "store", "codec", "data_type", "metadata", "buffer", "selection", "config", "error"
]


class Fallback(Exception):
    """The stock pipeline must do this read or write. It never reaches the caller."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Tally:
    """The counts of this process for reads, or for writes."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._handled = 0
        self._fallbacks: Counter[str] = Counter()
        self._causes: dict[str, str] = {}

    def count(self, context: Context) -> None:
        _contexts.add(context)
        with self._lock:
            self._handled += 1

    def count_fallback(self, fallback: Fallback) -> None:
        with self._lock:
            self._fallbacks[fallback.reason] += 1
            self._causes[fallback.reason] = str(fallback)

    def report(self, call: str) -> dict[str, Any]:
        with self._lock:
            return {
                f"{call}s_handled": self._handled,
                f"{call}s_fallen_back": self._fallbacks.total(),
                f"{call}_fallbacks_by_reason": dict(self._fallbacks),
                f"{call}_fallback_causes": dict(self._causes),
            }


class _Contexts:
    """Those that have served the pipeline in this process."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._known: set[Context] = set()
        # The final counters of contexts that have closed, which need not be kept.
        self._retired: dict[str, int] = {}

    def add(self, context: Context) -> None:
        with self._lock:
            if context not in self._known:
                for closed in [known for known in self._known if known.closed]:
                    _accumulate(self._retired, closed.stats())
                    self._known.remove(closed)
                self._known.add(context)

    def report(self) -> dict[str, int]:
        counters = dict.fromkeys(shared_context(_native.CPU).stats(), 0)
        with self._lock:
            _accumulate(counters, self._retired)
            for context in self._known:
                _accumulate(counters, context.stats())
        return counters


def _accumulate(total: dict[str, int], counters: dict[str, int]) -> None:
    for name, value in counters.items():
        before = total.get(name, 0)
        total[name] = max(before, value) if name.startswith("peak_") else before + value


reads, writes, _contexts = Tally(), Tally(), _Contexts()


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
    return _contexts.report() | reads.report("read") | writes.report("write")
