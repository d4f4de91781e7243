# SPDX-License-Identifier: GPL-2.0-or-later
"""pprof's profile.proto, gzipped, with every symbol resolved so that pprof needs no binaries."""

import gzip
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from memlab.analysis.caveats import caveats
from memlab.analysis.view import View
from memlab.exports import exported_metrics
from memlab.metrics import Metric
from memlab.model import Frame
from memlab.names import frame_name, printable

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{1,16}")
_MAX_INT64 = (1 << 63) - 1

# Field numbers of the message Profile. Those of the small messages are named where they are built.
_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING = 1, 2, 3, 4, 5, 6
_TIME_NANOS, _DURATION_NANOS, _COMMENT, _DEFAULT_SAMPLE_TYPE = 9, 10, 13, 14


@lru_cache(maxsize=1 << 16)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _message(field: int, parts: Iterable[bytes]) -> bytes:
    body = b"".join(parts)
    return _varint(field << 3 | 2) + _varint(len(body)) + body


class _Tables:
    """The strings, mappings, functions and locations that samples refer to."""

    def __init__(self) -> None:
        self.strings = {"": 0}
        self.mappings: dict[str, int] = {}
        self.functions: dict[tuple[str, str], int] = {}
        self.encoded: list[bytes] = []

    def string(self, field: int, text: str) -> bytes:
        return _number(field, self.strings.setdefault(printable(text), len(self.strings)))

    def mapping(self, binary: str) -> int:
        if binary not in self.mappings:
            number = self.mappings[binary] = len(self.mappings) + 1
            # id, filename; has_functions, has_filenames, has_line_numbers and has_inline_frames
            parts = [_number(1, number), self.string(5, binary), *(_number(flag, 1) for flag in range(7, 11))]
            self.encoded.append(_message(_MAPPING, parts))
        return self.mappings[binary]

    def function(self, name: str, file: str) -> int:
        if (name, file) not in self.functions:
            number = self.functions[name, file] = len(self.functions) + 1
            # id, name, system_name, filename
            parts = [_number(1, number), self.string(2, name), self.string(3, name), self.string(4, file)]
            self.encoded.append(_message(_FUNCTION, parts))
        return self.functions[name, file]

    def add_location(self, number: int, frame: Frame) -> None:
        function = self.function(frame_name(frame, full=True), frame.file)
        address = int(frame.address, 16) if _ADDRESS.fullmatch(frame.address) else 0
        # id, mapping_id, address, line {function_id, line}
        line = _message(4, [_number(1, function), _number(2, frame.line)])
        parts = [_number(1, number), _number(2, self.mapping(frame.object)), _number(3, address), line]
        self.encoded.append(_message(_LOCATION, parts))


def export_pprof(view: View, chosen: Metric) -> bytes:
    types = {metric.name: metric for metric in exported_metrics(view, chosen)}
    return encode_pprof(view, types, chosen.name, (view.profile.process.command_line, *caveats(view)))


def encode_pprof(
    view: View, types: Mapping[str, Metric], default_type: str, comments: Iterable[str]
) -> bytes:
    """`types` has the metrics by the names that pprof is to show."""
    tables, profile, metrics = _Tables(), view.profile, types.values()
    fields = [
        _message(_SAMPLE_TYPE, [tables.string(1, name), tables.string(2, metric.unit)])
        for name, metric in types.items()
    ]
    location_ids = [_varint(index + 1) for index in range(len(view.frames))]
    used: set[int] = set()
    for row, *values in zip(view.rows, *(view.values(metric.name) for metric in metrics), strict=True):
        stack = view.stacks[row]
        used.update(stack)
        parts = [_message(1, map(location_ids.__getitem__, stack)), _message(2, map(_varint, values))]
        fields.append(_message(_SAMPLE, parts))
    # pprof takes the first mapping for the program, so the user's own frames go first.
    for index in sorted(used, key=lambda index: (view.attribution.ranks[index], index)):
        tables.add_location(index + 1, view.frames[index])
    fields += [
        *tables.encoded,
        _number(_TIME_NANOS, min(profile.process.started_ms * 1_000_000, _MAX_INT64)),
        _number(_DURATION_NANOS, min(profile.elapsed_ms * 1_000_000, _MAX_INT64)),
        *(tables.string(_COMMENT, text) for text in comments),
        tables.string(_DEFAULT_SAMPLE_TYPE, default_type),
    ]
    fields += [_message(_STRING, [text.encode()]) for text in tables.strings]
    return gzip.compress(b"".join(fields), compresslevel=4, mtime=0)
