# SPDX-License-Identifier: GPL-2.0-or-later
"""The default report as text: every heap's totals and findings, the most pressing first."""

from collections.abc import Sequence

from memlab.analysis.growth import checkpoints
from memlab.analysis.overview import Overview, ProcessOverview
from memlab.analysis.trends import FEWEST_POINTS
from memlab.analysis.view import View
from memlab.metrics import USE_METRICS
from memlab.reports import holders
from memlab.reports.breakdowns import print_breakdowns, print_heap_list, process_name
from memlab.reports.findings import print_findings
from memlab.reports.frames import FrameStyle
from memlab.reports.growth import print_growth
from memlab.reports.output import Cell, Column, Output
from memlab.reports.own_mappings import print_own_mappings
from memlab.reports.residency import print_residency
from memlab.reports.summary import print_heap_title, print_totals
from memlab.reports.unused import print_unused_holders
from memlab.units import format_duration, format_size, plural

_PRESSING = ("leaked", "possible", "live")
_FEWEST_BLOCKS = 10


def print_overviews(
    out: Output, overviews: Sequence[Overview], style: FrameStyle, top: int, *, threads: bool
) -> None:
    if len(overviews) > 1:
        print_heap_list(out, [each.view for each in overviews])
    for overview in overviews:
        print_heap_title(out, overview.view)
        print_totals(out, overview.view, overview.metric)
        _print_overview(out, overview, style, top)
        print_breakdowns(out, overview.view, threads=threads)


def _print_overview(out: Output, overview: Overview, style: FrameStyle, top: int) -> None:
    def whose(process: ProcessOverview) -> str:
        return f" in {process_name(process.view.profile)}" if overview.view.profile.parts else ""

    if overview.growth:
        longest = max(overview.processes, key=lambda each: len(each.view.profile.earlier))
        print_growth(out, overview.growth, longest.view.profile, whose(longest), style, top)
    pressing = [each for each in overview.findings if each.metric.name in _PRESSING]
    print_findings(out, pressing, style, among=overview.findings)
    if overview.shows("live"):
        _print_outstanding(out, overview.view, style, top and max(top, _FEWEST_BLOCKS))
    largest = sorted(overview.processes, key=lambda each: -sum(each.view.heap.columns.get("live", ())))
    for process in largest[: top or None]:
        held = _last_held(process.view)
        if found := held.holders:
            when = "" if held is process.view else f" as of {format_duration(held.profile.elapsed_ms)}"
            if overview.shows("leaked", "definite", "indirect") and not found.at_peak:
                holders.print_cycles(out, found, whose(process) + when, top)
            if overview.shows("possible") and not found.at_peak:
                holders.print_interior(out, found, whose(process) + when, top)
            is_held = any(root.retained for root in found.roots if root.kind != "lost")
            if overview.shows("retained") and (is_held or overview.metric):
                holders.print_holders(out, found, whose(process) + when, top, style.caller_lines)
            shown = [overview.metric.name] if overview.metric else ["stale", "unread"]
            if overview.shows(*USE_METRICS):
                print_unused_holders(out, found, shown, whose(process), top)
        if overview.shows("peak", "live", "resident"):
            print_own_mappings(out, process.view, whose(process), style, top)
        if process.residency:
            print_residency(out, process.residency, whose(process), style, top)
    others = [each for each in overview.findings if each.metric.name not in _PRESSING]
    print_findings(out, others, style, among=overview.findings)


def _last_held(view: View) -> View:
    """The latest moment that has holders. What a killed process left of its last instant has none."""
    earlier = [each for each in view.profile.earlier if each.holders and each.has_heap(view.heap.name)]
    return view.of_process(earlier[-1]) if earlier and not view.profile.held_heap else view


def _print_outstanding(out: Output, view: View, style: FrameStyle, top: int) -> None:
    kept = set(view.rows)
    if not (blocks := [block for block in view.heap.outstanding if block.row in kept]):
        return
    shown = blocks[: top or None]
    more = (
        f"the oldest {len(shown):,} of {len(blocks):,}; --top 0 lists all" if len(shown) < len(blocks) else ""
    )
    out.heading("Outstanding blocks", more or f"{plural(len(blocks), 'block')}, oldest first")
    rows: list[list[Cell]] = [
        [
            format_duration(max(0, view.profile.elapsed_ms - block.ms)),
            (format_size(block.size), "bold"),
            block.address,
            str(block.thread),
            style.label(view.frames[view.stacks[block.row][0]]),
        ]
        for block in shown
    ]
    out.table([*map(Column, ("age", "size", "address", "thread")), Column("site", numeric=False)], rows)


def print_series_hint(out: Output, view: View) -> None:
    parts = view.profile.processes
    if any(part.earlier for part in parts) and all(len(checkpoints(part)) < FEWEST_POINTS for part in parts):
        out.line()
        out.note(
            f"It takes {FEWEST_POINTS} checkpoints to tell steady growth; 'memlab diff' compares any two."
        )
