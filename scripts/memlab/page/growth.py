# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page shows of a series of checkpoints: the sites and holders whose size changes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from memlab.analysis.growth import Growth, HolderSeries, SiteSeries, growth_of, is_abandoned
from memlab.analysis.trends import FLUCTUATING, LEVELLED, STEADY, Trend
from memlab.analysis.view import View
from memlab.names import frame_location, frame_name, printable
from memlab.page.labels import label
from memlab.page.payload import Json
from memlab.page.rows import Rows
from memlab.units import format_percent, format_rate, format_size, format_work_rate

_MOST_OF_A_SHAPE = 100
_Series = TypeVar("_Series", SiteSeries, HolderSeries)


def growth_data(view: View, rows: Rows) -> Json | None:
    growth = growth_of(view)
    if not growth:
        return None
    at_site = defaultdict(list)
    for row, site in enumerate(rows.sites[: len(view.rows)]):
        at_site[view.frames[site].site].append(row)
    return {
        "headline": growth.headline.partition(": ")[0],
        "total": _figures(growth, growth.totals, growth.trend, growth.work_rate),
        "processes": growth.processes,
        "exited": any(part.ending.kind == "exit" for part in view.profile.processes),
        "steadySites": len(growth.steady_sites),
        "sites": {
            "moments": _moments(growth.times_ms, growth.names),
            "series": [_site(growth, each, at_site[each.stack[0].site]) for each in _changing(growth.sites)],
        },
        "holders": {
            "moments": _moments(growth.holder_times_ms, growth.holder_names),
            "series": [_holder(growth, each) for each in _changing(growth.holders)],
        },
    }


def _changing(series: Sequence[_Series]) -> list[_Series]:
    """Steady growth as it is ranked, then the other shapes by their range."""
    by_range = sorted(series, key=lambda each: min(each.values) - max(each.values))
    return [
        each
        for shape, ranked in ((STEADY, series), (LEVELLED, by_range), (FLUCTUATING, by_range))
        for each in [each for each in ranked if each.trend.shape == shape][:_MOST_OF_A_SHAPE]
    ]


def _moments(times_ms: list[int], names: list[str]) -> list[Json]:
    return [{"ms": ms, "name": printable(name)} for ms, name in zip(times_ms, names, strict=True)]


def _figures(growth: Growth, values: list[int], trend: Trend, work_rate: float) -> Json:
    return {
        "values": values,
        "shape": trend.shape,
        "rate": format_rate(trend.rate),
        "workRate": printable(format_work_rate(work_rate, growth.unit)) if work_rate else "",
    }


def _stale(series: SiteSeries | HolderSeries) -> Json | None:
    if not (stale := series.stale):
        return None
    share = format_percent(stale.bytes, series.values[-1])
    return {
        "text": f"{format_size(stale.bytes)} ({share}) not used {stale.window.describe()}",
        "abandoned": is_abandoned(series),
    }


def _site(growth: Growth, series: SiteSeries, stacks: list[int]) -> Json:
    site, *callers = series.stack
    texts = {"name": frame_name(site), "place": frame_location(site), "full": site.function}
    return _figures(growth, series.values, series.trend, series.work_rate) | {
        "processes": series.processes,
        "label": {key: printable(text) for key, text in texts.items()},
        "stale": _stale(series),
        "callers": [printable(frame_name(frame)) for frame in callers[:6]],
        "stacks": stacks,
    }


def _holder(growth: Growth, series: HolderSeries) -> Json:
    return _figures(growth, series.values, series.trend, series.work_rate) | {
        "processes": series.processes,
        "label": label(series.path[-1].title),
        "stale": _stale(series),
        "isRest": series.is_rest,
        "sometimesShared": series.sometimes_shared,
        "id": series.path[-1].id,
        "deepestId": (series.below or series.path)[-1].id,
        "above": [label(node.title) for node in series.path[:-1]],
        "below": [label(node.title) for node in series.below],
    }
