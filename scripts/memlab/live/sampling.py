# SPDX-License-Identifier: GPL-2.0-or-later
"""Profiles of a running program, taken no more often than it can bear, and the growth over them."""

import time
from dataclasses import dataclass, replace

from memlab.analysis.growth import Growth, Moment, growth_over, moment_of
from memlab.analysis.view import View, ViewOptions
from memlab.live.target import Target

_MOST_MOMENTS = 64
_REST_PER_PAUSE = 9  # so the program stands still for at most a tenth of the time


@dataclass
class Sample:
    view: View
    growth: Growth
    leaked: int | None  # at the last search
    allocations_per_second: float | None
    paused_ms: int


class History:
    """Evenly spaced moments over all the time watched, and the newest."""

    def __init__(self) -> None:
        self.moments: list[Moment] = []
        self._stride = 1
        self._count = 0

    def add(self, moment: Moment) -> None:
        if self._count and (self._count - 1) % self._stride:
            previous = self.moments.pop()
            if previous.holders and not moment.holders:
                moment = replace(moment, holders=previous.holders)
        elif len(self.moments) > _MOST_MOMENTS:
            del self.moments[1::2]
            self._stride *= 2
        self.moments.append(moment)
        self._count += 1


class Sampler:
    def __init__(self, target: Target, options: ViewOptions, *, with_holders: bool) -> None:
        self.target, self.options, self.with_holders = target, options, with_holders
        self.history = History()
        self.last: Sample | None = None
        self.rest_s = 0.0  # that the program is owed for the last pause
        self._next_search = 0.0

    def take(self) -> Sample:
        with_search = self.with_holders and time.monotonic() >= self._next_search
        profile, paused_ms = self.target.profile(with_search=with_search)
        if with_search:
            self._next_search = time.monotonic() + _REST_PER_PAUSE * paused_ms / 1000
        else:
            self.rest_s = _REST_PER_PAUSE * paused_ms / 1000
        view = View(profile, self.options)
        if self.last and self.last.view.profile.process.id != view.profile.process.id:  # after exec
            self.history, self.last = History(), None
        self.history.add(moment_of(view))
        leaked = view.total("leaked") if view.heap.leak_checked else self.last.leaked if self.last else None
        self.last = Sample(view, growth_over(self.history.moments), leaked, self._pace(view), paused_ms)
        return self.last

    def _pace(self, view: View) -> float | None:
        if not self.last or (ms := view.profile.elapsed_ms - self.last.view.profile.elapsed_ms) <= 0:
            return None
        return 1000 * (view.total("allocations") - self.last.view.total("allocations")) / ms
