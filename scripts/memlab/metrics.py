# SPDX-License-Identifier: GPL-2.0-or-later
"""The metrics that reports can show, each with its one meaning."""

from dataclasses import dataclass

from memlab.errors import MemlabError, suggestion
from memlab.units import format_microseconds, format_size


@dataclass(frozen=True)
class Metric:
    name: str  # also its column in a heap
    unit: str  # "bytes", "count" or "microseconds"
    meaning: str
    blocks: str = ""  # the column that counts the blocks behind these bytes

    @property
    def of_holders(self) -> bool:
        """Its stacks are paths of holders, whose labels are no C++ names."""
        return self.name == "retained"

    def format(self, value: int) -> str:
        if self.unit == "microseconds":
            return format_microseconds(value)
        return format_size(value) if self.unit == "bytes" else f"{value:,}"

    def format_change(self, change: int) -> str:
        return ("+" if change > 0 else "") + self.format(change)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("peak", "bytes", "bytes live at the heap's peak", "peak_blocks"),
        Metric("live", "bytes", "bytes live when the profile was written", "live_blocks"),
        Metric("leaked", "bytes", "bytes definitely or indirectly lost", "leaked_blocks"),
        Metric("allocated", "bytes", "bytes ever allocated", "allocations"),
        Metric("allocations", "count", "blocks ever allocated"),
        Metric("temporary", "count", "blocks freed with no other allocation in between"),
        Metric("resident", "bytes", "live bytes in pages that are really in memory"),
        Metric("retained", "bytes", "bytes that a holder keeps alive", "retained_blocks"),
        Metric("stale", "bytes", "live bytes that were not used lately"),
        Metric("unread", "bytes", "bytes allocated and never read"),
        Metric("untouched", "bytes", "bytes allocated and never read or written"),
        Metric("faults", "count", "pages first touched"),
        Metric("cpu", "microseconds", "time on a CPU, in all threads"),
        Metric("definite", "bytes", "bytes definitely lost", "definite_blocks"),
        Metric("indirect", "bytes", "bytes indirectly lost", "indirect_blocks"),
        Metric("possible", "bytes", "bytes possibly lost", "possible_blocks"),
        Metric("reachable", "bytes", "bytes still reachable", "reachable_blocks"),
        Metric("suppressed", "bytes", "bytes whose leak was suppressed", "suppressed_blocks"),
        Metric("reallocs", "count", "calls that resized a block"),
        Metric("realloc_copied", "bytes", "bytes that realloc had to keep", "reallocs"),
    )
}
MAIN_METRICS = ("peak", "live", "leaked", "allocated", "allocations", "temporary")
USE_METRICS = ("stale", "unread", "untouched")  # only --track=use measures them
LEAK_KINDS = ("definite", "indirect", "possible", "reachable", "suppressed")
LEAK_METRICS = ("leaked", "definite", "indirect", "possible")  # where a block of no bytes matters too


def metric_named(name: str) -> Metric:
    key = name.strip().lower().replace("-", "_")
    if key not in METRICS:
        hint = suggestion(key, METRICS) or f"; choose from {', '.join(METRICS)}"
        raise MemlabError(f"unknown metric '{name}'{hint}")
    return METRICS[key]
