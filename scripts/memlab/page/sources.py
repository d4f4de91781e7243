# SPDX-License-Identifier: GPL-2.0-or-later
"""The page's excerpts of source."""

from collections.abc import Iterable, Sequence

from memlab.model import Profile
from memlab.names import printable
from memlab.page.payload import Json
from memlab.sources import read_source

_LINES_BEFORE, _LINES_AFTER = 3, 2
_LONGEST_LINE = 240


class Sources:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders

    def excerpts(self, profile: Profile, path: str, numbers: Iterable[int]) -> Json | None:
        """The lines around these line numbers, and whether the file changed after the run began."""
        if not (source := read_source(profile, path, self._folders)):
            return None
        wanted = {
            near
            for number in numbers
            for near in range(
                max(number - _LINES_BEFORE, 1), min(number + _LINES_AFTER, len(source.lines)) + 1
            )
        }
        return {"lines": {number: _shown(source.line(number)) for number in wanted}, "newer": source.is_newer}


def _shown(line: str) -> str:
    text = line.expandtabs(4)
    return printable(text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…")
