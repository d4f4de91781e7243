# SPDX-License-Identifier: GPL-2.0-or-later
"""The shape of one size over time: steady growth, apart from start-up, caches that fill and sawteeth."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean, linear_regression, median
from typing import NamedTuple

STEADY, LEVELLED, FLUCTUATING, FLAT = "steady", "levelled", "fluctuating", "flat"
FEWEST_POINTS = 4

START_UP = 0.25  # the share of a series that is not held against it
_SMALLEST_CHANGE = 4096  # bytes
_NOISE = 0.02  # of the size: what a few points in a row can gain by chance
_RISES_BEYOND_CHANCE = 8
_SLOWEST_PACE = 0.5  # of the earlier pace; anything slower is levelling off
_LARGEST_LEAP = 0.75  # of the growth: more is one step, not a trend
_LONGEST_REST = 0.125  # of the series, at its end
_IDLE = 0.02  # of a series' instructions: in fewer, the program had no chance to grow
_NOTABLE_FALL = 0.1  # of the highest size


class Trend(NamedTuple):
    shape: str
    rate: float  # bytes a second, after start-up


class WorkAxis(NamedTuple):
    """Work done, such as requests served, as a clock."""

    points: Sequence[int]  # the checkpoints that have a count
    counts: Sequence[int]
    instructions: Sequence[int]


def trend(
    values: Sequence[int], times_ms: Sequence[int], numbers: Sequence[int] = (), work: Sequence[WorkAxis] = ()
) -> Trend:
    """Classify at least FEWEST_POINTS sizes. `numbers` count the checkpoints, those that were deleted too.

    A program that is driven by hand grows with its checkpoints, and a server with its work, rather than with
    time. So any of these will do.
    """
    if max(values) - min(values) < _SMALLEST_CHANGE:
        return Trend(FLAT, 0)
    start = int(len(values) * START_UP)
    times, later = times_ms[start:], values[start:]
    rate = 1000 * linear_regression(times, later).slope if times[0] < times[-1] else 0
    axes = (numbers or range(len(values)), times_ms)
    if rate > 0 and any(_is_steady(axis, values) for axis in axes if axis[0] < axis[-1]):
        return Trend(STEADY, rate)
    grown = values[-1] - values[0]
    if grown > 0 and any(_grows_with(axis, [values[at] for at in axis.points]) for axis in work):
        # The work may all have been done early, and a line through the rest would then be level.
        return Trend(STEADY, max(rate, 1000 * grown / max(1, times_ms[-1] - times_ms[0])))
    if 2 * _deepest_fall(values) >= grown:
        return Trend(FLUCTUATING if _deepest_fall(values) > _NOTABLE_FALL * max(values) else FLAT, rate)
    fall = _deepest_fall(later)
    is_sawtooth = fall > _NOTABLE_FALL * max(values) and 2 * fall >= later[-1] - later[0]
    return Trend(FLUCTUATING if is_sawtooth else LEVELLED, rate)


def _grows_with(axis: WorkAxis, values: Sequence[int]) -> bool:
    """Start-up may be most of a program's work, so being straight against work is not enough."""
    floor = _floor(values)
    gains = sorted((after - before for before, after in pairwise(floor)), reverse=True)
    if gains[0] > _LARGEST_LEAP * sum(gains) or 10 * gains[FEWEST_POINTS - 2] < gains[0]:
        return False
    if not _is_steady(axis.counts, values):
        return False
    _, counts, instructions = axis
    late = len(values) - 1 - len(values) // 3
    if instructions[-1] - instructions[late] < _IDLE * (instructions[-1] - instructions[0]):
        return True
    begin = counts[0] + (counts[-1] - counts[0]) * START_UP
    pace = (floor[-1] - _interpolate(counts, floor, begin)) / (counts[-1] - begin)
    return floor[-1] - floor[late] > _SLOWEST_PACE * pace * (counts[-1] - counts[late])


def _floor(values: Sequence[int]) -> list[int]:
    """At each point, the bytes that were never given back afterwards."""
    floor: list[int] = list(accumulate(reversed(values), lambda least, value: min(least, value)))
    return floor[::-1]


def _deepest_fall(values: Sequence[int]) -> int:
    return max(value - least for value, least in zip(values, _floor(values), strict=True))


def _is_steady(axis: Sequence[int], values: Sequence[int]) -> bool:
    floor = _floor(values)
    rises = [index for index in range(1, len(floor)) if floor[index] > floor[index - 1]]
    if len(rises) < FEWEST_POINTS - 1 or _has_stopped(axis, rises):
        return False

    # From corner to corner, an array that doubles is a straight line.
    corners = [rises[0] - 1, *rises]
    xs, ys = [axis[index] for index in corners], [floor[index] for index in corners]
    begin = xs[0] + (xs[-1] - xs[0]) * START_UP
    marks = [_interpolate(xs, ys, begin + (xs[-1] - begin) * third / 3) for third in range(4)]
    gains = [after - before for before, after in pairwise(marks)]
    fall = _deepest_fall(values[bisect_left(axis, begin) :])
    if gains[2] + fall / 2 < _SLOWEST_PACE * max(gains[:2]) or min(gains[1:]) <= 0:
        return False

    # The last third may be the rising edge of a tooth, so the other two must outweigh every fall.
    if gains[0] + gains[1] < fall or sum(gains) < _SMALLEST_CHANGE / 2:
        return False
    if _is_one_leap(axis, floor, [index for index in rises if axis[index] >= begin]):
        return False
    if fall and not _rises_through_noise(values[bisect_left(axis, begin) :], fall):
        return False
    if max(values[: corners[0] + 1]) - floor[0] > (floor[-1] - floor[0]) / 2:
        return False  # it has been about this high before, and came down
    return sum(gains) >= _NOISE * values[-1] or (not fall and len(rises) >= _RISES_BEYOND_CHANCE)


def _rises_through_noise(values: Sequence[int], fall: int) -> bool:
    """The floor of any noise rises towards its end, so means have to agree with it."""
    third = max(1, len(values) // 3)
    first, middle, last = (
        fmean(part) for part in (values[:third], values[third:-third] or values, values[-third:])
    )
    return last - middle >= _SLOWEST_PACE * max(middle - first, fall)


def _is_one_leap(axis: Sequence[int], floor: list[int], rises: list[int]) -> bool:
    """A rise over a gap in the series may have been many small ones."""
    usual = median(after - before for before, after in pairwise(axis))
    gains = {index: floor[index] - floor[index - 1] for index in rises}
    sudden = [gain for index, gain in gains.items() if axis[index] - axis[index - 1] <= 2 * usual]
    return max(sudden, default=0) > _LARGEST_LEAP * sum(gains.values())


def _has_stopped(axis: Sequence[int], rises: list[int]) -> bool:
    rest = axis[-1] - axis[rises[-1]]
    usual = max(axis[after] - axis[before] for before, after in pairwise(rises[-4:]))
    return rest >= max(2 * usual, _LONGEST_REST * (axis[-1] - axis[0]))


def _interpolate(xs: Sequence[int], ys: Sequence[int], x: float) -> float:
    right = min(bisect_left(xs, x), len(xs) - 1)
    if right == 0 or xs[right] == xs[right - 1]:
        return ys[right]
    return ys[right - 1] + (ys[right] - ys[right - 1]) * (x - xs[right - 1]) / (xs[right] - xs[right - 1])
