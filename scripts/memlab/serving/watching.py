# SPDX-License-Identifier: GPL-2.0-or-later
"""A thread for each process keeps its latest figures, so one that is stopped or slow delays no other."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memlab.errors import MemlabError
from memlab.live import channel
from memlab.live.target import GoneError, Target
from memlab.model import Profile
from memlab.reports.output import warn
from memlab.serving.digest import Digest, digest
from memlab.serving.public import public

MOST_PROCESSES = 256
_REST_PER_PAUSE = 99  # so a program stands still for at most 1% of the time
_TIMEOUT_MS = 10_000
_SEARCH_TIMEOUT_MS = 600_000


@dataclass(frozen=True)
class Settings:
    interval_s: float
    search_every_s: float | None
    top: int


@dataclass(frozen=True)
class Reading:
    profile: Profile
    digest: Digest
    unix_time: float
    paused_ms: int


@dataclass(frozen=True)
class State:
    """It is replaced whole, so a request needs no lock."""

    pid: int
    is_up: bool = False
    latest: Reading | None = None
    searched: Reading | None = None  # the latest that has verdicts


class _Watcher(threading.Thread):
    # A search takes a CPU and memory, so the host has one at a time.
    _searching = threading.Lock()

    def __init__(self, pid: int, settings: Settings) -> None:
        super().__init__(daemon=True)
        self.state, self._settings = State(pid), settings
        self._next_search = 0.0

    def run(self) -> None:
        complaint, target = "", None
        while True:
            rest_s = 0.0
            try:
                target = target or Target(self.state.pid, _TIMEOUT_MS)
                rest_s = self._read(target).paused_ms * _REST_PER_PAUSE / 1000
                complaint = ""
            except GoneError:
                return
            except (MemlabError, OSError) as error:
                self.state = replace(self.state, is_up=False)
                if str(error) != complaint:
                    warn(complaint := str(error))
            time.sleep(max(self._settings.interval_s, rest_s))

    def _read(self, target: Target) -> Reading:
        reading = self._take(target, with_search=False)
        every = self._settings.search_every_s
        if every is not None and time.monotonic() >= self._next_search and self._searching.acquire(False):
            try:
                self._next_search = time.monotonic() + every
                searched = self._take(target, with_search=True)
            finally:
                self._searching.release()
            self._next_search = time.monotonic() + max(every, searched.paused_ms * _REST_PER_PAUSE / 1000)
        return reading

    def _take(self, target: Target, *, with_search: bool) -> Reading:
        target.timeout_ms = _SEARCH_TIMEOUT_MS if with_search else _TIMEOUT_MS
        whole, paused_ms = target.profile(with_search=with_search)
        profile = public(whole)
        reading = Reading(profile, digest(profile, self._settings.top), time.time(), paused_ms)
        searched = self.state.searched
        if searched and searched.profile.process.id != profile.process.id:  # after exec
            searched = None
        if with_search:
            self.state = replace(self.state, searched=reading if profile.held_heap else searched)
        else:
            self.state = State(self.state.pid, True, reading, searched)
        return reading


class Fleet:
    """The processes that are served: the given ones, or else all of the host's."""

    def __init__(self, pids: Sequence[int], settings: Settings) -> None:
        self._settings, self._finds_new = settings, not pids
        self._watchers: dict[int, _Watcher] = {}
        self.n_left_out = 0
        self._watch([Target(pid, _TIMEOUT_MS).pid for pid in pids])

    @property
    def states(self) -> list[State]:
        return [each.state for each in self._watchers.values() if each.is_alive() and each.state.latest]

    def keep_watching(self) -> None:
        while True:
            self._watch(channel.listeners() if self._finds_new else [])
            time.sleep(self._settings.interval_s)

    def _watch(self, pids: Sequence[int]) -> None:
        watchers = {pid: each for pid, each in self._watchers.items() if each.is_alive()}
        new = [pid for pid in dict.fromkeys(pids) if pid not in watchers]
        room = MOST_PROCESSES - len(watchers)
        for pid in new[:room]:
            watchers[pid] = _Watcher(pid, self._settings)
            watchers[pid].start()
        self._watchers, self.n_left_out = watchers, len(new[room:])
