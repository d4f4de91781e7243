# SPDX-License-Identifier: GPL-2.0-or-later
"""One frame of `memlab top`, as lines of styled text."""

from collections.abc import Sequence

from memlab.analysis.estimates import as_measured
from memlab.analysis.growth import HolderSeries, Series, SiteSeries
from memlab.analysis.trends import FEWEST_POINTS, FLUCTUATING, LEVELLED, STEADY
from memlab.live.sampling import Sample
from memlab.metrics import METRICS
from memlab.reports.charts import sparkline
from memlab.reports.frames import FrameStyle
from memlab.reports.holders import root_label
from memlab.reports.output import Span, plain
from memlab.units import format_duration, format_rate, format_size, plural

Line = list[Span]
_SHAPES = {
    STEADY: ("growing", "bold red"),
    LEVELLED: ("levelled", "green"),
    FLUCTUATING: ("varies", "yellow"),
}
_HISTORY = 12
_ROOMY = 80  # columns; in fewer, names matter more than history
_HEADING_LINES = 2


class Dashboard:
    def __init__(self, style: FrameStyle, *, graphics: bool) -> None:
        self.style, self.graphics = style, graphics
        self.growing_first = True
        self.width = _ROOMY

    def lines(self, sample: Sample, *, height: int = 0, top: int = 0) -> list[Line]:
        """As many rows as fit in `height`, or `top` of each kind."""
        head, growth = self._head(sample), sample.growth
        holders = [
            self._row(each, self._holder(each))
            for each in _ordered(growth.holders, self.growing_first, height or top)
        ]
        sites = [
            self._row(each, self._site(each))
            for each in _ordered(growth.sites, self.growing_first, height or top)
        ]
        if height:
            room = max(2, height - len(head) - _HEADING_LINES * (2 if holders else 1))
            holders = holders[: max(room * 2 // 5, room - len(sites), 1)]
            sites = sites[: room - len(holders)]
        return [
            *head,
            *(self._table("retained", "holder", holders) if holders else []),
            *self._table("live", "site", sites),
        ]

    def _head(self, sample: Sample) -> list[Line]:
        view, growth = sample.view, sample.growth
        profile = view.profile
        heap = f", heap '{view.heap.name}'" if len(profile.heaps) > 1 else ""
        title = f"  pid {profile.process.pid}, up {format_duration(profile.elapsed_ms)}{heap}"
        totals: Line = [
            "live ",
            (as_measured(view.heap, METRICS["live"]).format(view.total("live")), "bold"),
            f" in {plural(view.total('live_blocks'), 'block')}",
        ]
        totals += ["   peak ", (as_measured(view.heap, METRICS["peak"]).format(view.total("peak")), "bold")]
        if sample.leaked is not None:
            totals += ["   leaked ", (format_size(sample.leaked), "bold red" if sample.leaked else "bold")]
        if sample.allocations_per_second is not None:
            totals += ["   ", (f"{sample.allocations_per_second:,.0f}", "bold"), " allocs/s"]
        watched = format_duration(growth.times_ms[-1] - growth.times_ms[0])
        course: Line = [(self._history(growth.totals, 32).strip() + " " * self.graphics, "blue")]
        if len(growth.totals) < FEWEST_POINTS:
            course.append((f"trends need {FEWEST_POINTS} samples", "dim"))
        elif growth.trend.shape == STEADY:
            course.append((f"growing: {format_rate(growth.trend.rate)} over {watched}", "bold red"))
        else:
            course.append(f"{format_size(growth.totals[0])} -> {format_size(growth.totals[-1])} in {watched}")
        course.append((f"; paused {format_duration(sample.paused_ms)}", "dim"))
        if not view.heap.observed:
            totals = [("memlab found no allocator in this program, so its heap is unknown.", "yellow")]
        return [[(f"memlab top{title}  ", "dim"), (profile.process.command_line, "bold")], totals, course]

    def _history(self, values: Sequence[int], width: int) -> str:
        if not self.graphics:
            return ""
        return sparkline(list(enumerate(values)), min(width, len(values))).ljust(width) + " "

    def _table(self, size: str, what: str, rows: list[Line]) -> list[Line]:
        history = f"{'history':<{_HISTORY}} " if self.graphics and self.width >= _ROOMY else ""
        return [[], [(f"{size:>10} {'rate':>14} {'trend':<8} {history}{what}", "dim")], *rows]

    def _row(self, series: SiteSeries | HolderSeries, label: Line) -> Line:
        word, colour = _SHAPES.get(series.trend.shape, ("", ""))
        rate = format_rate(series.trend.rate) if series.trend.shape == STEADY else ""
        return [
            (f"{format_size(series.values[-1]):>10}", "bold"),
            (f" {rate:>14} {word:<8} ", colour),
            (self._history(series.values, _HISTORY) if self.width >= _ROOMY else "", "blue"),
            *label,
        ]

    def _holder(self, series: HolderSeries) -> Line:
        nodes = series.path[1:] + series.below
        # A path names all the steps before it too.
        first = max((at for at, node in enumerate(nodes) if node.path), default=0)
        below = "".join(f" -> {node.title}" for node in nodes[first:])
        return [root_label(series.path[0]), (below, "dim")]

    def _site(self, series: SiteSeries) -> Line:
        callers = series.stack[1:] if not self.style.caller_lines else series.stack[1:3]
        return [
            *self.style.label(series.stack[0]),
            ("".join(f" < {plain(self.style.label(each))}" for each in callers), "dim"),
        ]


def _ordered(series: Sequence[Series], growing_first: bool, most: int) -> list[Series]:
    def order(each: Series) -> tuple[float, int]:
        rate = each.trend.rate if growing_first and each.trend.shape == STEADY else 0
        return -rate, -each.values[-1]

    # One that is empty just now keeps its row if it rises and falls.
    present = (each for each in series if each.values[-1] or each.trend.shape == FLUCTUATING)
    return sorted(present, key=order)[: most or None]
