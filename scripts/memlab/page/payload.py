# SPDX-License-Identifier: GPL-2.0-or-later
"""The page's data as one compressed string, which js/profile.js unpacks.

Inflated, it is the length of a JSON text in 8 bytes, that text, then the columns that it refers to. The
browser uses a column in place, without parsing, which is what keeps a large page quick to open.
"""

import base64
import json
import sys
import zlib
from array import array
from collections.abc import Iterable

Json = dict[str, object]
ColumnReference = tuple[str, int, int]  # type, offset in bytes, length in items
_ALIGNMENT = 8
_QUICK_COMPRESSION = 3


class Payload:
    def __init__(self) -> None:
        self._columns = bytearray()

    def indexes(self, values: Iterable[int]) -> ColumnReference:
        return self._add(array("I", values))

    def numbers(self, values: Iterable[float]) -> ColumnReference:
        return self._add(array("d", values))

    def _add(self, column: "array[int] | array[float]") -> ColumnReference:
        if sys.byteorder == "big":
            column.byteswap()
        offset = len(self._columns)
        self._columns += column.tobytes()
        self._columns += bytes(-len(self._columns) % _ALIGNMENT)
        return column.typecode, offset, len(column)

    def pack(self, data: Json) -> str:
        """Base64 holds no character that means anything in HTML."""
        text = json.dumps(data, separators=(",", ":")).encode()
        text += b" " * (-len(text) % _ALIGNMENT)
        whole = b"".join((len(text).to_bytes(_ALIGNMENT, "little"), text, self._columns))
        return base64.b64encode(zlib.compress(whole, _QUICK_COMPRESSION)).decode()
