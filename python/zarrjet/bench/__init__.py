"""The benchmark behind `zarrjet bench`. It is no public interface."""

from zarrjet.bench.adapters import check_adapter
from zarrjet.bench.buffers import buffers_on
from zarrjet.bench.catalog import GUARDS, WORKLOADS, Case, Store, build_view, cases
from zarrjet.bench.chart import draw_chart
from zarrjet.bench.codecs import Candidate, candidates, check_codecs
from zarrjet.bench.expected import Expected
from zarrjet.bench.remote import DelayingServer, check_remote
from zarrjet.bench.report import Report, format_report
from zarrjet.bench.soak import check_soak
from zarrjet.bench.stores import make_stores
from zarrjet.bench.streamed import Streamed, time_streamed
from zarrjet.bench.suite import SECTIONS, Settings, run
from zarrjet.bench.system import use_cores
from zarrjet.bench.timing import Reference, Timing, time_tensorstore, time_zarrjet
from zarrjet.bench.writes import check_write, time_tensorstore_write, time_zarrjet_write

__all__ = [
    "GUARDS",
    "SECTIONS",
    "WORKLOADS",
    "Candidate",
    "Case",
    "DelayingServer",
    "Expected",
    "Reference",
    "Report",
    "Settings",
    "Store",
    "Streamed",
    "Timing",
    "buffers_on",
    "build_view",
    "candidates",
    "cases",
    "check_adapter",
    "check_codecs",
    "check_remote",
    "check_soak",
    "check_write",
    "draw_chart",
    "format_report",
    "make_stores",
    "run",
    "time_streamed",
    "time_tensorstore",
    "time_tensorstore_write",
    "time_zarrjet",
    "time_zarrjet_write",
    "use_cores",
]
