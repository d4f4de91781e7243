# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the functions that one build has under another name, or in another file, than the other."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable

from memlab.analysis.call_matching import Build
from memlab.model import Frame
from memlab.names import file_name


class _Side:
    def __init__(self, build: Build, shared: set[int]) -> None:
        self.build, self.shared = build, shared
        self.frames: dict[int, list[Frame]] = defaultdict(list)  # by function
        for frame, function in zip(build.frames, build.functions, strict=True):
            if frame.function and frame.file:
                self.frames[function].append(frame)
        self.first_line = {key: min(each.line for each in frames) for key, frames in self.frames.items()}
        self.own = self.frames.keys() - shared

    def file(self, function: int) -> str:
        return file_name(self.frames[function][0].file)

    def fingerprints(self) -> dict[Hashable, list[int]]:
        """The functions that only this build has, by their calls' spacing, block sizes and callers."""
        frames, functions, heap, sites = self.build
        sizes = [heap.columns[name] for name in ("min_size", "max_size") if any(heap.columns.get(name, ()))]
        sizes = sizes or [heap.columns[name] for name in ("peak",) if name in heap.columns]
        calls: dict[int, set[Hashable]] = defaultdict(set)
        for row, site in enumerate(sites):
            if (function := functions[site]) in self.own and any(each[row] for each in sizes):
                stack = heap.stacks[row]
                # The nearest callers may have been renamed too.
                callers = (functions[frame] for frame in stack[stack.index(site) :])
                caller = next((each for each in callers if each in self.shared), None)
                line = frames[site].line - self.first_line[function]
                calls[function].add((line, caller, heap.allocators[row], *(each[row] for each in sizes)))
        found: dict[Hashable, list[int]] = defaultdict(list)
        for function, each in calls.items():
            found[frozenset(each)].append(function)
        return found


def renamed_functions(old: Build, new: Build) -> dict[int, int]:
    """From old numbers to new. A function must have kept either its name or its place in the file."""
    old_functions, new_functions = set(old.functions), set(new.functions)
    if old_functions <= new_functions or new_functions <= old_functions:
        return {}
    before, after = (_Side(build, old_functions & new_functions) for build in (old, new))
    shifts = _shifts(before, after)

    def is_same(was: int, now: int) -> bool:
        if before.file(was) != after.file(now):
            return before.frames[was][0].function == after.frames[now][0].function
        line, neighbours = before.first_line[was], shifts[before.file(was)]
        at = max(1, bisect_left(neighbours, (line,)))
        return after.first_line[now] - line in (shift for _, shift in neighbours[at - 1 : at + 1])

    added = after.fingerprints()
    return {
        gone[0]: added[key][0]
        for key, gone in before.fingerprints().items()
        if len(gone) == len(added.get(key, ())) == 1 and is_same(gone[0], added[key][0])
    }


def _shifts(before: _Side, after: _Side) -> dict[str, list[tuple[int, int]]]:
    """For each file, the old lines of the functions that both builds have, and how far each has moved."""
    found: dict[str, list[tuple[int, int]]] = defaultdict(lambda: [(0, 0)])  # the top of the file stays
    for function in before.frames.keys() & after.frames.keys():
        line = before.first_line[function]
        found[before.file(function)].append((line, after.first_line[function] - line))
    for shifts in found.values():
        shifts.sort()
    return found
