# SPDX-License-Identifier: GPL-2.0-or-later
"""Matching of stacks between two profiles, across rebuilds that moved addresses and lines."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from memlab.analysis.view import Samples
from memlab.model import Frame, Stack
from memlab.names import base_name, file_name, short_name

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


def match_frames(old: Sequence[Frame], new: Sequence[Frame]) -> tuple[list[int], list[int]]:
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


def _plain_name(function: str) -> str:
    return re.sub(r"<>|#\d+", "", short_name(function))


def _place(frame: Frame) -> str:
    """The source file, else the library. An executable's name is left out: builds are often renamed."""
    if frame.file:
        return file_name(frame.file)
    name, versions = _LIBRARY_VERSION.subn("", file_name(frame.object))
    return name if versions else ""


def compare(old: Samples, new: Samples) -> list[Change]:
    """Every stack of either side, unchanged ones included; the largest change first."""
    old_numbers, new_numbers = match_frames(old.frames, new.frames)
    old_paths, new_paths = _by_path(old, old_numbers), _by_path(new, new_numbers)
    changes: list[Change] = []
    for path, after in new_paths.items():
        changes.extend(_pair(old_paths.pop(path, []), after))
    for before in old_paths.values():
        changes.extend(_pair(before, []))
    changes.sort(key=lambda change: -abs(change.new - change.old))
    return changes


def _by_path(samples: Samples, numbers: list[int]) -> dict[tuple[int, ...], list[Change]]:
    """The stacks that run through the same functions, each with its value in `new`."""
    paths = defaultdict(list)
    for stack, value in zip(samples.stacks, samples.values, strict=True):
        paths[tuple(map(numbers.__getitem__, stack))].append(Change(0, value, samples.frames, stack))
    return paths


def _by_lines(stacks: list[Change]) -> list[Change]:
    """Join the stacks that have the same lines too, and put them in source order."""
    if len(stacks) < 2:
        return stacks
    joined: dict[tuple[int, ...], Change] = {}
    for each in stacks:
        first = joined.setdefault(tuple(each.frames[index].line for index in each.indexes), each)
        if first is not each:
            first.new += each.new
    return [joined[lines] for lines in sorted(joined)]


def _pair(before: list[Change], after: list[Change]) -> Iterator[Change]:
    """Pair stacks that differ only in their lines. Edits move lines but seldom reorder them."""
    before, after = _by_lines(before), _by_lines(after)
    if len(before) != len(after):
        # A call was added or removed: set aside those whose value stayed, to leave the one that did it.
        waiting = defaultdict(list)
        for each in reversed(before):
            waiting[each.new].append(each)
        for each in after:
            if waiting[each.new]:
                waiting[each.new].pop()
                each.old = each.new
                yield each
        left = {id(each) for same in waiting.values() for each in same}
        before = [each for each in before if id(each) in left]
        after = [each for each in after if not each.old]
    if len(before) == len(after):
        for was, now in zip(before, after, strict=True):
            now.old = was.new
            yield now
    elif not before:
        yield from after
    elif not after:
        yield from (Change(each.new, 0, each.frames, each.indexes) for each in before)
    else:
        largest = max(after, key=lambda each: each.new)
        old, new = sum(each.new for each in before), sum(each.new for each in after)
        yield Change(old, new, largest.frames, largest.indexes)
