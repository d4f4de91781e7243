# SPDX-License-Identifier: GPL-2.0-or-later
"""Growth over a series of checkpoints as text."""

from collections.abc import Sequence

from memlab.analysis.growth import Growth, HolderSeries, Series, SiteSeries
from memlab.analysis.trends import FLUCTUATING, LEVELLED, STEADY
from memlab.model import Profile
from memlab.reports.charts import history
from memlab.reports.frames import FrameStyle, print_source
from memlab.reports.holders import print_path, root_label
from memlab.reports.output import Cell, Column, Output, Span
from memlab.units import format_duration, format_rate, format_size, plural

_MINOR = 0.01  # of the highest rate
_NOTABLE = 0.05  # of the heap's highest size


def _leading(series: Sequence[Series], top: int) -> Sequence[Series]:
    """Beside a large grower, a tiny one would only distract."""
    if not top:
        return series
    return [each for each in series[:top] if each.trend.rate >= _MINOR * series[0].trend.rate]


def _print_row(out: Output, series: SiteSeries | HolderSeries, label: list[Span], width: int) -> None:
    values = series.values
    sizes = f", {format_size(values[0])} -> {format_size(values[-1])} "
    out.line(
        (f"  {format_rate(series.trend.rate):>{width}}  ", "bold red"),
        *label,
        sizes,
        (history(out, values), "blue"),
    )


def _print_rest(out: Output, rest: Sequence[SiteSeries | HolderSeries], noun: str, width: int) -> None:
    if rest:
        rate = format_rate(sum(each.trend.rate for each in rest))
        out.line((f"  {rate:>{width}}  {plural(len(rest), f'more {noun}')}", "dim"))


def print_growth(
    out: Output, growth: Growth, profile: Profile, whose: str, style: FrameStyle, top: int
) -> None:
    sites, holders = growth.steady_sites, growth.steady_holders
    span = (
        f"{len(growth.totals):,} checkpoints in {format_duration(growth.times_ms[-1] - growth.times_ms[0])}"
    )
    change = (
        f"the heap went from {format_size(growth.totals[0])} to {format_size(growth.totals[-1])} over {span}"
    )
    if sites or holders:
        out.heading(f"Steady growth{whose}", change, "bold red")
    elif growth.trend.shape == STEADY:
        rate = format_rate(growth.trend.rate)
        out.heading(f"Steady growth{whose}", f"{rate}, at no one site or holder; {change}", "bold red")
    else:
        out.heading(f"No steady growth{whose}", change, "bold green")
    rates = [each.trend.rate for each in sites] + [each.trend.rate for each in holders]
    width = max(map(len, map(format_rate, rates)), default=0)
    indent = " " * (width + 6)
    if holders:
        out.line(("  by holder", "dim"))
    for holder in (shown_holders := _leading(holders, top)):
        _print_row(out, holder, [(root_label(holder.path[0]), "bold")], width)
        print_path(out, indent, holder.path[1:] + holder.below, style.caller_lines)
    _print_rest(out, holders[len(shown_holders) :], "holder", width)
    if sites:
        out.line(("  by site", "dim"))
    for site in (shown_sites := _leading(sites, top)):
        _print_row(out, site, style.label(site.stack[0], style="bold"), width)
        print_source(out, indent, site.stack[0], profile)
        style.print_callers(out, indent, site.stack)
    _print_rest(out, sites[len(shown_sites) :], "site", width)
    _print_others(out, growth, style, top)


def _print_others(out: Output, growth: Growth, style: FrameStyle, top: int) -> None:
    """The sites that a diff of two checkpoints could have blamed."""
    least = _NOTABLE * max(growth.totals)
    others = [
        site
        for site in growth.sites
        if site.trend.shape in (LEVELLED, FLUCTUATING) and max(site.values) - min(site.values) >= least
    ]
    rows: list[list[Cell]] = [
        [
            f"levelled off at {format_size(site.values[-1])}"
            if site.trend.shape == LEVELLED
            else f"rises and falls, up to {format_size(max(site.values))}",
            style.label(site.stack[0]),
            (history(out, site.values), "blue"),
        ]
        for site in sorted(others, key=lambda site: -max(site.values))[: top and max(top, 3) or None]
    ]
    if rows:
        out.line(("  not steady", "dim"))
        out.table([Column("", numeric=False)] * 3, rows)
