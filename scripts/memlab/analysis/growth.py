# SPDX-License-Identifier: GPL-2.0-or-later
"""What grows over a series of checkpoints, by allocation site and by holder."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TypeVar

from memlab.analysis.course import Course, Judged, Track
from memlab.analysis.growing_holders import HolderSeries as HolderSeries  # reports take it from here
from memlab.analysis.growing_holders import holder_series
from memlab.analysis.holder_identity import Tree
from memlab.analysis.trends import FEWEST_POINTS, FLUCTUATING, LEVELLED, STEADY, Trend
from memlab.analysis.unused import Staleness, staleness
from memlab.analysis.view import View
from memlab.analysis.work import Measures, Work, work_of
from memlab.model import Frame, Holders, Profile, Window
from memlab.units import format_duration, format_rate, format_work_rate

_LONGEST_CLEAN_UP = 0.25  # of a series
_NOTABLE = 0.05  # of the heap's highest size
SAME_RATE = 1.25  # rates of the same growth differ by less than this factor, through noise


@dataclass
class Moment:
    """What growth needs of one profile; small enough to keep many."""

    ms: int
    number: int
    live: int
    sites: dict[Hashable, int]
    stacks: dict[Hashable, list[Frame]]  # each site's heaviest
    holders: Holders | None
    work: Work = field(default_factory=Work)
    name: str = ""
    stale: dict[Hashable, int] = field(default_factory=dict)  # by site
    stale_window: Window | None = None


@dataclass
class SiteSeries:
    stack: list[Frame]  # from the site outwards
    values: list[int]
    trend: Trend
    work_rate: float  # bytes for each unit of work, if it is steady
    processes: int  # those in which it is steady
    stale: Staleness | None = None


Series = TypeVar("Series", SiteSeries, HolderSeries)


def is_abandoned(series: SiteSeries | HolderSeries) -> bool:
    """It grows steadily while its old bytes go unused, which is more like a leak than faster growth is."""
    return series.trend.shape == STEADY and bool(series.stale and series.stale.is_abandoned)


def _ranked(series: list[Series]) -> list[Series]:
    """Blocks that are read only in part may well be in use, so they come after those that are idle."""

    def place(each: Series) -> tuple[int, float]:
        suspicion = 1 + each.stale.is_idle if each.stale and is_abandoned(each) else 0
        return -suspicion, -each.trend.rate

    return sorted(series, key=place)


@dataclass
class Growth:
    """The lists are by falling rate, those that are abandoned first. They hold what is flat too."""

    times_ms: list[int]
    names: list[str]  # of those moments
    totals: list[int]
    trend: Trend  # the headline, which sums up the rows
    work_rate: float
    unit: str  # of work; empty if none is known
    processes: int  # those with enough checkpoints to judge
    sites: list[SiteSeries]
    holders: list[HolderSeries]
    # A checkpoint without holders of its own moment has no place in a holder's series.
    holder_times_ms: list[int]
    holder_names: list[str]

    @property
    def steady_sites(self) -> list[SiteSeries]:
        return [each for each in self.sites if each.trend.shape == STEADY]

    @property
    def steady_holders(self) -> list[HolderSeries]:
        return [each for each in self.holders if each.trend.shape == STEADY]

    @property
    def notable_sites(self) -> list[SiteSeries]:
        """Those that are not steady, but that a diff of two checkpoints could have blamed."""
        least = _NOTABLE * max(self.totals)
        return [
            site
            for site in self.sites
            if site.trend.shape in (LEVELLED, FLUCTUATING) and max(site.values) - min(site.values) >= least
        ]

    @property
    def rates(self) -> str:
        """The headline's, in time and in work."""
        in_work = f", {format_work_rate(self.work_rate, self.unit)}" if self.unit else ""
        return format_rate(self.trend.rate) + in_work

    @property
    def headline(self) -> str:
        words = {
            STEADY: f"Grows steadily: {self.rates}",
            LEVELLED: "Levelled off",
            FLUCTUATING: "Rises and falls",
        }
        return words.get(self.trend.shape, "Stays level")


def checkpoints(profile: Profile) -> list[Profile]:
    """One process's series, less what shows its clean-up: the profile at exit, and a fall just before it."""
    if profile.ending.kind != "exit":
        return [*profile.earlier, profile]
    sizes = [each.heaps[0].total("live") for each in (*profile.earlier, profile)]
    end, fewest = len(profile.earlier), max(FEWEST_POINTS, len(profile.earlier) * (1 - _LONGEST_CLEAN_UP))
    while end - 1 >= fewest and sizes[end - 2] > sizes[end - 1] >= sizes[-1]:
        end -= 1
    return profile.earlier[:end]


def moment_of(view: View, *, with_inherited: bool = True) -> Moment:
    values, frames, profile = view.heap.columns["live"], view.frames, view.profile
    left_out = frozenset() if with_inherited else view.heap.inherited
    sizes: dict[Hashable, int] = defaultdict(int)
    stale: dict[Hashable, int] = defaultdict(int)
    stale_values = view.heap.columns.get("stale")
    heaviest: dict[Hashable, int] = {}
    for row in compress(view.rows, view.values("live")):
        if row not in left_out:
            site = frames[view.sites[row]].site
            sizes[site] += values[row]
            if stale_values:
                stale[site] += stale_values[row]
            if values[row] > values[heaviest.setdefault(site, row)]:
                heaviest[site] = row
    stacks = {site: [frames[index] for index in view.stack_of(row)] for site, row in heaviest.items()}
    holders = view.holders if view.holders and not view.holders.at_peak else None
    if holders and left_out:
        holders = _without_rows(holders, left_out)
    return replace(
        _empty_moment(profile),
        live=sum(sizes.values()),
        sites=sizes,
        stacks=stacks,
        holders=holders,
        stale=stale,
        stale_window=view.heap.stale_window,
    )


def _empty_moment(profile: Profile) -> Moment:
    ending = profile.ending
    return Moment(profile.elapsed_ms, ending.number, 0, {}, {}, None, work_of(profile), ending.describe())


def _without_rows(holders: Holders, rows: frozenset[int]) -> Holders:
    nodes = [
        replace(node, bytes=max(0, node.bytes - sum(size for row, size, _ in node.stacks if row in rows)))
        for node in holders.nodes
    ]
    return replace(holders, nodes=nodes)


@dataclass
class _Process:
    id: str
    moments: Sequence[Moment]
    # On the clock that all the processes share.
    start: int = 0  # from which its moments count
    born: int = 0
    ended: float = math.inf

    def track(self) -> Track:
        numbers: list[int] = []
        for each in self.moments:  # the profile of a killed process has no number
            numbers.append(each.number or (numbers[-1] + 1 if numbers else 1))
        times = [self.start + each.ms for each in self.moments]
        return Track(times, numbers, Measures([each.work for each in self.moments]), self.born, self.ended)


def growth_of(view: View, unit: str = "") -> Growth | None:
    """None if no series is long enough to judge. Processes add up. `unit` is the unit of work to prefer."""
    series = [(part, checkpoints(part)) for part in view.profile.processes if part.earlier]
    is_long = any(len(found) >= FEWEST_POINTS for _, found in series)
    if not is_long or "live" not in view.heap.columns or not view.heap.observed:
        return None
    first_start = min(part.process.started_ms for part, _ in series)
    processes = []
    for part, found in series:
        moments = [
            # Among several processes, inherited blocks are the parent's.
            moment_of(view.of_process(each), with_inherited=len(series) == 1)
            if each.has_heap(view.heap.name)
            else _empty_moment(each)
            for each in found
        ]
        start, born = part.process.started_ms - first_start, part.process.born_us // 1000 - first_start
        ended = start + part.elapsed_ms if part.ending.is_final else math.inf
        processes.append(_Process(part.process.id, moments, start, born, ended))
    return _growth(processes, unit)


def growth_over(moments: Sequence[Moment]) -> Growth:
    """Of one process."""
    return _growth([_Process("", moments)], "")


def _course(processes: Sequence[_Process], unit: str) -> tuple[Course, list[str]]:
    """The course and its moments' names. It counts in `unit`, or else in the best unit of all processes."""
    tracks = [each.track() for each in processes]
    known = [track.measures.units for track in tracks if len(track.times) >= FEWEST_POINTS]
    units = [each for each in (unit, *known[0]) if all(each in units for units in known)] if known else []
    course = Course(tracks, units[0] if units else "")
    if len(processes) == 1:
        return course, [each.name for each in processes[0].moments]
    return course, [f"all processes at {format_duration(ms)}" for ms in course.times]


def _growth(processes: Sequence[_Process], unit: str) -> Growth:
    course, names = _course(processes, unit)
    stacks = {site: stack for each in processes for at in each.moments for site, stack in at.stacks.items()}
    sites = [
        SiteSeries(
            stack, *course.judge([[at.sites.get(site, 0) for at in each.moments] for each in processes])
        )
        for site, stack in stacks.items()
    ]
    latest = [each.moments[-1] for each in processes if each.moments]
    if all(windows := [at.stale_window for at in latest]):
        window = min(filter(None, windows))
        for site, series in zip(stacks, sites, strict=True):
            size = sum(at.stale.get(site, 0) for at in latest)
            series.stale = staleness(size, window, course.times, series.values)
    holders, holder_times, holder_names = _holders(processes, course.unit)
    heap = course.judge([[at.live for at in each.moments] for each in processes])
    judged = sum(len(each.moments) >= FEWEST_POINTS for each in processes)
    growth = Growth(
        course.times,
        names,
        heap.values,
        heap.trend,
        heap.work_rate,
        course.unit,
        judged,
        _ranked(sites),
        _ranked(holders),
        holder_times,
        holder_names,
    )
    growth.trend, growth.work_rate = _headline(growth, heap)
    return growth


def _holders(processes: Sequence[_Process], unit: str) -> tuple[list[HolderSeries], list[int], list[str]]:
    held = [
        replace(each, moments=found)
        for each in processes
        if (found := [at for at in each.moments if at.holders])
    ]
    if not held:
        return [], [], []
    course, names = _course(held, unit)
    if course.unit != unit:
        course.unit = ""
    trees = [[Tree(at.holders, each.id) for at in each.moments if at.holders] for each in held]
    return holder_series(trees, course), course.times, names


def _headline(growth: Growth, heap: Judged) -> tuple[Trend, float]:
    """The summed rates of the steady sites or holders, unless the whole heap shows clearly more."""
    ways: list[Sequence[SiteSeries | HolderSeries]] = [growth.steady_sites, growth.steady_holders]
    rate, work_rate = max(
        (sum(each.trend.rate for each in rows), sum(each.work_rate for each in rows)) for rows in ways
    )
    if heap.trend.shape == STEADY and heap.trend.rate > SAME_RATE * rate:
        return heap.trend, heap.work_rate
    if rate:
        return Trend(STEADY, rate), work_rate
    shapes = {each.trend.shape for each in growth.notable_sites}
    shape = next((each for each in (FLUCTUATING, LEVELLED) if each in shapes), heap.trend.shape)
    return Trend(shape, heap.trend.rate), 0
