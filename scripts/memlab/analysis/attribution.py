# SPDX-License-Identifier: GPL-2.0-or-later
"""Which frame of a stack is the user's own: the line to look at, rather than std::allocator.

The tool makes the same choice for holders' labels, in memlab/core/stacks/attribution.c.
"""

import re
from collections.abc import Sequence

from memlab.analysis.frame_rules import kind_by_rules
from memlab.model import Frame, Stack

# How likely a frame is to be the one that the user wants to see; the lowest wins.
OWN_SOURCE, OWN_BINARY, LIBRARY, RUNTIME = range(4)

# The outermost frame of a stack that went on beyond --depth.
CUT = Frame("(outer callers cut)")

_RANKS = {"LIBRARY": LIBRARY, "RUNTIME": RUNTIME, "ALLOCATOR": RUNTIME}
# A stripped program names only its exported functions. One of those says more than an address, if it is near.
_MOST_NAMELESS_FRAMES = 3


def _kind(frame: Frame) -> str | None:
    return kind_by_rules(frame.function, frame.file, frame.object)


def _rank(frame: Frame) -> int:
    if kind := _kind(frame):
        return _RANKS[kind]
    return OWN_SOURCE if frame.file else OWN_BINARY if frame.object else LIBRARY


def is_of_runtime(frame: Frame) -> bool:
    return _rank(frame) == RUNTIME


class Attribution:
    """Ranks the frames of one profile. `wrappers` match functions that only allocate for their callers."""

    def __init__(self, frames: Sequence[Frame], wrappers: Sequence[re.Pattern[str]] = ()) -> None:
        self._frames = frames
        self._plain_ranks = list(map(_rank, frames))
        names = {frame.function for frame in frames} if wrappers else set()
        self._wrappers = {name for name in names if name and any(each.search(name) for each in wrappers)}
        self.ranks = [
            RUNTIME if frame.function in self._wrappers else rank
            for frame, rank in zip(frames, self._plain_ranks, strict=True)
        ]

    def site_depth(self, stack: Stack) -> int:
        """The position of the site."""
        depth = self._plain_depth(stack)
        while self._wrappers and (outside := self._past_wrapper(stack, depth)):
            depth = outside + self._plain_depth(stack[outside:])
        return depth

    def trim(self, stack: Stack) -> Stack:
        """The stack from the user's own frame outwards."""
        depth = self.site_depth(stack)
        return stack[depth:] if depth else stack

    def _past_wrapper(self, stack: Stack, depth: int) -> int:
        """Where the wrapper's caller is, if the frame is a wrapper or is inlined into one; otherwise 0."""
        for position in range(depth, len(stack) - 1):
            frame = self._frames[stack[position]]
            if frame.function in self._wrappers:
                return position + 1
            if not frame.inlined:
                break
        return 0

    def _plain_depth(self, stack: Stack) -> int:
        ranks = self._plain_ranks
        for depth, frame in enumerate(stack):
            if ranks[frame] == OWN_SOURCE:
                return depth
        return self._depth_without_source(stack)

    def _depth_without_source(self, stack: Stack) -> int:
        """A function of the program, or else a library's. An address is the last resort."""
        frames, ranks = self._frames, self._plain_ranks
        library = None
        for depth, frame in enumerate(stack):
            if ranks[frame] == OWN_BINARY:
                if frames[frame].function:
                    return depth
                return self._depth_near_address(stack, depth) if library is None else library
            if library is None and ranks[frame] == LIBRARY and frames[frame].function:
                library = depth
        return library or 0

    def _depth_near_address(self, stack: Stack, depth: int) -> int:
        """For a nameless frame of the program: a named caller nearby, or else the function that it called."""
        frames = self._frames
        for outer in range(depth + 1, min(depth + 1 + _MOST_NAMELESS_FRAMES, len(stack))):
            caller = frames[stack[outer]]
            if caller.object != frames[stack[depth]].object:
                break
            if caller.function and self._plain_ranks[stack[outer]] == OWN_BINARY:
                return outer
        callee = frames[stack[max(depth - 1, 0)]]
        return depth - 1 if callee.function and _kind(callee) != "ALLOCATOR" else depth
