# SPDX-License-Identifier: GPL-2.0-or-later
"""The metrics of the served processes. A figure that was not measured has no sample, and is never 0."""

from collections.abc import Iterator, Sequence

from prometheus_client import generate_latest
from prometheus_client.core import CollectorRegistry, Metric

from memlab.serving.watching import Reading, State

_MEANINGS = {
    "memlab_up": "1 if the process answered the last time that it was asked",
    "memlab_live_bytes": "Bytes in live blocks",
    "memlab_live_blocks": "Live blocks",
    "memlab_peak_bytes": "The most bytes that were live at once",
    "memlab_allocated_bytes_total": "Bytes ever allocated",
    "memlab_allocations_total": "Blocks ever allocated",
    "memlab_site_live_bytes": "Live bytes of the largest allocation sites",
    "memlab_lost_bytes": "Bytes lost at the last search",
    "memlab_holder_bytes": "Bytes that the largest holders retained at the last search",
    "memlab_sample_bytes": "The mean distance between samples if the figures are estimates, or else 0",
    "memlab_read_timestamp_seconds": "When the counters were read",
    "memlab_search_timestamp_seconds": "When the last search ended",
    "memlab_search_pause_seconds": "How long the program stood still for the last search",
    "memlab_processes_left_out": "Processes beyond the most that are served",
}
_OF_COLUMNS = {
    "live": "memlab_live_bytes",
    "live_blocks": "memlab_live_blocks",
    "peak": "memlab_peak_bytes",
    "allocated": "memlab_allocated_bytes_total",
    "allocations": "memlab_allocations_total",
}
_LOST_KINDS = ("definite", "indirect", "possible")

_Sample = tuple[str, dict[str, str], float]


def _counters(reading: Reading) -> Iterator[_Sample]:
    for heap, totals in reading.digest.totals.items():
        for column, name in _OF_COLUMNS.items():
            if column in totals:
                yield name, {"heap": heap}, totals[column]
    for site, size in reading.digest.sites.items():
        yield "memlab_site_live_bytes", {"site": site}, size
    yield "memlab_sample_bytes", {}, reading.profile.heaps[0].sample_bytes
    yield "memlab_read_timestamp_seconds", {}, reading.unix_time


def _verdicts(reading: Reading) -> Iterator[_Sample]:
    for heap, totals in reading.digest.totals.items():
        for kind in _LOST_KINDS:
            if kind in totals:
                yield "memlab_lost_bytes", {"heap": heap, "kind": kind}, totals[kind]
    for holder, size in reading.digest.holders.items():
        yield "memlab_holder_bytes", {"holder": holder}, size
    yield "memlab_search_timestamp_seconds", {}, reading.unix_time
    yield "memlab_search_pause_seconds", {}, reading.paused_ms / 1000


def _samples(state: State) -> Iterator[_Sample]:
    yield "memlab_up", {}, state.is_up
    if state.is_up and state.latest:
        yield from _counters(state.latest)
    if state.is_up and state.searched:
        yield from _verdicts(state.searched)


class _Collector:
    def __init__(self, states: Sequence[State], n_left_out: int) -> None:
        self._states, self._n_left_out = states, n_left_out

    def collect(self) -> list[Metric]:
        families = {
            name: Metric(name.removesuffix("_total"), text, "counter" if name.endswith("_total") else "gauge")
            for name, text in _MEANINGS.items()
        }
        for state in self._states:
            own = {"pid": str(state.pid), "program": state.latest.digest.program if state.latest else ""}
            for name, labels, value in _samples(state):
                families[name].add_sample(name, own | labels, value)
        families["memlab_processes_left_out"].add_sample("memlab_processes_left_out", {}, self._n_left_out)
        return list(families.values())


def exposition(states: Sequence[State], n_left_out: int) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Collector(states, n_left_out))  # type: ignore[arg-type]
    return generate_latest(registry)
