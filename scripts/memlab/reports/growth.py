# SPDX-License-Identifier: GPL-2.0-or-later
"""Growth over a series of checkpoints as text."""

from collections.abc import Sequence

from memlab.analysis.growth import (
    SAME_RATE,
    Growth,
    HolderSeries,
    Series,
    SiteSeries,
    checkpoints,
    is_abandoned,
)
from memlab.analysis.trends import FLUCTUATING, LEVELLED, STEADY
from memlab.model import Profile
from memlab.reports.charts import history
from memlab.reports.frames import FrameStyle, print_source
from memlab.reports.holders import print_path, root_label
from memlab.reports.output import Cell, Column, Output, Span
from memlab.units import format_duration, format_percent, format_rate, format_size, format_work_rate, plural

_MINOR = 0.01  # of the highest rate


def _leading(series: Sequence[Series], top: int) -> Sequence[Series]:
    """The fastest always shows. Beside it a tiny one would only distract, unless that is abandoned."""
    if not top or not series:
        return series
    fastest = max(series, key=lambda each: each.trend.rate)
    return [
        each
        for place, each in enumerate(series)
        if each is fastest
        or (place < top and (is_abandoned(each) or each.trend.rate >= _MINOR * fastest.trend.rate))
    ]


def _others(series: Sequence[Series], shown: Sequence[Series]) -> list[Series]:
    ids = set(map(id, shown))
    return [each for each in series if id(each) not in ids]


def _print_row(
    out: Output, growth: Growth, series: SiteSeries | HolderSeries, label: list[Span], width: int
) -> None:
    facts = [f"{format_size(series.values[0])} -> {format_size(series.values[-1])}"]
    if series.work_rate:
        facts.append(format_work_rate(series.work_rate, growth.unit))
    if growth.processes > 1:
        facts.append(f"in {plural(series.processes, 'process')}")
    out.line(
        (f"  {format_rate(series.trend.rate):>{width}}  ", "bold red"),
        *label,
        f", {', '.join(facts)} ",
        (history(out, series.values), "blue"),
    )
    if stale := series.stale:
        share = f"{format_size(stale.bytes)} ({format_percent(stale.bytes, series.values[-1])}) not used"
        words = f"{share if stale.bytes else 'all of it used'} {stale.window.describe()}"
        out.line(" " * (width + 6), (words, "yellow" if stale.is_abandoned else "dim"))


def holder_label(holder: HolderSeries) -> str:
    notes = {"the rest": holder.is_rest, "shared at times": holder.sometimes_shared}
    return root_label(holder.path[0]) + "".join(f" ({note})" for note, applies in notes.items() if applies)


def _print_rest(out: Output, rest: Sequence[SiteSeries | HolderSeries], noun: str, width: int) -> None:
    if rest:
        rate = format_rate(sum(each.trend.rate for each in rest))
        out.line((f"  {rate:>{width}}  {plural(len(rest), f'more {noun}')}", "dim"))


def _sites_repeat_holders(profile: Profile) -> bool:
    """An inspection has no stacks, and names its sites after their holders."""
    return profile.recorder == "inspect" and profile.holders is not None


def print_growth(
    out: Output, growth: Growth, profile: Profile, whose: str, style: FrameStyle, top: int
) -> None:
    span = format_duration(growth.times_ms[-1] - growth.times_ms[0])
    if growth.processes > 1:
        whose, what = f" in {plural(growth.processes, 'process')}", "their heaps"
    else:
        count = sum(each.ending.kind != "unfinished" for each in checkpoints(profile))
        span, what = f"{plural(count, 'checkpoint')} in {span}", "the heap"
    change = (
        f"{what} went from {format_size(growth.totals[0])} to {format_size(growth.totals[-1])} over {span}"
    )
    if growth.trend.shape == STEADY:
        out.heading(f"Steady growth{whose}", change, "bold red")
        print_growers(out, growth, profile, style, top)
    else:
        course = {FLUCTUATING: ", with rises and falls", LEVELLED: ", and levelled off"}
        out.heading(f"No steady growth{whose}", change + course.get(growth.trend.shape, ""), "bold green")
    if not _sites_repeat_holders(profile):
        _print_others(out, growth, style, top)


def print_growers(out: Output, growth: Growth, profile: Profile, style: FrameStyle, top: int) -> None:
    holders = growth.steady_holders
    sites = [] if holders and _sites_repeat_holders(profile) else growth.steady_sites
    rates = [growth.trend.rate, *(each.trend.rate for each in sites), *(each.trend.rate for each in holders)]
    width = max(map(len, map(format_rate, rates)))
    indent = " " * (width + 6)
    total = f", {format_work_rate(growth.work_rate, growth.unit)}" if growth.work_rate else ""
    total += "" if sites or holders else ", at no one site or holder"
    out.line((f"  {format_rate(growth.trend.rate):>{width}}  ", "bold red"), ("in all", "bold"), total)
    if holders:
        out.line(("  by holder", "dim"))
    for holder in (shown_holders := _leading(holders, top)):
        _print_row(out, growth, holder, [(holder_label(holder), "bold")], width)
        print_path(out, indent, holder.path[1:] + holder.below, style.caller_lines)
    _print_rest(out, _others(holders, shown_holders), "holder", width)
    if sites:
        out.line(("  by site", "dim"))
    for site in (shown_sites := _leading(sites, top)):
        _print_row(out, growth, site, style.label(site.stack[0], style="bold"), width)
        print_source(out, indent, site.stack[0], profile)
        style.print_callers(out, indent, site.stack)
    _print_rest(out, _others(sites, shown_sites), "site", width)
    at_sites = sum(each.trend.rate for each in sites)
    if sites and growth.trend.rate > SAME_RATE * at_sites:
        spread = growth.trend.rate - at_sites
        out.line((f"  {format_rate(spread):>{width}}  spread over sites that are not steady", "dim"))


def _print_others(out: Output, growth: Growth, style: FrameStyle, top: int) -> None:
    rows: list[list[Cell]] = [
        [
            f"levelled off at {format_size(site.values[-1])}"
            if site.trend.shape == LEVELLED
            else f"rises and falls, up to {format_size(max(site.values))}",
            style.label(site.stack[0]),
            (history(out, site.values), "blue"),
        ]
        for site in sorted(growth.notable_sites, key=lambda site: -max(site.values))[
            : top and max(top, 3) or None
        ]
    ]
    if rows:
        out.line(("  not steady", "dim"))
        out.table([Column("", numeric=False)] * 3, rows)
