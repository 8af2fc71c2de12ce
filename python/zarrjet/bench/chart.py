"""Draws the workloads of a report as an SVG bar chart."""

from __future__ import annotations

from html import escape

from zarrjet._figures import format_duration, format_size
from zarrjet.bench.report import Report, Row

_COLOURS = {
    "tensorstore": "#8c8c8c",
    "one call": "#0072b2",
    "streamed": "#56b4e9",
    "floor": "#e69f00",
}
_WIDTH = 720
_LEFT = 180
_LONGEST = 460
_LINE = 17


def _times(report: Report, row: Row) -> dict[str, float]:
    times = {"tensorstore": row.tensorstore_ms, "one call": row.zarrjet_ms}
    for check in report.checks:
        if check.section == "streamed" and check.name.startswith(f"{row.case} "):
            times["streamed"] = check.figures["ms"]
    return times | {"floor": report.floor_ms(row)}


def _text(x: float, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{style}>{escape(words)}</text>'


def draw_chart(report: Report) -> str:
    """Each workload is scaled to its own longest bar."""
    on_gpu = [row for row in report.rows if row.section == "workloads"]
    rows = on_gpu or [row for row in report.rows if row.section == "cpu"]
    if not rows:
        raise ValueError("a chart needs a result from the section workloads or cpu")
    bold = ' font-weight="bold"'
    machine = f"{report.setup['GPU'] or 'CPU'}, {report.setup['cores']} cores"
    y = 24
    shapes = [_text(12, y, f"Time to read a batch from the page cache ({machine})", bold)]
    for row in rows:
        y += 12
        shapes += [
            _text(12, y + _LINE, row.case, bold),
            _text(12, y + 2 * _LINE, format_size(row.batch_bytes)),
        ]
        times = _times(report, row)
        for name, ms in times.items():
            y += _LINE
            length = max(1, _LONGEST * ms / max(times.values()))
            shapes += [
                _text(_LEFT - 6, y, name, ' text-anchor="end"'),
                f'<rect x="{_LEFT}" y="{y - 11}" width="{length:.1f}" height="13" '
                f'fill="{_COLOURS[name]}"/>',
                _text(_LEFT + length + 6, y, format_duration(ms)),
            ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y + 16}" '
        'font-family="sans-serif" font-size="13">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *shapes, "</svg>\n"])
