# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the profiles that one run wrote, among those of earlier runs and of runs beside it."""

import contextlib
import glob
import math
import os
import re
import time
from collections import defaultdict

from memlab.model import Process
from memlab.readers.heads import read_head

_PLACEHOLDER = re.compile(r"(%[pn%]|%q\{[^}]*\})")
_LAST_GASP_US = 10_000_000  # from a process's profile to its end, with room for a file server's clock

_Snapshot = dict[str, tuple[int, int]]  # inode and time of change, by path
_Life = tuple[int, float]  # from and to, in microseconds


class Watch:
    """Made before the run starts."""

    def __init__(self, template: str) -> None:
        self._template = template
        self._before = _snapshot(template)
        self._since_us = time.time_ns() // 1000
        self._host = os.uname().nodename

    def written_by(self, pid: int) -> list[str]:
        """The new profiles of process `pid` and of its descendants."""
        writers: dict[str, Process] = {}
        ends: dict[str, float] = defaultdict(lambda: math.inf)
        for path, state in _snapshot(self._template).items():
            head = read_head(path) if self._before.get(path) != state else None
            if head and head.process.host in ("", self._host, os.uname().nodename):
                writers[path] = head.process
                if head.ending.kind != "checkpoint":
                    ends[head.process.id] = state[1] // 1000 + _LAST_GASP_US

        # Only pids link a program to the one that started it, and a pid is a process's only while it lives.
        lives: dict[int, list[_Life]] = defaultdict(list, {pid: [(self._since_us, math.inf)]})
        ours: set[str] = set()

        def is_ours(writer: Process) -> bool:
            kin = (*lives[writer.pid], *lives[writer.parent_pid])
            return writer.forked_from in ours or any(born <= writer.born_us <= end for born, end in kin)

        while found := [each for each in set(writers.values()) if each.id not in ours and is_ours(each)]:
            for writer in found:
                ours.add(writer.id)
                # A program that came by exec is younger than its pid, and may be younger than its children.
                born = writer.born_us if writer.forked_from else self._since_us
                lives[writer.pid].append((born, ends[writer.id]))
        return sorted(path for path, writer in writers.items() if writer.id in ours)


def _glob_piece(piece: str) -> str:
    if piece in ("%p", "%n"):
        return "[0-9]*"
    return "*" if piece.startswith("%q{") else glob.escape("%" if piece == "%%" else piece)


def _snapshot(template: str) -> _Snapshot:
    """The regular files that the template could name, checkpoints included."""
    pattern = "".join(map(_glob_piece, _PLACEHOLDER.split(template)))
    found = {}
    for path in glob.glob(pattern) + glob.glob(pattern + ".[0-9]*"):
        with contextlib.suppress(OSError):
            if os.path.isfile(path):
                status = os.stat(path)
                found[path] = (status.st_ino, status.st_mtime_ns)
    return found
