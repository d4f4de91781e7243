# SPDX-License-Identifier: GPL-2.0-or-later
"""Judges a size over the checkpoints of one process, or of several whose growth is added up."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from memlab.analysis.trends import (
    FEWEST_POINTS,
    FLAT,
    FLUCTUATING,
    LEVELLED,
    STEADY,
    Trend,
    trend,
)
from memlab.analysis.work import Measures


@dataclass
class Track:
    """The checkpoints of one process. All the tracks of a course share a clock."""

    times: list[int]
    numbers: list[int]
    measures: Measures
    born: int = 0
    ended: float = math.inf

    def trend(self, values: Sequence[int]) -> Trend:
        if len(values) < FEWEST_POINTS:
            return Trend(FLAT, 0)
        return trend(values, self.times, self.numbers, self.measures.axes)


class Judged(NamedTuple):
    values: list[int]
    trend: Trend
    work_rate: float  # bytes for each unit of work, if it is steady
    processes: int  # those in which it is steady


class Course:
    """`unit` is the unit of work that every track of enough checkpoints can count, or empty."""

    def __init__(self, tracks: Sequence[Track], unit: str) -> None:
        self.tracks, self.unit = tracks, unit
        self.times = tracks[0].times
        if len(tracks) > 1:
            first, last = min(each.times[0] for each in tracks), max(each.times[-1] for each in tracks)
            steps = max(1, *(len(each.times) - 1 for each in tracks))
            self.times = [first + (last - first) * step // steps for step in range(steps + 1)]
        # Workers that end with the run must not look like a fall, so only a replaced one stops counting.
        latest_start = max(each.times[0] for each in tracks)
        self._ends = [each.ended if each.ended < latest_start else math.inf for each in tracks]

    def judge(self, sizes: Sequence[list[int]]) -> Judged:
        """`sizes` has a list for each track. Each is judged alone, as starting more workers is no growth."""
        trends = [track.trend(values) for track, values in zip(self.tracks, sizes, strict=True)]
        total = sizes[0] if len(sizes) == 1 else self._sum(sizes)
        steady = [index for index, each in enumerate(trends) if each.shape == STEADY]
        if not steady:
            shapes = {each.shape for each in trends}
            shape = next(each for each in (FLUCTUATING, LEVELLED, FLAT) if each in shapes)
            return Judged(total, Trend(shape, sum(each.rate for each in trends)), 0, 0)
        # A worker and its replacement do not grow at the same time.
        rate = max(
            sum(
                trends[index].rate
                for index in steady
                if self.tracks[index].times[0] <= start <= self._ends[index]
            )
            for start in (self.tracks[index].times[0] for index in steady)
        )
        return Judged(total, Trend(STEADY, rate), self._work_rate(sizes, steady), len(steady))

    def _work_rate(self, sizes: Sequence[list[int]], steady: list[int]) -> float:
        if not self.unit:
            return 0
        measures = {index: self.tracks[index].measures for index in steady}
        grown = sum(each.rate(sizes[at], self.unit) * each.amount(self.unit) for at, each in measures.items())
        return grown / sum(each.amount(self.unit) for each in measures.values())

    def _sum(self, sizes: Sequence[list[int]]) -> list[int]:
        totals = [0.0] * len(self.times)
        for positions, values in zip(self._positions, sizes, strict=True):
            if any(values):
                padded = [0, *values, 0]
                for index, left, share in positions:
                    totals[index] += padded[left] + share * (padded[left + 1] - padded[left])
        return [round(each) for each in totals]

    @cached_property
    def _positions(self) -> list[list[tuple[int, int, float]]]:
        """For each track and each of `times` in its life: the point before, and how far on towards the next.

        A track starts with a point at its birth, when it has nothing, and keeps its last size.
        """
        found: list[list[tuple[int, int, float]]] = []
        for track, end in zip(self.tracks, self._ends, strict=True):
            xs = [min(track.born, track.times[0]), *track.times, math.inf]
            lefts = {
                index: bisect_right(xs, time) - 1
                for index, time in enumerate(self.times)
                if xs[0] <= time <= end
            }
            found.append(
                [
                    (index, left, (self.times[index] - xs[left]) / (xs[left + 1] - xs[left]))
                    for index, left in lefts.items()
                ]
            )
        return found
