# SPDX-License-Identifier: GPL-2.0-or-later
"""The page's rows: the stacks that a view keeps, then those that only the base profile has."""

from collections import defaultdict
from itertools import accumulate, chain

from memlab.analysis.diff import Matcher, matcher_of
from memlab.analysis.view import View
from memlab.metrics import Metric
from memlab.model import Stack
from memlab.page.payload import Json, Payload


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
        # A change names its stack by the very object that the view holds.
        new_row = {id(self.view.stacks[row]): index for row, index in self.of_heap_row.items()}
        base_row = {id(base.stacks[row]): row for row in base.rows}
        for metric in self._shared_metrics(base):
            before: dict[int, int] = defaultdict(int)
            after: dict[int, int] = defaultdict(int)
            for change in matcher.stacks(base.samples(metric), self.view.samples(metric)):
                if change.frames is self.view.frames:
                    row = new_row[id(change.indexes)]
                else:
                    row = self._gone_row(base, base_row[id(change.indexes)])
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
