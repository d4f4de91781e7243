# SPDX-License-Identifier: GPL-2.0-or-later
"""A comparison of two profiles as text."""

from collections.abc import Sequence
from dataclasses import replace

from memlab.analysis.diff import SiteChange
from memlab.metrics import Metric
from memlab.reports.frames import FrameStyle
from memlab.reports.output import Cell, Column, Output
from memlab.units import format_growth, plural


def _colour(growth: int) -> str:
    return "bold red" if growth > 0 else "bold green" if growth else "dim"


def print_total_changes(out: Output, totals: Sequence[tuple[Metric, int, int]]) -> None:
    rows: list[list[Cell]] = [
        [
            metric.name,
            metric.format(old),
            metric.format(new),
            (metric.format_change(new - old), _colour(new - old)),
            format_growth(old, new) if old != new else "",
        ]
        for metric, old, new in totals
    ]
    out.table([Column("", numeric=False), *map(Column, ("old", "new", "change", ""))], rows)


def print_site_changes(
    out: Output, metric: Metric, sites: Sequence[SiteChange], style: FrameStyle, top: int
) -> None:
    is_held = metric.of_holders
    style = replace(style.for_metric(metric), arrow="->") if is_held else style
    shown = sites[: top or None]
    rest = sum(site.growth for site in sites[len(shown) :])
    width = max(len(metric.format_change(growth)) for growth in (rest, *(site.growth for site in shown)))
    indent = " " * (width + 6)
    for site in shown:
        stack = site.stacks[0].stack
        change = (f"  {metric.format_change(site.growth):>{width}}  ", _colour(site.growth))
        out.line(change, *style.label(stack[0], style="bold"))
        facts = (
            f"{metric.format(site.old)} -> {metric.format(site.new)} ({format_growth(site.old, site.new)})"
        )
        if len(site.stacks) > 1:
            by_first = metric.format_change(site.stacks[0].growth)
            paths = plural(len(site.stacks), "path" if is_held else "call path")
            facts += f", {paths} changed ({by_first} by this one)"
        out.line(indent, facts)
        style.print_callers(out, indent, stack)
    if len(sites) > len(shown):
        others = plural(len(sites) - len(shown), "more holder" if is_held else "more site")
        out.line((f"  {metric.format_change(rest):>{width}}  {others}", "dim"))
