# SPDX-License-Identifier: GPL-2.0-or-later
"""Steady growth is told from start-up, caches and sawteeth, on seeded series with noise."""

import math
import random

import pytest

from memlab.analysis.trends import FLAT, FLUCTUATING, LEVELLED, STEADY, trend

MIB = 1 << 20
SERIES = 300


def sawtooth(rng, teeth):
    period, phase = 1 / rng.uniform(*teeth), rng.random()
    return lambda t: (t / period + phase) % 1


def with_draw(make, low, high):
    return lambda rng: (lambda drawn: lambda t: make(t, drawn))(rng.uniform(low, high))


# Each makes a function from the share of the run that has passed to a size of about 1.
GROWERS = {
    "linear": with_draw(lambda t, base: base + t, 0, 1),
    "accelerating": with_draw(lambda t, power: t**power, 1, 3),
    "after start-up": with_draw(lambda t, end: min(t / end, 1) + t, 0.01, 0.15),
    "late": with_draw(lambda t, start: 0.1 + max(0, t - start), 0.2, 0.5),
    "under a sawtooth": lambda rng: (lambda tooth: lambda t: t + 0.15 * tooth(t))(sawtooth(rng, (3, 30))),
}
OTHERS = {
    "constant": with_draw(lambda t, size: size, 0.5, 1),
    "start-up": with_draw(lambda t, end: min(t / end, 1), 0.01, 0.25),
    "bounded cache": with_draw(lambda t, full: min(t / full, 1), 0.25, 0.65),
    "saturating cache": with_draw(lambda t, scale: 1 - math.exp(-t / scale), 0.03, 0.25),
    "late cache": with_draw(lambda t, start: min(max(0, t - start) / 0.25, 1), 0.2, 0.4),
    "one step": with_draw(lambda t, moment: 1 + (t > moment), 0.1, 0.9),
    "sawtooth": lambda rng: sawtooth(rng, (2, 4)),
    "shrinking": with_draw(lambda t, base: base - t, 1, 2),
}


def flagged_share(kind, noise):
    rng = random.Random(1)
    flagged = 0
    for _ in range(SERIES):
        count, size, shape = rng.randint(10, 60), rng.uniform(1, 500) * MIB, kind(rng)
        times = [1000 * (index + rng.uniform(0.9, 1.1)) for index in range(count)]
        values = [size * shape(time / times[-1]) * (1 + rng.uniform(-noise, noise)) for time in times]
        flagged += trend(list(map(round, values)), list(map(round, times))).shape == STEADY
    return flagged / SERIES


@pytest.mark.parametrize("noise, least", [(0, 0.97), (0.01, 0.97), (0.05, 0.9)])
@pytest.mark.parametrize("name", GROWERS)
def test_growers_are_flagged(name, noise, least):
    assert flagged_share(GROWERS[name], noise) >= least


@pytest.mark.parametrize("noise, most", [(0, 0), (0.01, 0.01), (0.05, 0.05)])
@pytest.mark.parametrize("name", OTHERS)
def test_nothing_else_is_flagged(name, noise, most):
    assert flagged_share(OTHERS[name], noise) <= most


def shape_of(*mebibytes, times=None, numbers=()):
    times = times or [1000 * index for index in range(len(mebibytes))]
    return trend([round(each * MIB) for each in mebibytes], times, numbers).shape


@pytest.mark.parametrize(
    "sizes, shape",
    [
        ((1, 2, 3, 4), STEADY),
        ((1, 2, 3, 4, 4), STEADY),
        ((1, 2, 3, 4, 4, 4), LEVELLED),
        ((1, 2, 4, 4, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16), STEADY),
        ((0, 8, 8, 8), LEVELLED),
        ((0, 4, 6, 7, 7.5, 7.7), LEVELLED),
        ((1, 2, 3, 4, 1, 2, 3, 4), FLUCTUATING),
        ((4, 1, 2, 3, 4), FLUCTUATING),
        ((5, 5, 5, 5), FLAT),
        ((500, 500.1, 500.2, 500.3), LEVELLED),
        (tuple(500 + step / 10 for step in range(12)), STEADY),
    ],
)
def test_short_series(sizes, shape):
    assert shape_of(*sizes) == shape


def test_the_rate_leaves_out_start_up():
    sizes = [0, *(100 * MIB + second * MIB for second in range(1, 12))]
    assert trend(sizes, range(0, 12_000, 1000)) == (STEADY, pytest.approx(MIB))


def test_uneven_checkpoints():
    assert shape_of(1, 2, 3, 4, 5, times=[0, 100, 200, 300, 60_000]) == STEADY
    assert shape_of(1, 2, 3, 4, 4, 4, 4, times=[0, 1000, 2000, 3000, 3001, 3002, 3003]) == STEADY
    kept = [1, 97, 98, 99, 100]
    assert shape_of(*kept, times=[1000 * each for each in kept], numbers=kept) == STEADY
    assert shape_of(1, 50, 50, 50, 50, times=[1000 * each for each in kept], numbers=kept) == LEVELLED
