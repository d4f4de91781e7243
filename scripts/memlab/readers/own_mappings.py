# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of a native profile's `own_mappings` (docs/format.md)."""

from itertools import chain, compress

from memlab.model import Heap, Stack
from memlab.readers.fields import Record, check_indexes, column, field, numbers, records, texts


def read_own_mappings(top: Record, frame_count: int) -> Heap | None:
    """As a heap whose `peak` and `live` are the bytes in memory."""
    if "own_mappings" not in top:
        return None
    at_peak, now = (
        records(field(field(top, "own_mappings", {}), key, {}), "stacks") for key in ("peak", "now")
    )
    rows = at_peak + now
    stacks: list[Stack] = column(rows, "frames", [])
    check_indexes(list(chain.from_iterable(stacks)), frame_count, "frames")
    return Heap(
        name="own mappings",
        stacks=stacks,
        allocators=texts(rows, "allocator"),
        columns={
            "peak": numbers(at_peak, "resident") + [0] * len(now),
            "live": [0] * len(at_peak) + numbers(now, "resident"),
        },
        truncated=frozenset(compress(range(len(rows)), column(rows, "truncated", False))),
    )
