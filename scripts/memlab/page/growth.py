# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page shows of a series of checkpoints: the sites and holders whose size changes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from memlab.analysis.growth import HolderSeries, SiteSeries, checkpoints, growth_of
from memlab.analysis.trends import FLUCTUATING, LEVELLED, STEADY, Trend
from memlab.analysis.view import View
from memlab.model import Profile
from memlab.names import frame_location, frame_name, printable
from memlab.page.labels import label
from memlab.page.payload import Json
from memlab.page.rows import Rows
from memlab.units import format_rate

_MOST_OF_A_SHAPE = 100
_Series = TypeVar("_Series", SiteSeries, HolderSeries)


def growth_data(view: View, rows: Rows) -> Json | None:
    growth = growth_of(view)
    if not growth:
        return None
    series = checkpoints(view.profile)
    at_site = defaultdict(list)
    for row, site in enumerate(rows.sites[: len(view.rows)]):
        at_site[view.frames[site].site].append(row)
    # A checkpoint without holders of its own moment has no place in a holder's series.
    with_holders = [each for each in series if each.holders and not each.holders.at_peak]
    return {
        "total": _trend(growth.totals, growth.trend),
        "exited": series[-1] is not view.profile,
        "steadySites": len(growth.steady_sites),
        "sites": {
            "moments": list(map(_moment, series)),
            "series": [_site(each, at_site[each.stack[0].site]) for each in _changing(growth.sites)],
        },
        "holders": {
            "moments": list(map(_moment, with_holders)),
            "series": list(map(_holder, _changing(growth.holders))),
        },
    }


def _changing(series: Sequence[_Series]) -> list[_Series]:
    """Steady growth by its rate, then the other shapes by their range."""
    by_range = sorted(series, key=lambda each: min(each.values) - max(each.values))
    return [
        each
        for shape, ranked in ((STEADY, series), (LEVELLED, by_range), (FLUCTUATING, by_range))
        for each in [each for each in ranked if each.trend.shape == shape][:_MOST_OF_A_SHAPE]
    ]


def _moment(profile: Profile) -> Json:
    return {"ms": profile.elapsed_ms, "name": printable(profile.ending.describe())}


def _trend(values: list[int], trend: Trend) -> Json:
    return {"values": values, "shape": trend.shape, "rate": format_rate(trend.rate)}


def _site(series: SiteSeries, stacks: list[int]) -> Json:
    site, *callers = series.stack
    texts = {"name": frame_name(site), "place": frame_location(site), "full": site.function}
    return _trend(series.values, series.trend) | {
        "label": {key: printable(text) for key, text in texts.items()},
        "callers": [printable(frame_name(frame)) for frame in callers[:6]],
        "stacks": stacks,
    }


def _holder(series: HolderSeries) -> Json:
    return _trend(series.values, series.trend) | {
        "label": label(series.path[-1].label),
        "id": series.path[-1].id,
        "deepestId": (series.below or series.path)[-1].id,
        "above": [label(node.label) for node in series.path[:-1]],
        "below": [label(node.label) for node in series.below],
    }
