# SPDX-License-Identifier: GPL-2.0-or-later
"""The page's frame table: the profile's frames, then the base's, grouped by function and by line."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from memlab.analysis.attribution import CUT, OWN_BINARY, RUNTIME
from memlab.analysis.diff import same_lines
from memlab.analysis.grouping import group_frames
from memlab.analysis.view import View
from memlab.names import frame_name, printable
from memlab.page.labels import holder_name
from memlab.page.payload import Json
from memlab.page.rows import Rows
from memlab.page.sources import Sources


def _functions(rows: Rows) -> list[Hashable]:
    view, base = rows.view, rows.base
    if not base or not rows.matcher:
        return list(group_frames(view.frames))
    old, new = rows.matcher.functions
    calls = rows.matcher.matching[1] + rows.matcher.matching[0]
    # Without a symbol, each call stands for a function.
    return [
        (function, None if frame.function else call)
        for frame, function, call in zip(view.frames + base.frames, new + old, calls, strict=True)
    ]


def _source_lines(rows: Rows) -> list[int]:
    """For each frame, the first of its line. The base's calls join the lines that they have moved to."""
    view, base = rows.view, rows.base
    lines = group_frames(view.frames, by_line=True)
    if not base or not rows.matcher:
        return lines
    moved = same_lines(base.frames, view.frames, rows.matcher.matching)
    gone = group_frames(base.frames, by_line=True)
    return lines + [
        len(lines) + own if to is None else lines[to] for to, own in zip(moved, gone, strict=True)
    ]


def frame_table(rows: Rows, sites: Iterable[int], sources: Sources | None) -> Json:
    """`sites` are the frames that get a source excerpt."""
    view, base, groups = rows.view, rows.base, _functions(rows)
    frames, ranks = view.frames, view.attribution.ranks
    if base:
        frames, ranks = frames + base.frames, ranks + base.attribution.ranks

    of_holders = "retained" in view.heap.columns
    if of_holders:
        ranks = [OWN_BINARY] * len(frames)

    functions: dict[Hashable, int] = {}
    names, full_names = [], []
    for frame, group in zip(frames, groups, strict=True):
        if group not in functions:
            functions[group] = len(functions)
            name = holder_name(frame_name(frame, full=True)) if of_holders else frame_name(frame)
            names.append(printable(name))
            full_names.append("" if frame.function == name else printable(frame.function))

    # The base's lines refer to an older source, so its paths stay apart and get no excerpts.
    paths: dict[tuple[str, bool], int] = {}
    files = [
        paths.setdefault((frame.file or frame.object, index >= len(view.frames)), len(paths))
        for index, frame in enumerate(frames)
    ]
    return {
        "names": names,
        "fullNames": full_names,
        "paths": [printable(path) for path, _ in paths],
        "functions": [functions[group] for group in groups],
        "sourceLines": _source_lines(rows),
        "cut": view.frames.index(CUT),
        "files": files,
        "lines": [frame.line if frame.file else 0 for frame in frames],
        "inlined": [int(frame.inlined) for frame in frames],
        "own": [int(rank <= OWN_BINARY) for rank in ranks],
        "outsideRuntime": [
            int(rank < RUNTIME or frame == CUT) for frame, rank in zip(frames, ranks, strict=True)
        ],
        "sources": _excerpts(view, sites, files, sources) if sources else {},
    }


def _excerpts(view: View, sites: Iterable[int], files: list[int], sources: Sources) -> dict[int, Json]:
    wanted = defaultdict(set)
    for site in set(sites):
        if site < len(view.frames) and (frame := view.frames[site]).line:
            wanted[files[site], frame.file].add(frame.line)
    return {
        number: found
        for (number, path), lines in wanted.items()
        if (found := sources.excerpts(view.profile, path, lines))
    }
