# SPDX-License-Identifier: GPL-2.0-or-later
"""Who wrote a profile and when, from its first lines alone; and so, which files of a long series to read."""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from memlab.errors import MemlabError
from memlab.model import Ending, Process
from memlab.readers.fields import Record
from memlab.readers.native import read_ending, read_process
from memlab.readers.source import naming, read_pieces

_T = TypeVar("_T")
SERIES_BUDGET = 128 << 20  # bytes of one process's checkpoints
FEWEST_KEPT = 16
_HEAD_PIECES = 4  # more than the longest command line


class Head(NamedTuple):
    process: Process
    ending: Ending


def _object(text: str, key: str) -> Record | None:
    with contextlib.suppress(ValueError, RecursionError):
        if found := re.search(rf'"{key}"\s*:\s*(?=\{{)', text):
            record: Record = json.JSONDecoder().raw_decode(text, found.end())[0]
            return record
    return None


def read_head(path: str) -> Head | None:
    """None for anything but a native profile."""
    text = ""
    with contextlib.suppress(MemlabError), naming(path):
        for piece in islice(read_pieces(path), _HEAD_PIECES):
            text += piece
            if (ending := _object(text, "ending")) and (process := _object(text, "process")):
                return Head(read_process(process), read_ending(ending))
    return None


def thin_series(paths: Sequence[str]) -> list[str]:
    """Evenly spaced checkpoints of a series that is too large to hold, with its first and last."""
    sizes = {path: os.path.getsize(path) for path in paths if os.path.isfile(path)}
    if len(sizes) <= FEWEST_KEPT or sum(sizes.values()) <= SERIES_BUDGET:
        return list(paths)
    by_process = defaultdict(list)
    for path in sizes:
        if (head := read_head(path)) and head.ending.kind == "checkpoint" and head.ending.number:
            by_process[head.process.id].append((head.ending.number, path))
    skipped: set[str] = set()
    for numbered in by_process.values():
        series = [path for _, path in sorted(numbered)]
        most = max(FEWEST_KEPT, SERIES_BUDGET * len(series) // sum(map(sizes.__getitem__, series)))
        skipped |= set(series) - set(spread(series, most))
    return [path for path in paths if path not in skipped]


def spread(items: Sequence[_T], most: int) -> list[_T]:
    """Evenly, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(index * (len(items) - 1) / (most - 1))] for index in range(most)]
