# SPDX-License-Identifier: GPL-2.0-or-later
"""What grows over a series of checkpoints, by allocation site and by holder."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar

from memlab.analysis.holders import descend
from memlab.analysis.trends import FEWEST_POINTS, FLAT, STEADY, Trend, trend
from memlab.analysis.view import View
from memlab.model import Frame, Holder, Holders, Profile

_LONGEST_CLEAN_UP = 0.25  # of a series
_MINOR_BRANCH = 0.25  # of a holder's rate


@dataclass
class Moment:
    """What growth needs of one profile; small enough to keep many."""

    ms: int
    number: int
    live: int
    sites: dict[Hashable, int]
    stacks: dict[Hashable, list[Frame]]  # each site's heaviest
    holders: Holders | None


@dataclass
class SiteSeries:
    stack: list[Frame]  # from the site outwards
    values: list[int]
    trend: Trend


@dataclass
class HolderSeries:
    path: list[Holder]  # from the root to the holder that these figures are of
    below: list[Holder]  # on from there, towards most of the growth
    values: list[int]
    trend: Trend


Series = TypeVar("Series", SiteSeries, HolderSeries)


@dataclass
class Growth:
    """The lists are by falling rate, and hold what is flat too."""

    times_ms: list[int]
    totals: list[int]
    trend: Trend
    sites: list[SiteSeries]
    holders: list[HolderSeries]

    @property
    def steady_sites(self) -> list[SiteSeries]:
        return [each for each in self.sites if each.trend.shape == STEADY]

    @property
    def steady_holders(self) -> list[HolderSeries]:
        return [each for each in self.holders if each.trend.shape == STEADY]


def checkpoints(profile: Profile) -> list[Profile]:
    """One process's series, less what shows its clean-up: the profile at exit, and a fall just before it."""
    if profile.ending.kind != "exit":
        return [*profile.earlier, profile]
    sizes = [each.heaps[0].total("live") for each in (*profile.earlier, profile)]
    end, fewest = len(profile.earlier), max(FEWEST_POINTS, len(profile.earlier) * (1 - _LONGEST_CLEAN_UP))
    while end - 1 >= fewest and sizes[end - 2] > sizes[end - 1] >= sizes[-1]:
        end -= 1
    return profile.earlier[:end]


def moment_of(view: View) -> Moment:
    values, frames, profile = view.heap.columns["live"], view.frames, view.profile
    sizes: dict[Hashable, int] = defaultdict(int)
    heaviest: dict[Hashable, int] = {}
    for row in compress(view.rows, view.values("live")):
        site = frames[view.stack_of(row)[0]].site
        sizes[site] += values[row]
        if values[row] > values[heaviest.setdefault(site, row)]:
            heaviest[site] = row
    stacks = {site: [frames[index] for index in view.stack_of(row)] for site, row in heaviest.items()}
    holders = view.holders if view.holders and not view.holders.at_peak else None
    return Moment(profile.elapsed_ms, profile.ending.number, sum(sizes.values()), sizes, stacks, holders)


def growth_of(view: View) -> Growth | None:
    """None if the series is too short to judge."""
    series = checkpoints(view.profile)
    if len(series) < FEWEST_POINTS or "live" not in view.heap.columns or not view.heap.observed:
        return None
    moments = [
        moment_of(view.of_process(each))
        if each.has_heap(view.heap.name)
        else Moment(each.elapsed_ms, each.ending.number, 0, {}, {}, None)
        for each in series
    ]
    return growth_over(moments)


class _Axis:
    def __init__(self, moments: Sequence[Moment]) -> None:
        self.times = [each.ms for each in moments]
        self.numbers: list[int] = []
        for each in moments:  # the profile of a killed process has no number
            self.numbers.append(each.number or (self.numbers[-1] + 1 if self.numbers else 1))

    def trend(self, values: list[int]) -> Trend:
        return trend(values, self.times, self.numbers) if len(values) >= FEWEST_POINTS else Trend(FLAT, 0)


def growth_over(moments: Sequence[Moment]) -> Growth:
    axis = _Axis(moments)
    sites = []
    for site, stack in {site: stack for each in moments for site, stack in each.stacks.items()}.items():
        values = [each.sites.get(site, 0) for each in moments]
        sites.append(SiteSeries(stack, values, axis.trend(values)))
    totals = [each.live for each in moments]
    sites.sort(key=lambda each: -each.trend.rate)
    return Growth(axis.times, totals, axis.trend(totals), sites, _holder_series(moments))


def _holder_series(moments: Sequence[Moment]) -> list[HolderSeries]:
    """Every root; and where a root is not steady, the outermost holders below it that are."""
    trees = [each.holders for each in moments if each.holders]
    if not trees:
        return []
    axis, last = _Axis([each for each in moments if each.holders]), trees[-1]
    sizes = [{node.id: node.retained for node in tree.nodes} for tree in trees]
    values = {node.id: [each.get(node.id, 0) for each in sizes] for node in last.nodes}
    trends = {name: axis.trend(each) for name, each in values.items()}

    def steady_rate(node: Holder) -> float:
        return trends[node.id].rate if trends[node.id].shape == STEADY and node.kind != "other" else 0

    found = []
    for node in last.nodes:
        if node.kind == "other" or (node.parent is not None and not steady_rate(node)):
            continue
        path = last.path_to(node)
        if not any(map(steady_rate, path[:-1])):
            below = descend(last, node, steady_rate, steady_rate(node) * _MINOR_BRANCH)
            found.append(HolderSeries(path, below, values[node.id], trends[node.id]))
    return sorted(found, key=lambda each: -each.trend.rate)
