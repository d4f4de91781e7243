# SPDX-License-Identifier: GPL-2.0-or-later
"""Open a profile of any supported format."""

import re
from itertools import chain

from memlab.errors import MemlabError
from memlab.model import Profile
from memlab.readers import heaptrack
from memlab.readers.events import is_event_log, read_events
from memlab.readers.massif import read_massif
from memlab.readers.native import read_native
from memlab.readers.source import naming, read_pieces, whole_text

_NATIVE = re.compile(r'"format"\s*:\s*"memlab"')
_NATIVE_START = '{"format":"memlab"'
_MASSIF = re.compile(r"(\s*#.*\n)*\s*(desc|cmd):")
_FOREIGN = (
    (re.compile(r"^(# callgrind format|events:)", re.M), "a callgrind file; `memlab graph` draws those"),
    (re.compile(r"^(==|--)\d+(==|--) ", re.M), "a Valgrind log; give the profile, memlab.out.PID"),
    (re.compile(r"\Aheap profile:"), "a gperftools heap profile; pprof reads those"),
    (re.compile(r'"dhatFileVersion"'), "a DHAT profile; Valgrind's dh_view.html reads those"),
    (re.compile(r'"format"\s*:\s*"memlab"'), "a profile with other text before its first '{'; remove that"),
    (re.compile(r'"memlab-events"'), "an event log with other text, or not with one event on each line"),
    (re.compile(r"^time_unit: ", re.M), "a massif file that does not start with its 'desc:' line"),
)


def read_profile(path: str) -> Profile:
    """Read a native profile, an event log or a massif file; "-" is standard input."""
    with naming(path):
        rest = read_pieces(path)
        first = next(rest)
        pieces = chain([first], rest)
        return read_events(pieces, path) if _is_log(first) else _parse(whole_text(pieces, path), path)


def parse_profile(text: str, path: str) -> Profile:
    with naming(path):
        return read_events([text], path) if _is_log(text) else _parse(text, path)


def _is_log(text: str) -> bool:
    return is_event_log(text[:4096]) and not _NATIVE.search(text, 0, 4096)


def _parse(text: str, path: str) -> Profile:
    head = text[:4096].lstrip()
    if heaptrack.is_export(head):
        return read_massif(heaptrack.as_massif(text), path)
    if _MASSIF.match(head):
        return read_massif(text, path)
    # The whole text is searched because a JSON formatter may have sorted the keys.
    if head.startswith("{") and _NATIVE.search(text):
        return read_native(text, path)
    if _NATIVE_START.startswith("".join(head.split())):
        raise MemlabError("the profile is truncated")
    for pattern, description in _FOREIGN:
        if pattern.search(head):
            raise MemlabError(f"this is {description}")
    raise MemlabError("not a memlab profile or a massif file")
