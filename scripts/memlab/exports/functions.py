# SPDX-License-Identifier: GPL-2.0-or-later
"""Which frames are of one function, and a name for each function that no other has."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from memlab.analysis.grouping import group_frames
from memlab.model import Frame
from memlab.names import base_name, frame_location, frame_name

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm", ".s", ".S", ".cu", ".rs", ".go")


def with_plain_paths(frames: Sequence[Frame]) -> list[Frame]:
    """Two source files may reach one header as include/a.h and as src/../include/a.h."""
    plain = {file: os.path.normpath(file) for file in {frame.file for frame in frames} if file}
    return [frame._replace(file=plain.get(frame.file, "")) for frame in frames]


def group_functions(frames: Sequence[Frame], *, knows_inlining: bool) -> list[int]:
    """For each frame, the index of the frame that stands for its function."""
    groups = group_frames(frames)
    merged = _included_parts(frames, groups, knows_inlining)
    groups = [merged.get(group, group) for group in groups]
    merged = _inlined_copies(frames, groups)
    return [merged.get(group, group) for group in groups]


def _included_parts(frames: Sequence[Frame], groups: Sequence[int], knows_inlining: bool) -> dict[int, int]:
    """A function may have lines in included files. Namesakes in two compiled files are static functions."""
    by_symbol: dict[tuple[str, str], dict[int, None]] = defaultdict(dict)
    for frame, group in zip(frames, groups, strict=True):
        if frame.function and (not frame.inlined if knows_inlining else "(" in frame.function):
            by_symbol[frame.function, frame.object][group] = None
    merged: dict[int, int] = {}
    for parts in by_symbol.values():
        compiled = [part for part in parts if frames[part].file.endswith(_COMPILED)]
        if len(parts) > 1 and len(compiled) <= 1:
            home = compiled[0] if compiled else max(parts, key=lambda part: bool(frames[part].file))
            merged |= dict.fromkeys(parts, home)
    return merged


def _inlined_copies(frames: Sequence[Frame], groups: Sequence[int]) -> dict[int, int]:
    """An inlined C++ function has only its last name. A source line that both have shows whose it is."""
    inlined_lines = {(frame.file, frame.line) for frame in frames if frame.inlined and frame.line}
    called: dict[tuple[str, str, int], set[int]] = defaultdict(set)
    for frame, group in zip(frames, groups, strict=True):
        if not frame.inlined and (frame.file, frame.line) in inlined_lines:
            called[base_name(frame.function), frame.file, frame.line].add(group)
    owners: dict[int, set[int]] = defaultdict(set)
    for frame, group in zip(frames, groups, strict=True):
        if frame.inlined:
            owners[group] |= called.get((frame.function, frame.file, frame.line), {group})
    return {group: next(iter(found)) for group, found in owners.items() if len(found) == 1}


def distinct_names(frames: Mapping[int, Frame]) -> dict[int, str]:
    """gprof2dot knows a function by its name alone, so a name that several have gets its file."""
    plain = {function: frame_name(frame, full=True) for function, frame in frames.items()}
    names = dict(plain)
    places: list[Callable[[Frame], str]] = [
        lambda frame: frame_location(frame, line=False),
        lambda frame: frame.file or frame.object,
    ]
    for place in places:
        uses = Counter(names.values())
        names = {
            function: name if uses[name] == 1 else f"{plain[function]} [{place(frames[function])}]"
            for function, name in names.items()
        }
    return names
