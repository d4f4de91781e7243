# SPDX-License-Identifier: GPL-2.0-or-later
"""Frames grouped by function or by source line, and the flat table over those groups."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from memlab.analysis.view import Samples
from memlab.model import Frame

_GRAMMARS = (".y", ".yy", ".ypp", ".l", ".ll", ".lpp", ".re", ".rl")


def group_frames(frames: Sequence[Frame], *, by_line: bool = False) -> list[int]:
    """For each frame, the index of the first frame of the same function, or of the same line."""
    # A generated parser's function has lines in both the grammar and the C file.
    generated = set() if by_line else {frame.function for frame in frames if frame.file.endswith(_GRAMMARS)}
    first: dict[Hashable, int] = {}
    return [
        first.setdefault(
            (
                function or address,
                binary if function in generated else file or binary,
                line if by_line else 0,
            ),
            index,
        )
        for index, (function, file, line, binary, address, _) in enumerate(frames)
    ]


class FlatRow(NamedTuple):
    frame: Frame
    own: int
    cumulative: int  # a stack counts once, however often it recurses


def flat_table(samples: Samples, *, by_line: bool = False) -> list[FlatRow]:
    """Largest own value first."""
    group_of = group_frames(samples.frames, by_line=by_line).__getitem__
    own = [0] * len(samples.frames)
    cumulative = [0] * len(samples.frames)
    for stack, value in zip(samples.stacks, samples.values, strict=True):
        own[group_of(stack[0])] += value
        for group in set(map(group_of, stack)):
            cumulative[group] += value
    rows = [FlatRow(*row) for row in zip(samples.frames, own, cumulative, strict=True) if row[2]]
    rows.sort(key=lambda row: (-row.own, -row.cumulative, row.frame))
    return rows
