# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the source files that a profile names, and cuts excerpts from them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from memlab.model import Profile
from memlab.names import printable
from memlab.page.payload import Json

_LINES_BEFORE, _LINES_AFTER = 3, 2
_LONGEST_LINE = 240
_LARGEST_FILE = 32 << 20
# A page gets passed around, so a profile from elsewhere must not pull just any local file into it.
_SUFFIXES = frozenset(
    f".{suffix}"
    for language in (
        "c h cc cp cpp cxx c++ hh hpp hxx h++ inc inl ipp tcc tpp cppm ixx def",
        "m mm cu cuh l ll y yy s asm pyx rs zig go d swift adb ads pas f for f90 f95 f03 f08",
    )
    for suffix in language.split()
)


class Sources:
    """Looks in `folders` first, then where the debug information points."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders

    def excerpts(self, profile: Profile, path: str, numbers: Iterable[int]) -> Json | None:
        """The lines around these line numbers, and whether the file changed after the run began."""
        if PurePosixPath(path).suffix.lower() not in _SUFFIXES:
            return None
        for candidate in filter(os.path.isfile, self._candidates(profile, path)):
            try:
                status = os.stat(candidate)
                if status.st_size > _LARGEST_FILE:
                    continue
                with open(candidate, "rb") as file:
                    lines = file.read().splitlines()  # unlike str's, this keeps a form feed in its line
            except OSError:
                continue
            wanted = {
                near
                for number in numbers
                for near in range(max(number - _LINES_BEFORE, 1), min(number + _LINES_AFTER, len(lines)) + 1)
            }
            return {
                "lines": {number: _shown(lines[number - 1]) for number in wanted},
                "newer": 0 < profile.process.started_ms < status.st_mtime * 1000 - 1000,
            }
        return None

    def _candidates(self, profile: Profile, path: str) -> Iterator[str]:
        parts = PurePosixPath(path.lstrip("/")).parts
        for first in range(len(parts)):
            yield from (os.path.join(folder, *parts[first:]) for folder in self._folders)
        yield os.path.join(profile.process.directory, path)
        yield os.path.join(os.path.dirname(profile.path), path)


def _shown(line: bytes) -> str:
    text = line.decode("utf-8-sig", "replace").expandtabs(4)
    return printable(text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…")
