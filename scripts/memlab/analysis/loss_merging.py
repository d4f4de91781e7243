# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways of losing and the references of several processes, as those of one heap."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from memlab.model import Heap, Loss, LossEvent, Reference, Stack

_Key = TypeVar("_Key", bound=Hashable)


class Part(NamedTuple):
    heap: Heap
    rows: Sequence[int]  # where its rows and frames are in the merged profile
    frames: Sequence[int]

    def stack(self, stack: Stack) -> tuple[int, ...]:
        return tuple(self.frames[index] for index in stack)

    def event(self, event: LossEvent) -> LossEvent:
        return event._replace(stack=self.stack(event.stack))


def _sums(entries: Iterable[tuple[_Key, bool, int, int]]) -> Iterator[tuple[_Key, int, int]]:
    """Adds up two figures. Inherited ones count once, and only beyond what a process has as its own."""
    own: dict[_Key, Counter[int]] = {}
    inherited: dict[_Key, Counter[int]] = {}
    for key, is_inherited, *values in entries:
        figures = Counter(dict(enumerate(values)))
        own.setdefault(key, Counter()).update(() if is_inherited else figures)
        inherited[key] = inherited.get(key, Counter()) | (figures if is_inherited else Counter())
    for key, figures in own.items():
        most = figures | inherited[key]
        yield key, most[0], most[1]


def merge_losses(parts: Sequence[Part]) -> list[Loss]:
    sums = _sums(
        (
            (part.rows[loss.row], part.event(loss.last), loss.earlier and part.event(loss.earlier)),
            loss.row in part.heap.inherited,
            loss.bytes,
            loss.blocks,
        )
        for part in parts
        for loss in part.heap.losses
    )
    return [Loss(row, size, blocks, last, earlier) for (row, last, earlier), size, blocks in sums]


def merge_references(parts: Sequence[Part]) -> list[Reference]:
    sums = _sums(
        (
            (part.rows[each.row], each.kind, part.stack(each.stack)),
            each.row in part.heap.inherited,
            each.calls,
            each.unbalanced,
        )
        for part in parts
        for each in part.heap.references
    )
    return [Reference(row, kind, calls, unbalanced, stack) for (row, kind, stack), calls, unbalanced in sums]
