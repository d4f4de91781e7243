# SPDX-License-Identifier: GPL-2.0-or-later
"""NAME.live, in which the native recorder keeps its counters. It is what SIGKILL leaves."""

import contextlib
import glob
import os
import re
import subprocess
from collections.abc import Sequence

from memlab import installation
from memlab.errors import MemlabError
from memlab.readers.heads import read_head
from memlab.readers.source import read_pieces

SUFFIX = ".live"
_SEARCHED = re.compile(r'"leak_checked"\s*:\s*true')
_MAGIC = b"memlab tables "


def is_live_file(path: str) -> bool:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(len(_MAGIC)) == _MAGIC
    return False


def recovered_text(path: str) -> str:
    """An unfinished profile. The names come from the program's files as they are now."""
    folder = installation.current.valgrind_lib or os.environ.get("VALGRIND_LIB", "")
    inspector = os.path.join(folder, "memlab-inspector")
    if not folder or not os.access(inspector, os.X_OK):
        raise MemlabError("it was left by the native recorder, which this memlab was built without")
    done = subprocess.run([inspector, "recover", path], capture_output=True, check=False)
    remarks = done.stderr.decode(errors="backslashreplace").splitlines()
    if done.returncode != 0:
        raise MemlabError(remarks[-1] if remarks else "the file is damaged")
    return done.stdout.decode(errors="backslashreplace")


def with_live_files(paths: Sequence[str]) -> list[str]:
    """The name of a process that never finished stands for all that it left: its counters and its holders."""
    found = []
    for path in paths:
        name = path.removesuffix(SUFFIX)
        head = read_head(name) if is_live_file(name + SUFFIX) and os.path.isfile(name) else None
        if not is_live_file(name + SUFFIX) or (os.path.lexists(name) and not head):
            found.append(path)
        elif head and head.ending.is_final:
            found.append(name)
        else:
            found += [*_last_checkpoint(name), *([name] if head else []), name + SUFFIX]
    return list(dict.fromkeys(found)) if found != list(paths) else found


def _last_checkpoint(name: str) -> list[str]:
    """The last that has holders. A process that is close to its limit of memory writes some without."""
    numbered = [
        path for path in glob.glob(f"{glob.escape(name)}.*") if re.fullmatch(r"\.\d{4,}", path[len(name) :])
    ]
    for path in sorted(numbered, key=lambda path: (os.path.getmtime(path), path), reverse=True):
        # A forked child's profile may have such a name too.
        head = read_head(path)
        if head and head.ending.kind == "checkpoint" and _SEARCHED.search(next(read_pieces(path))):
            return [path]
    return []
