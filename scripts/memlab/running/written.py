# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the profiles that one run wrote, among those of earlier runs and of runs beside it."""

import contextlib
import glob
import os
import re
from collections.abc import Iterator, Sequence

from memlab.model import Process
from memlab.readers.heads import read_head

OPTION = "--memlab-out-file="
_PLACEHOLDER = re.compile(r"(%[pn%]|%q\{[^}]*\})")

Snapshot = dict[str, tuple[int, int]]  # inode and time of change, by path


def _preset_options() -> Iterator[str]:
    """From the places that Valgrind reads before its command line, in its order."""
    yield from _words(os.path.expanduser("~/.valgrindrc"))
    yield from os.environ.get("VALGRIND_OPTS", "").split()
    yield from _words(".valgrindrc")


def _words(path: str) -> list[str]:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read()).split()
    return []


def effective_options(options: Sequence[str]) -> list[str]:
    return [option.replace("--memlab:", "--", 1) for option in (*_preset_options(), *options)]


def output_template(options: Sequence[str]) -> str:
    given = effective_options(options)
    return next((each[len(OPTION) :] for each in reversed(given) if each.startswith(OPTION)), "memlab.out.%p")


def _glob_piece(piece: str) -> str:
    if piece in ("%p", "%n"):
        return "[0-9]*"
    return "*" if piece.startswith("%q{") else glob.escape("%" if piece == "%%" else piece)


def snapshot(template: str) -> Snapshot:
    """The regular files that the template could name, checkpoints included."""
    pattern = "".join(map(_glob_piece, _PLACEHOLDER.split(template)))
    found = {}
    for path in glob.glob(pattern) + glob.glob(pattern + ".[0-9][0-9][0-9][0-9]*"):
        with contextlib.suppress(OSError):
            if os.path.isfile(path):
                status = os.stat(path)
                found[path] = (status.st_ino, status.st_mtime_ns)
    return found


def written_by(pid: int, template: str, before: Snapshot) -> list[str]:
    """The new profiles of process `pid` and of its descendants."""
    new = sorted(path for path, state in snapshot(template).items() if before.get(path) != state)
    writers = {path: head.process for path in new if (head := read_head(path))}
    ours: dict[str, Process] = {}
    while True:
        pids, ids = {pid, *(each.pid for each in ours.values())}, {each.id for each in ours.values()}
        found = {
            path: writer
            for path, writer in writers.items()
            if writer.pid in pids or writer.parent_pid in pids or writer.forked_from in ids
        }
        if len(found) == len(ours):
            return list(found)
        ours = found
