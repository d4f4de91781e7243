# SPDX-License-Identifier: GPL-2.0-or-later
"""Matching of stacks between two profiles, across rebuilds that moved addresses and lines."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress, zip_longest
from operator import itemgetter

from memlab.analysis.view import Samples
from memlab.model import Frame, Stack
from memlab.names import base_name, file_name, short_name

Matching = tuple[list[int], list[int]]
_Position = tuple[int, str]  # a line, or an address where there is no symbol
_Calls = dict[_Position, set[str]]  # the addresses of one function's frames
_Partners = dict[_Position, _Position]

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


def match_lines(old: Sequence[Frame], new: Sequence[Frame]) -> Matching:
    """Like match_frames, but a function's calls get numbers of their own where their partners are plain."""
    functions = match_frames(old, new)
    calls: dict[int, tuple[_Calls, _Calls]] = defaultdict(lambda: (defaultdict(set), defaultdict(set)))
    for side, frames in enumerate((old, new)):
        for function, frame in zip(functions[side], frames, strict=True):
            calls[function][side][_position(frame)].add(frame.address)
    settled = _settled_lines(old, new)
    files = dict(zip(functions[1], (frame.file for frame in new), strict=True))
    partners = {
        function: _partners(*sides, settled[file_name(files.get(function, ""))])
        for function, sides in calls.items()
    }
    numbers: dict[Hashable, int] = {}
    old_numbers, new_numbers = (
        [
            numbers.setdefault((function, partners[function][side].get(_position(frame))), len(numbers))
            for function, frame in zip(functions[side], frames, strict=True)
        ]
        for side, frames in enumerate((old, new))
    )
    return old_numbers, new_numbers


def _settled_lines(old: Sequence[Frame], new: Sequence[Frame]) -> dict[str, int]:
    """For each source file, the last line that kept both its number and its address."""
    was, now = ({(file_name(each.file), each.line, each.address) for each in frames} for frames in (old, new))
    settled: dict[str, int] = defaultdict(int)
    for file, line, address in was & now:
        if address:
            settled[file] = max(settled[file], line)
    return settled


def same_lines(old: Sequence[Frame], new: Sequence[Frame], matching: Matching) -> list[int | None]:
    """For each old frame, a new frame of the same call, if `matching` leaves only one line for it."""
    candidates: dict[int, dict[_Position, int]] = defaultdict(dict)
    for index, (number, frame) in enumerate(zip(matching[1], new, strict=True)):
        candidates[number].setdefault(_position(frame), index)
    found = []
    for number, frame in zip(matching[0], old, strict=True):
        lines = candidates[number]
        found.append(next(iter(lines.values())) if len(lines) == 1 else lines.get(_position(frame)))
    return found


def _position(frame: Frame) -> _Position:
    return frame.line, "" if frame.function else frame.address


def _partners(old: _Calls, new: _Calls, settled_line: int) -> tuple[_Partners, _Partners]:
    """For each side, the old position of those calls of one function that can be told apart."""
    unmoved = {at: at for at, addresses in old.items() if not addresses.isdisjoint(new.get(at, ()))}
    was, now = sorted(old.keys() - unmoved), sorted(new.keys() - unmoved)
    if any(address for _, address in (*was, *now)):
        # Code without symbols has only addresses, which mean something if this is the same binary.
        if 2 * len(unmoved) >= min(len(old), len(new)):
            unmoved.update((at, at) for at in (*was, *now))
        return unmoved, unmoved
    addresses = [address for calls, side in ((old, was), (new, now)) for at in side for address in calls[at]]
    if all(line < settled_line for line, _ in (*was, *now)) and len(set(addresses)) == len(addresses):
        # Nothing moved in this part of the file, so the two runs took different branches.
        unmoved.update((at, at) for at in (*was, *now))
        return unmoved, unmoved
    if len(was) != len(now):
        return unmoved, unmoved
    # Edits move lines but seldom reorder them.
    return unmoved | {at: at for at in was}, unmoved | dict(zip(now, was, strict=True))


@cache
def _plain_name(function: str) -> str:
    return _UNSTABLE.sub("", short_name(function))


def _place(frame: Frame) -> str:
    """The source file, else the library. An executable's name is left out: builds are often renamed."""
    if frame.file:
        return file_name(frame.file)
    name, versions = _LIBRARY_VERSION.subn("", file_name(frame.object))
    return name if versions else ""


@dataclass(slots=True)
class _Group:
    """Samples of one side that count as one stack, or sites that count as one."""

    members: Sequence[int]
    value: int


_Groups = dict[Hashable, list[_Group]]  # by their matched frames; then by their lines, in source order
_Pair = tuple[_Group, _Group]
_NOTHING = _Group([], 0)


class _Table:
    """The frames of one side, with what every metric needs of them."""

    def __init__(self, frames: Sequence[Frame], numbers: list[int]) -> None:
        self.numbers = numbers  # from match_lines
        places = list(zip(numbers, map(_position, frames), strict=True))
        ranks = {place: rank for rank, place in enumerate(sorted(set(places)))}
        self.sites = list(map(ranks.__getitem__, places))  # ordered by number, then by line
        self.number_of_site = [number for number, _ in ranks]


@dataclass
class _Side:
    samples: Samples
    table: _Table

    @cached_property
    def _sites(self) -> list[int]:
        return list(map(self.table.sites.__getitem__, map(itemgetter(0), self.samples.stacks)))

    def by_site(self) -> _Groups:
        """The members are sites. Few are ever shown, so their samples are left to `samples_of`."""
        sums = [0] * len(self.table.number_of_site)
        for site, value in zip(self._sites, self.samples.values, strict=True):
            sums[site] += value
        groups: _Groups = defaultdict(list)
        for site, value in compress(enumerate(sums), sums):
            groups[self.table.number_of_site[site]].append(_Group((site,), value))
        return groups

    @cached_property
    def _samples_by_site(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for sample, site in enumerate(self._sites):
            found[site].append(sample)
        return found

    def samples_of(self, sites: _Group) -> list[int]:
        return [sample for site in sites.members for sample in self._samples_by_site[site]]

    def by_stack(self, members: Iterable[int]) -> _Groups:
        stacks, values = self.samples.stacks, self.samples.values
        by_functions = defaultdict(list)
        for member in members:
            by_functions[tuple(map(self.table.numbers.__getitem__, stacks[member]))].append(member)
        groups: _Groups = {}
        for functions, inside in by_functions.items():
            if len(inside) == 1:
                groups[functions] = [_Group(inside, values[inside[0]])]
                continue
            by_lines = defaultdict(list)
            for member in inside:
                by_lines[tuple(map(self.table.sites.__getitem__, stacks[member]))].append(member)
            groups[functions] = [
                _Group(same, sum(map(values.__getitem__, same))) for _, same in sorted(by_lines.items())
            ]
        return groups


def _match(before: _Groups, after: _Groups) -> list[_Pair]:
    pairs: list[_Pair] = []
    for key in after | before:
        was, now = before.get(key, ()), after.get(key, ())
        pairs += (
            _pair(was, now)
            if was and now and len(was) + len(now) > 2
            else zip_longest(was, now, fillvalue=_NOTHING)
        )
    return pairs


def _pair(before: Sequence[_Group], after: Sequence[_Group]) -> Iterator[_Pair]:
    """Pair groups that differ only in their lines. Their values are all that is left to go by."""
    # Set aside those whose value stayed, in case a call was added, removed or moved.
    waiting = defaultdict(list)
    for group in reversed(before):
        waiting[group.value].append(group)
    changed = []
    for group in after:
        if waiting[group.value]:
            yield waiting[group.value].pop(), group
        else:
            changed.append(group)
    left = {id(group) for same in waiting.values() for group in same}
    before, after = [group for group in before if id(group) in left], changed
    if before and after and len(before) != len(after):
        before, after = [_joined(before)], [_joined(after)]  # which became which is unknown
    yield from zip_longest(before, after, fillvalue=_NOTHING)


def _joined(groups: Sequence[_Group]) -> _Group:
    return _Group(
        [member for group in groups for member in group.members], sum(each.value for each in groups)
    )


def _changes(old: _Side, was: Iterable[int], new: _Side, now: Iterable[int]) -> Iterator[Change]:
    for before, after in _match(old.by_stack(was), new.by_stack(now)):
        samples, group = (new.samples, after) if after.members else (old.samples, before)
        heaviest = max(group.members, key=samples.values.__getitem__)
        yield Change(before.value, after.value, samples.frames, samples.stacks[heaviest])


@dataclass(slots=True)
class SiteChange:
    """One allocation site on both sides."""

    growth: int
    _sides: tuple[_Side, _Side]
    _groups: _Pair
    _stacks: list[Change] | None = None

    @property
    def old(self) -> int:
        return self._groups[0].value

    @property
    def new(self) -> int:
        return self._groups[1].value

    @property
    def stacks(self) -> list[Change]:
        """Those that changed, starting with the one that moved most in the site's direction."""
        if self._stacks is None:
            (old, new), (before, after) = self._sides, self._groups
            changes = _changes(old, old.samples_of(before), new, new.samples_of(after))
            moved = [change for change in changes if change.growth]
            self._stacks = sorted(moved, key=lambda change: change.growth, reverse=self.growth > 0)
        return self._stacks


class Matcher:
    """Compares the samples of any metric over two tables of frames."""

    def __init__(self, old: Sequence[Frame], new: Sequence[Frame]) -> None:
        self.matching = match_lines(old, new)
        self._old, self._new = _Table(old, self.matching[0]), _Table(new, self.matching[1])

    def stacks(self, old: Samples, new: Samples) -> list[Change]:
        """Every stack of either side, unchanged ones included; the largest change first."""
        was, now = range(len(old.stacks)), range(len(new.stacks))
        changes = _changes(_Side(old, self._old), was, _Side(new, self._new), now)
        return sorted(changes, key=lambda change: -abs(change.growth))

    def sites(self, old: Samples, new: Samples) -> list[SiteChange]:
        """Those that grew or shrank, the largest change first. A renamed or added caller is no change."""
        sides = _Side(old, self._old), _Side(new, self._new)
        sites = [
            SiteChange(growth, sides, pair)
            for pair in _match(sides[0].by_site(), sides[1].by_site())
            if (growth := pair[1].value - pair[0].value)
        ]
        return sorted(sites, key=lambda site: -abs(site.growth))


def changed_sites(old: Samples, new: Samples) -> list[SiteChange]:
    return Matcher(old.frames, new.frames).sites(old, new)
