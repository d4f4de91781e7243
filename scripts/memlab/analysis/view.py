# SPDX-License-Identifier: GPL-2.0-or-later
"""One heap as the user asked to see it: filtered, and charged to the user's own frames."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

from memlab.analysis.attribution import CUT, Attribution
from memlab.analysis.cpu import cpu_profile
from memlab.analysis.estimates import as_measured
from memlab.analysis.holder_labels import renamed_holders, with_renamed_holders
from memlab.analysis.holders import retained_profile
from memlab.metrics import METRICS, Metric
from memlab.model import Frame, Holders, Profile, Stack
from memlab.names import file_name, frame_location, short_name

NO_STACK = Frame("(no stack)")


@dataclass(frozen=True)
class ViewOptions:
    heap: str | None = None
    focus: Sequence[re.Pattern[str]] = ()  # keep stacks with a frame that matches any of these
    ignore: Sequence[re.Pattern[str]] = ()  # drop stacks with a frame that matches any of these
    wrappers: Sequence[re.Pattern[str]] = ()
    all_frames: bool = False  # keep the library frames inside the user's own


@dataclass
class Samples:
    """The stacks that have some of one metric. Tables, trees, diffs and exports are made from these."""

    metric: Metric
    frames: list[Frame]
    stacks: list[Stack]  # none is empty
    values: list[int]
    rows: list[int]  # where each is in the heap

    @property
    def total(self) -> int:
        return sum(self.values)


class View:
    def __init__(self, profile: Profile, options: ViewOptions | None = None) -> None:
        self.profile = profile
        self.options = options or ViewOptions()
        self.heap = profile.heap(self.options.heap)
        self.frames = [*profile.frames, CUT, NO_STACK]
        self.rows = self._kept_rows()

    @cached_property
    def attribution(self) -> Attribution:
        return Attribution(self.frames, self.options.wrappers)

    @cached_property
    def stacks(self) -> list[Stack]:
        """Every row's stack as reports show it: never empty, and starting at the allocation site."""
        return list(map(self.stack_of, range(len(self.heap.stacks))))

    @cached_property
    def sites(self) -> list[int]:
        """The first frame of each of `stacks`, which is cheaper to find."""
        no_stack = len(self.frames) - 1
        if self.options.all_frames:
            return [stack[0] if stack else no_stack for stack in self.heap.stacks]
        depth = self.attribution.site_depth
        return [stack[depth(stack)] if stack else no_stack for stack in self.heap.stacks]

    def stack_of(self, row: int) -> Stack:
        """One of `stacks`, for those who need only a few."""
        stack = self.whole_stack(row)
        return stack if self.options.all_frames else self.attribution.trim(stack)

    def whole_stack(self, row: int) -> Stack:
        """With the frames inside the site. A stack that --depth cut ends with a frame that says so."""
        stack = self.heap.stacks[row] or (len(self.frames) - 1,)
        return (*stack, len(self.frames) - 2) if row in self.heap.truncated else stack

    @cached_property
    def holders(self) -> Holders | None:
        """They cannot be filtered."""
        if self.heap is not self.profile.held_heap or self.is_filtered:
            return None
        return renamed_holders(self.profile, self.options.wrappers)

    def of_heap(self, name: str) -> "View":
        return self if name == self.heap.name else View(self.profile, replace(self.options, heap=name))

    def of_process(self, profile: Profile) -> "View":
        """The same heap in one of the `parts` of a merged profile, or in an `earlier` one."""
        return self if profile is self.profile else View(profile, replace(self.options, heap=self.heap.name))

    def every_heap(self) -> list["View"]:
        """Only this one if the user chose it."""
        return [self] if self.options.heap else [self.of_heap(heap.name) for heap in self.profile.heaps]

    def for_metric(self, metric: Metric) -> "View":
        """The view that has the metric: holder paths, CPU samples, or the first heap that knows it."""
        if metric.name == "cpu" and metric.name not in self.heap.columns:
            return View(cpu_profile(self.profile), replace(self.options, heap=None, all_frames=True))
        if metric.of_holders and metric.name not in self.heap.columns:
            if self.options.heap and self.profile.held_heap and self.heap is not self.profile.held_heap:
                self.profile.require(self.heap, metric)
            renamed = with_renamed_holders(self.profile, self.options.wrappers)
            return View(retained_profile(renamed), replace(self.options, heap=None, all_frames=True))
        knowing = (heap.name for heap in self.profile.heaps if metric.name in heap.columns)
        if self.options.heap or metric.name in self.heap.columns:
            return self
        return self.of_heap(next(knowing, self.heap.name))

    @property
    def is_filtered(self) -> bool:
        return bool(self.options.focus or self.options.ignore)

    @property
    def default_metric(self) -> Metric:
        return METRICS[
            next((name for name in ("cpu", "faults", "peak") if name in self.heap.columns), "live")
        ]

    def values(self, column: str) -> list[int]:
        """A column's value for each of `rows`."""
        values = self.heap.columns[column]
        return list(map(values.__getitem__, self.rows)) if self.is_filtered else values

    def total(self, column: str) -> int:
        return sum(self.values(column))

    def samples(self, metric: Metric) -> Samples:
        self.profile.require(self.heap, metric)
        values = self.values(metric.name)
        rows = list(compress(self.rows, values))
        stacks = list(map(self.stacks.__getitem__, rows))
        return Samples(as_measured(self.heap, metric), self.frames, stacks, list(filter(None, values)), rows)

    def _kept_rows(self) -> Sequence[int]:
        stacks = self.heap.stacks
        rows: Sequence[int] = range(len(stacks))
        if self.options.focus:
            wanted = self._matching_frames(self.options.focus)
            rows = [row for row in rows if not wanted.isdisjoint(stacks[row])]
        if self.options.ignore:
            unwanted = self._matching_frames(self.options.ignore)
            rows = [row for row in rows if unwanted.isdisjoint(stacks[row])]
        return rows

    def _matching_frames(self, patterns: Sequence[re.Pattern[str]]) -> set[int]:
        # Directories are left out: a word in the project's path would match every stack.
        texts = [
            (frame.function, short_name(frame.function), frame_location(frame), file_name(frame.object))
            for frame in self.frames
        ]
        matching = {text for text in set().union(*texts) if any(each.search(text) for each in patterns)}
        return {index for index, each in enumerate(texts) if not matching.isdisjoint(each)}
