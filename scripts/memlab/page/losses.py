# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page says under a leaking stack: where its blocks were lost, retained and released."""

from collections.abc import Iterator
from typing import NamedTuple

from memlab.analysis.losses import (
    describe_event,
    describe_loss,
    describe_reference,
    losses_of,
    references_of,
    shown_stack,
)
from memlab.analysis.view import View
from memlab.model import Stack
from memlab.names import printable
from memlab.page.rows import Rows


class Place(NamedTuple):
    text: str
    frames: list[int]  # from the line to look at outwards
    blamed: bool


def _places(view: View, row: int) -> Iterator[Place]:
    def place(text: str, stack: Stack, blamed: bool) -> Place:
        return Place(printable(text), list(shown_stack(view, stack)), blamed)

    blocks = view.heap.columns["definite_blocks"][row]
    for loss in losses_of(view, [row]):
        yield place(describe_loss(loss, blocks), loss.last.stack, True)
        if loss.earlier:
            yield place(describe_event(loss.earlier, is_earlier=True), loss.earlier.stack, False)
    for each in references_of(view, [row]):
        yield place(describe_reference(each), each.stack, each.unbalanced > 0)


def loss_places(rows: Rows) -> dict[int, list[Place]]:
    """By the page's row."""
    view = rows.view
    explained = {each.row for each in view.heap.losses} | {each.row for each in view.heap.references}
    return {
        rows.of_heap_row[row]: list(_places(view, row))
        for row in sorted(explained & rows.of_heap_row.keys() if view.heap.leak_checked else ())
    }
