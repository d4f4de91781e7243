# SPDX-License-Identifier: GPL-2.0-or-later
"""Matching of stacks between two profiles, across rebuilds that moved addresses and lines."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest

from memlab.analysis.view import Samples
from memlab.model import Frame, Stack
from memlab.names import base_name, file_name, short_name

Matching = tuple[list[int], list[int]]
_Position = tuple[int, str]  # a line, or an address where there is no symbol
_Calls = dict[_Position, set[str]]  # the addresses of one function's frames
_Partners = dict[_Position, _Position]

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


def _plain_name(function: str) -> str:
    return re.sub(r"<>|#\d+", "", short_name(function))


def _place(frame: Frame) -> str:
    """The source file, else the library. An executable's name is left out: builds are often renamed."""
    if frame.file:
        return file_name(frame.file)
    name, versions = _LIBRARY_VERSION.subn("", file_name(frame.object))
    return name if versions else ""


@dataclass(slots=True)
class _Group:
    """Samples of one side that count as one stack, or as one site."""

    members: list[int]
    value: int


@dataclass
class _Side:
    samples: Samples
    numbers: list[int]  # from match_lines

    def groups(self, members: Iterable[int], depth: int | None) -> dict[tuple[int, ...], list[_Group]]:
        """By the functions of the innermost `depth` frames; then by their lines, in source order."""
        stacks, values, frames = self.samples.stacks, self.samples.values, self.samples.frames
        by_functions = defaultdict(list)
        for member in members:
            by_functions[tuple(map(self.numbers.__getitem__, stacks[member][:depth]))].append(member)
        groups = {}
        for functions, inside in by_functions.items():
            if len(inside) == 1:
                groups[functions] = [_Group(inside, values[inside[0]])]
                continue
            by_lines = defaultdict(list)
            for member in inside:
                by_lines[tuple([_position(frames[index]) for index in stacks[member][:depth]])].append(member)
            groups[functions] = [
                _Group(same, sum(map(values.__getitem__, same))) for _, same in sorted(by_lines.items())
            ]
        return groups


_Pair = tuple[_Group, _Group]


def _match(
    old: _Side, was: Iterable[int], new: _Side, now: Iterable[int], depth: int | None
) -> Iterator[_Pair]:
    before, after = old.groups(was, depth), new.groups(now, depth)
    for functions in after | before:
        yield from _pair(before.get(functions, []), after.get(functions, []))


def _pair(before: list[_Group], after: list[_Group]) -> Iterator[_Pair]:
    """Pair groups that differ only in their lines. Their values are all that is left to go by."""
    if before and after and len(before) + len(after) > 2:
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
    yield from zip_longest(before, after, fillvalue=_Group([], 0))


def _joined(groups: list[_Group]) -> _Group:
    return _Group(
        [member for group in groups for member in group.members], sum(each.value for each in groups)
    )


def _changes(old: _Side, was: Iterable[int], new: _Side, now: Iterable[int]) -> Iterator[Change]:
    for before, after in _match(old, was, new, now, None):
        samples, group = (new.samples, after) if after.members else (old.samples, before)
        heaviest = max(group.members, key=samples.values.__getitem__)
        yield Change(before.value, after.value, samples.frames, samples.stacks[heaviest])


def _sides(old: Samples, new: Samples, matching: Matching | None = None) -> tuple[_Side, _Side]:
    old_numbers, new_numbers = matching or match_lines(old.frames, new.frames)
    return _Side(old, old_numbers), _Side(new, new_numbers)


def compare(old: Samples, new: Samples, matching: Matching | None = None) -> list[Change]:
    """Every stack of either side, unchanged ones included; the largest change first."""
    old_side, new_side = _sides(old, new, matching)
    changes = _changes(old_side, range(len(old.stacks)), new_side, range(len(new.stacks)))
    return sorted(changes, key=lambda change: -abs(change.growth))


class SiteChange:
    """One allocation site on both sides."""

    def __init__(self, sides: tuple[_Side, _Side], before: _Group, after: _Group) -> None:
        self.old, self.new, self.growth = before.value, after.value, after.value - before.value
        self._changes = partial(_changes, sides[0], before.members, sides[1], after.members)

    @cached_property
    def stacks(self) -> list[Change]:
        """Those that changed, starting with the one that moved most in the site's direction."""
        moved = [change for change in self._changes() if change.growth]
        return sorted(moved, key=lambda change: change.growth, reverse=self.growth > 0)


def changed_sites(old: Samples, new: Samples, matching: Matching | None = None) -> list[SiteChange]:
    """The sites that grew or shrank, the largest change first. A renamed or added caller is no change."""
    sides = _sides(old, new, matching)
    pairs = _match(sides[0], range(len(old.stacks)), sides[1], range(len(new.stacks)), 1)
    sites = [SiteChange(sides, before, after) for before, after in pairs if before.value != after.value]
    return sorted(sites, key=lambda site: -abs(site.growth))
