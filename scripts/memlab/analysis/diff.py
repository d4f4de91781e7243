# SPDX-License-Identifier: GPL-2.0-or-later
"""Matching of stacks between two profiles, across rebuilds that moved addresses and lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import compress
from operator import attrgetter, ne

from memlab.analysis.alignment import pair_by
from memlab.analysis.call_matching import Build, Matching, match_calls
from memlab.analysis.renaming import renamed_functions
from memlab.analysis.view import Samples, View
from memlab.metrics import Metric
from memlab.model import Frame, Stack
from memlab.names import base_name, file_name, short_name

_NAME_AND_PLACE = attrgetter("function", "file", "object")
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
    names = [list(map(_NAME_AND_PLACE, frames)) for frames in (old, new)]
    distinct = {each: (each[0], _place(*each[1:])) for each in dict.fromkeys(names[0] + names[1])}

    # One build may inline what the other calls, and an inlined frame has only the last part of its name.
    qualified = defaultdict(set)
    for function, place in distinct.values():
        if "::" in (name := _plain_name(function)):
            qualified[base_name(function), place].add(name)

    numbers: dict[Hashable, int] = {}
    number_of = {}
    for key, (function, place) in distinct.items():
        name = _plain_name(function)
        candidates = qualified.get((name, place), set())
        if len(candidates) == 1:
            (name,) = candidates
        number_of[key] = numbers.setdefault((name, place), len(numbers))
    return [number_of[each] for each in names[0]], [number_of[each] for each in names[1]]


def same_lines(old: Sequence[Frame], new: Sequence[Frame], matching: Matching) -> list[int | None]:
    """For each old frame, a new frame of the same call."""
    first: dict[int, int] = {}
    for index, number in enumerate(matching[1]):
        first.setdefault(number, index)
    return [first.get(number) for number in matching[0]]


@cache
def _plain_name(function: str) -> str:
    return _UNSTABLE.sub("", short_name(function))


def _place(file: str, binary: str) -> str:
    """The source file, else the library. An executable's name is left out: builds are often renamed."""
    if file:
        return file_name(file)
    name, versions = _LIBRARY_VERSION.subn("", file_name(binary))
    return name if versions else ""


@dataclass
class _Side:
    samples: Samples
    functions: list[int]  # by frame
    calls: list[int]

    def site(self, member: int) -> int:
        return self.calls[self.samples.stacks[member][0]]

    def by_stack(self) -> dict[Hashable, list[int]]:
        call = self.calls.__getitem__
        groups: dict[Hashable, list[int]] = {}
        for member, stack in enumerate(self.samples.stacks):
            groups.setdefault(tuple(map(call, stack)), []).append(member)
        return groups

    def value(self, members: Iterable[int]) -> int:
        return sum(map(self.samples.values.__getitem__, members))

    def route(self, member: int) -> Hashable:
        """A stack without the lines of its callers."""
        stack = self.samples.stacks[member]
        return self.calls[stack[0]], *map(self.functions.__getitem__, stack)


def _changes(old: _Side, new: _Side) -> Iterator[Change]:
    before, after = old.by_stack(), new.by_stack()
    # A caller's line may have no partner although its stack has.
    added = {key: new.route(members[0]) for key, members in after.items() if key not in before}
    sites = {new.site(after[key][0]) for key in added}
    gone = {
        key: old.route(members[0])
        for key, members in before.items()
        if key not in after and old.site(members[0]) in sites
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


class _Sites:
    """The rows that a view keeps, by the number of their site."""

    def __init__(self, view: View, calls: list[int]) -> None:
        self.view = view
        self.calls = [calls[view.sites[row]] for row in view.rows]

    def sums(self, metric: Metric, count: int) -> list[int]:
        self.view.profile.require(self.view.heap, metric)
        sums, values = [0] * count, self.view.values(metric.name)
        for call, value in zip(compress(self.calls, values), filter(None, values), strict=True):
            sums[call] += value
        return sums

    @cached_property
    def _rows(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for row, call in zip(self.view.rows, self.calls, strict=True):
            found[call].append(row)
        return found

    def samples(self, metric: Metric, call: int) -> Samples:
        values = self.view.heap.columns[metric.name]
        rows = [row for row in self._rows[call] if values[row]]
        stacks = list(map(self.view.stack_of, rows))
        return Samples(metric, self.view.frames, stacks, [values[row] for row in rows], rows)


class Matcher:
    """Compares two views by any metric. A call has one partner, whichever metric is asked for."""

    def __init__(self, views: tuple[View, View], functions: Matching, matching: Matching) -> None:
        self._views, self.functions, self.matching = views, functions, matching

    def stacks(self, old: Samples, new: Samples) -> list[Change]:
        """Every stack of either side, unchanged ones included; the largest change first."""
        changes = _changes(*map(_Side, (old, new), self.functions, self.matching))
        return sorted(changes, key=lambda change: -abs(change.growth))

    @cached_property
    def _sites(self) -> list[_Sites]:
        return list(map(_Sites, self._views, self.matching))

    def sites(self, metric: Metric, ignored: Container[int | None] = ()) -> list[SiteChange]:
        """Those that grew or shrank, the largest change first. A renamed or added caller is no change."""
        count = sum(map(len, self.matching))
        was, now = (side.sums(metric, count) for side in self._sites)
        changed = [call for call in compress(range(count), map(ne, was, now)) if call not in ignored]
        changed.sort(key=lambda call: (-abs(now[call] - was[call]), was[call]))
        return [
            SiteChange(was[call], now[call], partial(self._details, metric, call), call) for call in changed
        ]

    def _details(self, metric: Metric, call: int) -> SiteDetails:
        old, new = (side.samples(metric, call) for side in self._sites)
        return SiteDetails(self.stacks(old, new), old.rows, new.rows)


def matcher_of(old: View, new: View, only: Metric | None = None) -> Matcher:
    """With `only`, it follows just the functions whose sites have some of that metric, which is quicker."""
    functions = match_frames(old.frames, new.frames)
    before, after = (
        Build(view.frames, each, view.heap, view.sites)
        for view, each in zip((old, new), functions, strict=True)
    )
    shared: set[int] = set()
    # Within one process, no line has moved.
    if not new.profile.process.started_ms or old.profile.process != new.profile.process:
        renamed = renamed_functions(before, after)
        before = before._replace(functions=[renamed.get(each, each) for each in before.functions])
        shared = set(before.functions) & set(after.functions)
    if only:
        shared &= {
            build.functions[site]
            for build in (before, after)
            for column in (only.name, only.blocks)
            for site in compress(build.sites, build.heap.columns.get(column, ()))
        }
    return Matcher((old, new), (before.functions, after.functions), match_calls(before, after, shared))
