# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the functions that --root names."""

import difflib
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from memlab.errors import MemlabError
from memlab.model import Frame
from memlab.names import base_name, frame_name

# From the strictest reading of a name to the loosest. The first that matches anything decides.
_READINGS: tuple[Callable[[Frame, str], bool], ...] = (
    lambda frame, name: name == frame.function,
    lambda frame, name: name in (frame_name(frame), frame_name(frame).replace("<>", "")),
    lambda frame, name: frame_name(frame).replace("<>", "").endswith(f"::{name}"),
    lambda frame, name: fnmatchcase(frame_name(frame), name) or fnmatchcase(frame.function, name),
)


def find_roots(functions: Mapping[int, Frame], name: str) -> set[int]:
    for matches in _READINGS:
        if roots := {index for index, frame in functions.items() if matches(frame, name)}:
            return roots
    shown = {base_name(frame.function).lower(): frame_name(frame) for frame in functions.values()}
    near = [shown[each] for each in difflib.get_close_matches(base_name(name).lower(), shown, n=5)]
    near += sorted((each for each in shown.values() if name.lower() in each.lower()), key=len)
    listed = ", ".join(f"'{each}'" for each in list(dict.fromkeys(near))[:5])
    raise MemlabError(f"--root: no function '{name}'" + (f"; near matches: {listed}" if near else ""))
