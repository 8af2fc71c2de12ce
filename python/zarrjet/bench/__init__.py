"""The benchmark behind `zarrjet bench`. It is no public interface."""

from zarrjet.bench.catalog import CASES, GUARDS, LAYOUTS, WORKLOADS
from zarrjet.bench.chart import draw_chart
from zarrjet.bench.report import format_report
from zarrjet.bench.suite import SECTIONS, Settings, run
from zarrjet.bench.system import use_cores

__all__ = [
    "CASES",
    "GUARDS",
    "LAYOUTS",
    "SECTIONS",
    "WORKLOADS",
    "Settings",
    "draw_chart",
    "format_report",
    "run",
    "use_cores",
]
