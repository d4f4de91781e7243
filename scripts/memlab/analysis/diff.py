# SPDX-License-Identifier: GPL-2.0-or-later
"""Matching of stacks between two profiles, across rebuilds that moved addresses and lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import compress
from operator import itemgetter, ne

from memlab.analysis.alignment import pair_by
from memlab.analysis.call_matching import Build, Matching, match_calls
from memlab.analysis.view import Samples, View
from memlab.model import Frame, Heap, Stack
from memlab.names import base_name, file_name, short_name

_UNSTABLE = re.compile(r"<>|#\d+")  # inlined templates have no brackets, and lambdas are renumbered
_LIBRARY_VERSION = re.compile(r"(-[\d.]+)?\.so(\.\d+)*$")


@dataclass(slots=True)
class Change:
    old: int
    new: int
    frames: list[Frame]  # the table that `indexes` refers to: the new profile's, unless the stack is gone
    indexes: Stack

    @property
    def growth(self) -> int:
        return self.new - self.old

    @property
    def stack(self) -> list[Frame]:
        return [self.frames[index] for index in self.indexes]


def match_frames(old: Sequence[Frame], new: Sequence[Frame]) -> Matching:
    """Number the frames of both tables so that the same function has the same number in each."""
    places = [[(frame.function, _place(frame)) for frame in frames] for frames in (old, new)]
    distinct = dict.fromkeys(places[0] + places[1])

    # One build may inline what the other calls, and an inlined frame has only the last part of its name.
    qualified = defaultdict(set)
    for function, place in distinct:
        if "::" in (name := _plain_name(function)):
            qualified[base_name(function), place].add(name)

    numbers: dict[Hashable, int] = {}
    number_of = {}
    for function, place in distinct:
        name = _plain_name(function)
        candidates = qualified.get((name, place), set())
        if len(candidates) == 1:
            (name,) = candidates
        number_of[function, place] = numbers.setdefault((name, place), len(numbers))
    return [number_of[each] for each in places[0]], [number_of[each] for each in places[1]]


def same_lines(old: Sequence[Frame], new: Sequence[Frame], matching: Matching) -> list[int | None]:
    """For each old frame, a new frame of the same call."""
    first: dict[int, int] = {}
    for index, number in enumerate(matching[1]):
        first.setdefault(number, index)
    return [first.get(number) for number in matching[0]]


@cache
def _plain_name(function: str) -> str:
    return _UNSTABLE.sub("", short_name(function))


def _place(frame: Frame) -> str:
    """The source file, else the library. An executable's name is left out: builds are often renamed."""
    if frame.file:
        return file_name(frame.file)
    name, versions = _LIBRARY_VERSION.subn("", file_name(frame.object))
    return name if versions else ""


@dataclass
class _Side:
    samples: Samples
    functions: list[int]  # by frame
    calls: list[int]

    @cached_property
    def sites(self) -> list[int]:
        return list(map(self.calls.__getitem__, map(itemgetter(0), self.samples.stacks)))

    def sums(self, count: int) -> list[int]:
        sums = [0] * count
        for site, value in zip(self.sites, self.samples.values, strict=True):
            sums[site] += value
        return sums

    @cached_property
    def at_site(self) -> dict[int, list[int]]:
        """Indexes of the samples."""
        found = defaultdict(list)
        for sample, site in enumerate(self.sites):
            found[site].append(sample)
        return found

    def by_stack(self, members: Iterable[int]) -> dict[Hashable, list[int]]:
        stacks, call = self.samples.stacks, self.calls.__getitem__
        groups: dict[Hashable, list[int]] = {}
        for member in members:
            groups.setdefault(tuple(map(call, stacks[member])), []).append(member)
        return groups

    def value(self, members: Iterable[int]) -> int:
        return sum(map(self.samples.values.__getitem__, members))

    def route(self, member: int) -> Hashable:
        """A stack without the lines of its callers."""
        stack = self.samples.stacks[member]
        return self.calls[stack[0]], *map(self.functions.__getitem__, stack)


def _changes(old: _Side, was: Iterable[int], new: _Side, now: Iterable[int]) -> Iterator[Change]:
    before, after = old.by_stack(was), new.by_stack(now)
    # A caller's line may have no partner although its stack has.
    added = {key: new.route(members[0]) for key, members in after.items() if key not in before}
    sites = {new.sites[after[key][0]] for key in added}
    gone = {
        key: old.route(members[0])
        for key, members in before.items()
        if key not in after and old.sites[members[0]] in sites
    }
    for old_key, new_key in pair_by(gone, added) if gone else ():
        before[new_key] = before.pop(old_key)
    for key, members in (before | after).items():
        samples = new.samples if key in after else old.samples
        heaviest = max(members, key=samples.values.__getitem__) if members[1:] else members[0]
        sizes = old.value(before.get(key, ())), new.value(after.get(key, ()))
        yield Change(*sizes, samples.frames, samples.stacks[heaviest])


@dataclass(slots=True)
class SiteDetails:
    stacks: list[Change]
    old_rows: list[int]
    new_rows: list[int]


@dataclass
class SiteChange:
    """One allocation site, or one holder, on both sides. Few are ever shown, so their details wait."""

    old: int
    new: int
    find_details: Callable[[], SiteDetails]
    call: int | None = None  # a site's number in the matching

    @property
    def growth(self) -> int:
        return self.new - self.old

    @cached_property
    def _details(self) -> SiteDetails:
        return self.find_details()

    @cached_property
    def stacks(self) -> list[Change]:
        """Those that changed, starting with the one that moved most in the site's direction."""
        moved = (change for change in self._details.stacks if change.growth)
        return sorted(moved, key=lambda change: change.growth, reverse=self.growth > 0)

    @property
    def old_rows(self) -> list[int]:
        return self._details.old_rows

    @property
    def new_rows(self) -> list[int]:
        return self._details.new_rows


def _site_details(old: _Side, new: _Side, site: int) -> SiteDetails:
    was, now = old.at_site[site], new.at_site[site]
    rows = [old.samples.rows[each] for each in was], [new.samples.rows[each] for each in now]
    return SiteDetails(list(_changes(old, was, new, now)), *rows)


class Matcher:
    """Compares the samples of any metric. A call has one partner, whichever metric is asked for."""

    def __init__(
        self,
        old: Sequence[Frame],
        new: Sequence[Frame],
        heaps: tuple[Heap, Heap] | None = None,
        *,
        is_one_process: bool = False,
    ) -> None:
        self._functions = match_frames(old, new)
        heaps = heaps or (_every_frame(old), _every_frame(new))
        builds = map(Build, (old, new), self._functions, heaps)
        self.matching = match_calls(*builds, is_one_process=is_one_process)

    def _sides(self, old: Samples, new: Samples) -> Iterator[_Side]:
        return map(_Side, (old, new), self._functions, self.matching)

    def stacks(self, old: Samples, new: Samples) -> list[Change]:
        """Every stack of either side, unchanged ones included; the largest change first."""
        before, after = self._sides(old, new)
        changes = _changes(before, range(len(old.stacks)), after, range(len(new.stacks)))
        return sorted(changes, key=lambda change: -abs(change.growth))

    def sites(self, old: Samples, new: Samples, ignored: Container[int | None] = ()) -> list[SiteChange]:
        """Those that grew or shrank, the largest change first. A renamed or added caller is no change."""
        before, after = self._sides(old, new)
        count = sum(map(len, self.matching))
        was, now = before.sums(count), after.sums(count)
        changed = sorted(
            compress(range(count), map(ne, was, now)),
            key=lambda site: (-abs(now[site] - was[site]), was[site]),
        )
        return [
            SiteChange(was[site], now[site], partial(_site_details, before, after, site), site)
            for site in changed
            if site not in ignored
        ]


def _every_frame(frames: Sequence[Frame]) -> Heap:
    return Heap("", [(index,) for index in range(len(frames))], [""] * len(frames), {})


def matcher_of(old: View, new: View) -> Matcher:
    process = new.profile.process
    is_one_process = bool(process.started_ms) and process == old.profile.process
    return Matcher(old.frames, new.frames, (old.heap, new.heap), is_one_process=is_one_process)
