# SPDX-License-Identifier: GPL-2.0-or-later
"""A holder's label as a name and a place, which the page draws as it draws a frame."""

import re

from memlab.names import printable
from memlab.page.payload import Json

_PLACE = re.compile(r" \((?:in ([^()]+)|([^()]+:\d+))\)")


def holder_name(text: str) -> str:
    return _PLACE.sub("", text)


def label(text: str) -> Json:
    # Shared memory names several holders, and no one place is its own.
    places = [] if text.startswith("shared by ") else _PLACE.findall(text)
    place = "".join(places[-1]) if places else ""
    return {"name": printable(holder_name(text)), "place": printable(place), "full": printable(text)}
