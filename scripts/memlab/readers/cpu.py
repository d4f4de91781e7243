# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of a native profile's `cpu` (docs/format.md)."""

from itertools import chain, compress

from memlab.model import CpuTime, Heap, Stack
from memlab.readers.fields import Record, check_indexes, column, field, number, numbers, records


def read_cpu(top: Record, frame_count: int) -> CpuTime | None:
    if "cpu" not in top:
        return None
    record: Record = field(top, "cpu", {})
    rows = records(record, "stacks")
    stacks: list[Stack] = column(rows, "frames", [])
    check_indexes(list(chain.from_iterable(stacks)), frame_count, "frames")
    heap = Heap(
        name="cpu",
        stacks=stacks,
        allocators=[""] * len(rows),
        columns={"cpu": numbers(rows, "us")},
        truncated=frozenset(compress(range(len(rows)), column(rows, "truncated", False))),
    )
    return CpuTime(heap, *(number(record, key) for key in CpuTime._fields[1:]))
