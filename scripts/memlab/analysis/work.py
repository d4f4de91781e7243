# SPDX-License-Identifier: GPL-2.0-or-later
"""The work that a program did between its checkpoints, which growth is judged against besides time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import linear_regression
from typing import NamedTuple

from memlab.analysis.trends import FEWEST_POINTS, START_UP, WorkAxis
from memlab.model import Profile
from memlab.units import singular

ALLOCATION, INSTRUCTION = "allocation", "instruction"
_NUMBER = re.compile(r"([0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})")
_WORD = re.compile(r"[^\W\d_]+")


class Work(NamedTuple):
    """What a process had done when a profile was written."""

    allocations: int = 0
    frees: int = 0
    instructions: int = 0
    label: str = ""


def work_of(profile: Profile) -> Work:
    """Whatever the filters are: the work is the whole program's."""
    heaps = [heap for heap in profile.heaps if heap.can_leak and "allocations" in heap.columns]
    allocations = sum(heap.total("allocations") for heap in heaps)
    live = sum(sum(heap.columns.get("live_blocks", ())) for heap in heaps)
    return Work(allocations, allocations - live, profile.instructions, profile.ending.label)


class Measures:
    """The ways to count the work of one series."""

    def __init__(self, series: Sequence[Work]) -> None:
        instructions = [each.instructions for each in series]

        def axis(points: Sequence[int], counts: list[int]) -> WorkAxis | None:
            is_rising = counts and counts[0] < counts[-1] and all(a <= b for a, b in pairwise(counts))
            counts = [count - counts[0] for count in counts]  # a float cannot tell huge ones apart
            return WorkAxis(points, counts, [instructions[at] for at in points]) if is_rising else None

        every = range(len(series))
        unit, points, counts = _label_counts([each.label for each in series])
        found = (
            (unit, axis(points, counts)),
            (ALLOCATION, axis(every, [each.allocations for each in series])),
            (INSTRUCTION, axis(every, instructions)),
        )
        self.units = {unit: each for unit, each in found if each}  # the most telling first
        # A cache whose hits allocate nothing grows in step with the allocations until it is full and they
        # stop. So the judge counts only the blocks that were freed again.
        judges = (found[0][1], axis(every, [each.frees for each in series]), found[2][1])
        self.axes = [each for each in judges if each]

    def amount(self, unit: str) -> int:
        counts = self.units[unit].counts
        return counts[-1] - counts[0]

    def rate(self, values: Sequence[int], unit: str) -> float:
        """Bytes for each unit, after start-up."""
        points, counts, _ = self.units[unit]
        begin = counts[0] + self.amount(unit) * START_UP
        first = next(index for index, count in enumerate(counts) if count >= begin)
        if counts[first] == counts[-1]:
            first -= 1
        return linear_regression(counts[first:], [values[at] for at in points[first:]]).slope


def _label_counts(labels: Sequence[str]) -> tuple[str, list[int], list[int]]:
    """From labels such as "after 500 requests": the unit, the checkpoints that count it, and the counts."""
    by_text: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for at, label in enumerate(labels):
        if label:
            by_text[tuple(_NUMBER.split(label)[::2])].append(at)
    texts = max(by_text, key=lambda each: len(by_text[each]), default=())
    points: list[int] = by_text[texts]
    if len(points) < FEWEST_POINTS or points[-1] + 1 < len(labels) * (1 - START_UP):
        return "", [], []
    numbers = ([int(each.replace(",", "")) for each in _NUMBER.findall(labels[at])] for at in points)
    varying = {slot: list(each) for slot, each in enumerate(zip(*numbers, strict=True)) if len(set(each)) > 1}
    if len(varying) != 1:  # several numbers that change are more likely a time of day
        return "", [], []
    [(slot, counts)] = varying.items()
    return _unit_between(texts[slot], texts[slot + 1]), points, counts


def _unit_between(before: str, after: str) -> str:
    """The unit is "request" in "500 requests", "requests=500" and "request 500 done"."""
    following, preceding = _WORD.findall(after)[:1], _WORD.findall(before)[-1:]
    plurals = [word for word in following if word.endswith("s")]
    return singular((plurals or preceding or following or ["step"])[0].lower())
