# SPDX-License-Identifier: GPL-2.0-or-later
"""Numbers the frames of two profiles so that one call has the same number in both, whatever lines moved."""

import re
import zlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import median
from typing import NamedTuple

from memlab.analysis.alignment import Alignment, Call, plain_pairs
from memlab.model import Frame, Heap
from memlab.names import file_name

Matching = tuple[list[int], list[int]]
_AMOUNTS = ("allocated", "peak", "live", "retained")  # the first that both heaps have tells the calls apart
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,16}")


class Build(NamedTuple):
    frames: Sequence[Frame]
    functions: list[int]  # for each frame, a number that its function has in both builds
    heap: Heap
    sites: list[int]  # for each stack of the heap, the frame that it is charged to


class _Sizes(NamedTuple):
    """For each stack of a heap."""

    bytes: list[int]
    blocks: list[int]
    leaked: list[int]

    @classmethod
    def of(cls, heap: Heap, column: str) -> "_Sizes":
        nothing = [0] * len(heap.stacks)
        blocks = "allocations" if column == "allocated" else ""
        return cls(*(heap.columns.get(name, nothing) for name in (column, blocks, "leaked")))


def place_of(frame: Frame) -> int:
    """The line, or the address where there is no symbol."""
    if frame.function:
        return frame.line
    return (
        int(frame.address, 16) if _HEXADECIMAL.fullmatch(frame.address) else zlib.crc32(ascii(frame).encode())
    )


def match_calls(old: Build, new: Build, shared: set[int]) -> Matching:
    """Follows the calls of the functions in `shared`. A call that has no partner gets a number of its own."""
    old_calls, new_calls = _calls(old, shared), _calls(new, shared)
    both = {
        function: (calls, new_calls[function])
        for function, calls in old_calls.items()
        if function in new_calls
    }
    column = next(
        (name for name in _AMOUNTS if all(any(each.heap.columns.get(name, ())) for each in (old, new))), ""
    )
    sizes = [_Sizes.of(each.heap, column) for each in (old, new)]
    for side, build in enumerate((old, new)):
        _add_own_amounts(build, [call for sides in both.values() for call in sides[side]], sizes[side])

    settled = _settled_lines(old.frames, new.frames)
    load = _load(old, new)
    plain = {
        function: plain_pairs(was, now, _is_settled(was, now, new.frames[now[0].frames[0]], settled), load)
        for function, (was, now) in both.items()
    }
    edited = [both[function] for function, pairs in plain.items() if pairs is None]
    for side, build in enumerate((old, new)):
        _add_traits(build, [call for sides in edited for call in sides[side]], sizes[side])

    moved: dict[Hashable, Hashable] = {}  # from an old function and place to the new ones
    for function, (was, now) in both.items():
        pairs = plain[function]
        if pairs is None:
            # The table also has frames that are on no stack of this heap.
            was, now = ([call for call in calls if call.callees] for calls in (was, now))
            pairs = Alignment(was, now, load).pairs
        for index, call in enumerate(was):
            key = function, call.place
            moved[key] = (function, now[pairs[index]].place) if index in pairs else (*key, "gone")
    old_keys, new_keys = (zip(each.functions, map(place_of, each.frames), strict=True) for each in (old, new))
    numbers: dict[Hashable, int] = {}
    old_numbers = [numbers.setdefault(moved.get(key, key), len(numbers)) for key in old_keys]
    new_numbers = [numbers.setdefault(key, len(numbers)) for key in new_keys]
    return old_numbers, new_numbers


def _calls(build: Build, functions: set[int]) -> dict[int, list[Call]]:
    """In source order."""
    found: dict[int, dict[int, Call]] = defaultdict(dict)
    for index, (frame, function) in enumerate(zip(build.frames, build.functions, strict=True)):
        if function in functions:
            place = place_of(frame)
            call = found[function].get(place) or found[function].setdefault(place, Call(place, [], set()))
            call.frames.append(index)
            call.addresses.add(frame.address)
    return {function: [calls[place] for place in sorted(calls)] for function, calls in found.items()}


def _add_own_amounts(build: Build, calls: list[Call], sizes: _Sizes) -> None:
    """Adds what each call allocated as a site. Its callees' amounts are slow to find, so they wait."""
    call_of = {frame: call for call in calls for frame in call.frames}
    for call, size, blocks, leaked in zip(map(call_of.get, build.sites), *sizes, strict=True):
        if call:
            call.bytes += size
            call.blocks += blocks
            call.leaked += leaked


def _load(old: Build, new: Build) -> float:
    """How many times as many blocks the new run allocated in a typical function."""
    counts: list[dict[int, int]] = [defaultdict(int), defaultdict(int)]
    for build, by_function in zip((old, new), counts, strict=True):
        for site, blocks in zip(build.sites, build.heap.columns.get("allocations", ()), strict=False):
            by_function[build.functions[site]] += blocks
    return median([now / was for key, was in counts[0].items() if was and (now := counts[1][key])] or [1])


def _add_traits(build: Build, calls: list[Call], sizes: _Sizes) -> None:
    heap = build.heap
    call_of = {frame: call for call in calls for frame in call.frames}
    wanted, nothing = set(call_of), [0] * len(heap.stacks)
    smallest, largest = (heap.columns.get(name, nothing) for name in ("min_size", "max_size"))
    for row, stack in enumerate(heap.stacks if calls else ()):
        for frame in wanted.intersection(stack):
            call, depth = call_of[frame], stack.index(frame)
            call.callees.add(build.functions[stack[depth - 1]] if depth else heap.allocators[row])
            if frame != build.sites[row]:
                call.bytes += sizes.bytes[row]
                call.blocks += sizes.blocks[row]
                call.leaked += sizes.leaked[row]
            call.callers.update(stack[depth + 1 : depth + 2])
            if largest[row]:
                call.sizes.update((smallest[row], largest[row]))


def _settled_lines(old: Sequence[Frame], new: Sequence[Frame]) -> dict[str, int]:
    """For each source file, the last line that kept both its number and its address."""
    was, now = ({(file_name(each.file), each.line, each.address) for each in frames} for frames in (old, new))
    settled: dict[str, int] = defaultdict(int)
    for file, line, address in was & now:
        if address:
            settled[file] = max(settled[file], line)
    return settled


def _is_settled(old: list[Call], new: list[Call], frame: Frame, settled: dict[str, int]) -> bool:
    if frame.function:
        return max(old[-1].place, new[-1].place) < settled[file_name(frame.file)]
    # Code without symbols has only addresses, which mean something if this is the same binary.
    return 2 * len({call.place for call in old} & {call.place for call in new}) >= min(len(old), len(new))
