# SPDX-License-Identifier: GPL-2.0-or-later
"""The page's rows: the stacks that a view keeps, then those that only the base profile has."""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import accumulate, chain

from memlab.analysis.diff import Matcher, matcher_of
from memlab.analysis.view import Samples, View
from memlab.metrics import Metric
from memlab.model import Stack
from memlab.page.payload import Json, Payload


def _stacks_to_pair(view: View) -> dict[int, Stack]:
    """By row, the stack from its site outwards, then the frames inside the site, which a search can see."""
    stacks: dict[int, Stack] = {}
    for row in view.rows:
        whole, outer = view.whole_stack(row), view.stacks[row]
        stacks[row] = [*outer, *whole[: len(whole) - len(outer)]]
    return stacks


def _samples(view: View, metric: Metric, stacks: dict[int, Stack]) -> Samples:
    samples = view.samples(metric)
    return replace(samples, stacks=list(map(stacks.__getitem__, samples.rows)))


class Rows:
    def __init__(self, view: View, base: View | None) -> None:
        self.view = view
        self.of_heap_row = {row: index for index, row in enumerate(view.rows)}
        self.stacks: list[Stack] = []
        self.site_depths: list[int] = []
        self.allocators: list[str] = []
        for row in view.rows:
            self._add(view, row, 0)
        # For each metric of both profiles, the value of each row before and after.
        self.changes: dict[str, tuple[dict[int, int], dict[int, int]]] = {}
        self.of_gone_row: dict[int, int] = {}
        self.base = base if base and base.heap.observed and view.heap.observed else None
        self.matcher = matcher_of(self.base, view) if self.base else None
        if self.base and self.matcher:
            self._compare(self.base, self.matcher)

    @property
    def sites(self) -> list[int]:
        return [stack[depth] for stack, depth in zip(self.stacks, self.site_depths, strict=True)]

    def _add(self, view: View, row: int, first_frame: int) -> None:
        stack = view.whole_stack(row)
        self.site_depths.append(len(stack) - len(view.stacks[row]))
        self.stacks.append([first_frame + frame for frame in stack] if first_frame else stack)
        self.allocators.append(view.heap.allocators[row])

    def _compare(self, base: View, matcher: Matcher) -> None:
        old, new = _stacks_to_pair(base), _stacks_to_pair(self.view)
        old_calls, new_calls = matcher.matching
        # A change names its stack by the very object that it was given.
        row_of = {id(stack): row for side in (old, new) for row, stack in side.items()}
        for metric in self._shared_metrics(base):
            before: dict[int, int] = defaultdict(int)
            after: dict[int, int] = defaultdict(int)
            # Another build may inline a library differently. So stacks that differ only inside their
            # site are paired too if they have no better partner, the largest with the largest.
            added: dict[tuple[int, ...], deque[int]] = defaultdict(deque)
            changes = matcher.stacks(_samples(base, metric, old), _samples(self.view, metric, new))
            for change in sorted(changes, key=lambda each: each.frames is not self.view.frames):
                heap_row = row_of[id(change.indexes)]
                if change.frames is self.view.frames:
                    row = self.of_heap_row[heap_row]
                    if not change.old:
                        added[tuple(new_calls[frame] for frame in self.view.stacks[heap_row])].append(row)
                else:
                    partners = added.get(tuple(old_calls[frame] for frame in base.stacks[heap_row]))
                    row = partners.popleft() if partners else self._gone_row(base, heap_row)
                before[row] += change.old
                after[row] += change.new
            self.changes[metric.name] = before, after

    def _shared_metrics(self, base: View) -> list[Metric]:
        return [metric for metric in self.view.heap.metrics if metric.name in base.heap.columns]

    def _gone_row(self, base: View, row: int) -> int:
        if row not in self.of_gone_row:
            self.of_gone_row[row] = len(self.stacks)
            self._add(base, row, len(self.view.frames))
        return self.of_gone_row[row]

    def pack(self, payload: Payload) -> Json:
        view, count = self.view, len(self.stacks)
        columns = {name: view.values(name) for name in view.heap.columns}
        gone = [0] * len(self.of_gone_row)
        allocators = {name: index for index, name in enumerate(dict.fromkeys(self.allocators))}
        return {
            "starts": payload.indexes(accumulate(map(len, self.stacks), initial=0)),
            "frames": payload.indexes(chain.from_iterable(self.stacks)),
            "siteDepths": payload.indexes(self.site_depths),
            "allocators": payload.indexes(map(allocators.__getitem__, self.allocators)),
            "allocatorNames": list(allocators),
            # A column of zeros is sent as null.
            "values": {
                name: payload.numbers(values + gone) if any(values) else None
                for name, values in columns.items()
            },
            "changes": {
                name: [payload.numbers(side.get(row, 0) for row in range(count)) for side in sides]
                for name, sides in self.changes.items()
            },
        }
