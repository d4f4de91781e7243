# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds and reads the source files that a profile names."""

import os
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from memlab.model import Profile

_LARGEST_FILE = 32 << 20
# Reports get passed around, so a profile from elsewhere must not pull just any local file into one.
_SUFFIXES = frozenset(
    f".{suffix}"
    for language in (
        "c h cc cp cpp cxx c++ hh hpp hxx h++ inc inl ipp tcc tpp cppm ixx def",
        "m mm cu cuh l ll y yy s asm pyx rs zig go d swift adb ads pas f for f90 f95 f03 f08",
    )
    for suffix in language.split()
)


class Source(NamedTuple):
    lines: list[bytes]
    is_newer: bool  # than the run, so its lines may have moved

    def line(self, number: int) -> str:
        return self.lines[number - 1].decode("utf-8-sig", "replace") if 0 < number <= len(self.lines) else ""


def read_source(profile: Profile, path: str, folders: Sequence[str] = ()) -> Source | None:
    """Looks in `folders` first, then where the debug information points."""
    if PurePosixPath(path).suffix.lower() not in _SUFFIXES:
        return None
    for candidate in filter(os.path.isfile, _candidates(profile, path, folders)):
        try:
            status = os.stat(candidate)
            if status.st_size <= _LARGEST_FILE:
                with open(candidate, "rb") as file:
                    lines = file.read().splitlines()  # unlike str's, this keeps a form feed in its line
                return Source(lines, 0 < profile.process.started_ms < int(status.st_mtime * 1000))
        except OSError:
            continue
    return None


def _candidates(profile: Profile, path: str, folders: Sequence[str]) -> Iterator[str]:
    parts = PurePosixPath(path.lstrip("/")).parts
    for first in range(len(parts)):
        yield from (os.path.join(folder, *parts[first:]) for folder in folders)
    yield os.path.join(profile.process.directory, path)
    yield os.path.join(os.path.dirname(profile.path), path)
