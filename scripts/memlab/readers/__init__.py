# SPDX-License-Identifier: GPL-2.0-or-later
"""Open a profile of any supported format."""

import re

from memlab.errors import MemlabError
from memlab.model import Profile
from memlab.readers.massif import read_massif
from memlab.readers.native import read_native
from memlab.readers.source import read_text

_NATIVE = re.compile(r'"format"\s*:\s*"memlab"')
_NATIVE_START = '{"format":"memlab"'
_MASSIF = re.compile(r"(\s*#.*\n)*\s*(desc|cmd):")
_FOREIGN = (
    (re.compile(r"^(# callgrind format|events:)", re.M), "a callgrind file; `memlab graph` draws those"),
    (re.compile(r"^(==|--)\d+(==|--) ", re.M), "a Valgrind log; give the profile, memlab.out.PID"),
    (re.compile(r"\Aheap profile:"), "a gperftools heap profile; pprof reads those"),
    (re.compile(r'"dhatFileVersion"'), "a DHAT profile; Valgrind's dh_view.html reads those"),
)


def read_profile(path: str) -> Profile:
    """Read a native profile or a massif file; "-" is standard input."""
    return parse_profile(read_text(path), path)


def parse_profile(text: str, path: str) -> Profile:
    head = text[:4096].lstrip()
    try:
        if _MASSIF.match(head):
            return read_massif(text, path)
        # The whole text is searched because a JSON formatter may have sorted the keys.
        if head.startswith("{") and _NATIVE.search(text):
            return read_native(text, path)
    except MemlabError as error:
        raise MemlabError(f"{path}: {error}") from None
    if _NATIVE_START.startswith("".join(head.split())):
        raise MemlabError(f"{path}: the profile is truncated")
    for pattern, description in _FOREIGN:
        if pattern.search(head):
            raise MemlabError(f"{path}: this is {description}")
    raise MemlabError(f"{path}: not a memlab profile or a massif file")
