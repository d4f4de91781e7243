# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of what --track=losses adds to a heap (docs/format.md)."""

from memlab.model import Loss, LossEvent, Reference
from memlab.readers import fields
from memlab.readers.fields import Record, field, number, records, text


def _stack(record: Record, frame_count: int) -> tuple[int, ...]:
    stack: list[int] = field(record, "frames", [])
    fields.check_indexes(stack, frame_count, "frames")
    return tuple(stack)


def _row(record: Record, row_count: int) -> int:
    fields.check_indexes([number(record, "stack")], row_count, "stack")
    return number(record, "stack")


def _event(record: Record, frame_count: int) -> LossEvent:
    manner, pointer = text(record, "manner"), text(record, "pointer")
    after, stack = field(record, "after", False), _stack(record, frame_count)
    return LossEvent(manner, pointer, after, stack, number(record, "return_line"))


def read_losses(heap: Record, row_count: int, frame_count: int) -> list[Loss]:
    return [
        Loss(
            _row(record, row_count),
            number(record, "bytes"),
            number(record, "blocks"),
            _event(record, frame_count),
            _event(field(record, "earlier", {}), frame_count) if "earlier" in record else None,
        )
        for record in records(heap, "losses")
    ]


def read_references(heap: Record, row_count: int, frame_count: int) -> list[Reference]:
    return [
        Reference(
            _row(record, row_count),
            text(record, "kind"),
            number(record, "count"),
            number(record, "unbalanced"),
            _stack(record, frame_count),
        )
        for record in records(heap, "references")
    ]
