# SPDX-License-Identifier: GPL-2.0-or-later
"""Open a profile of any supported format."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from memlab.errors import MemlabError
from memlab.model import Profile
from memlab.readers import heaptrack
from memlab.readers.events import is_event_log, read_events
from memlab.readers.massif import read_massif
from memlab.readers.native import read_native
from memlab.readers.recovery import is_live_file, recovered_text
from memlab.readers.source import naming, read_pieces, with_head, within_limit

_NATIVE = re.compile(r'"format"\s*:\s*"memlab"')
_NATIVE_START = '{"format":"memlab"'
_MASSIF = re.compile(r"(\s*#.*\n)*\s*(desc|cmd):")


def read_profile(path: str) -> Profile:
    """Read a native profile, an event log or a massif file; "-" is standard input."""
    with naming(path):
        if is_live_file(path):
            return read_native(recovered_text(path), path)
        return profile_of(read_pieces(path), path)


def parse_profile(text: str, path: str) -> Profile:
    with naming(path):
        return profile_of(iter([text]), path)


def profile_of(pieces: Iterator[str], path: str) -> Profile:
    """Its errors do not name the file. A text that starts like no profile is not read any further."""
    head, pieces = with_head(pieces)
    if is_event_log(head) and not _NATIVE.search(head):
        return read_events(pieces, path)
    if _NATIVE_START.startswith("".join(head.split())):
        raise MemlabError("the profile is truncated")
    if heaptrack.is_export(head):
        with within_limit(pieces, path) as text:
            return read_massif([heaptrack.as_massif("".join(text))], path)
    if _MASSIF.match(head):
        with within_limit(pieces, path) as text:
            return read_massif(text, path)
    if head.startswith("{"):
        with within_limit(pieces, path) as text:
            whole = "".join(text) if _is_native(text) else ""
        if whole:
            return read_native(whole, path)
    raise MemlabError("not a memlab profile, an event log or a massif file")


def _is_native(pieces: Iterable[str]) -> bool:
    """The whole text is searched because a JSON formatter may have sorted the keys."""
    return any(_NATIVE.search(before[-100:] + piece) for before, piece in pairwise(chain([""], pieces)))
