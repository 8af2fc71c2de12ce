"""cuFile's counters. They belong to the process, and need cuFile 1.15."""

from zarrjet._interop.libraries import locate_cufile
from zarrjet._native import cufile as native
from zarrjet.errors import ArgumentError


def _checked(level: int) -> int:
    if level not in (1, 2, 3):
        raise ArgumentError(f"level must be 1, 2 or 3, not {level!r}")
    return int(level)


def start_stats(level: int = 3) -> None:
    """Starts counting. Level 1 has the counters, 2 adds size histograms, and 3 each GPU's counters.

    Until this or `stop_stats` is called, the first transfer through cuFile starts level 3, which
    alone tells DMA from compatibility mode.
    """
    locate_cufile()
    native.start_stats(_checked(level))


def stop_stats() -> None:
    """Stops counting. `stats` then gives the statistics as they were."""
    locate_cufile()
    native.stop_stats()


def reset_stats() -> None:
    """Sets the counters to zero."""
    locate_cufile()
    native.reset_stats()


def stats_level() -> int:
    """The level in effect, or 0 while nothing is counted."""
    locate_cufile()
    return native.stats_level()


def stats(level: int | None = None) -> native.Stats:
    """A snapshot of all that is counted, or up to `level`. Its fields are named as in cufile.h."""
    locate_cufile()
    return native.stats(0 if level is None else _checked(level))
