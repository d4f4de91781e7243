# SPDX-License-Identifier: GPL-2.0-or-later
"""Figures that were scaled up from a sample: how reports show them, and how far a gate may trust them."""

import math
from collections.abc import Sequence
from dataclasses import astuple

from memlab.errors import MemlabError
from memlab.metrics import MAIN_METRICS, Metric
from memlab.model import Heap
from memlab.units import format_size

# Samples fall on the bytes at random, so their number has a Poisson distribution. With these, the truth is
# above the margin in about 1 run of 1,000.
_DEVIATIONS = 3.1
_UNSEEN_SAMPLES = 7


class _Estimate(Metric):
    def format(self, value: int) -> str:
        return f"~{super().format(value)}"


def as_measured(heap: Heap, metric: Metric) -> Metric:
    """The metric for display. It marks its figures if the heap has only estimates of them."""
    return _Estimate(*astuple(metric)) if metric.name in heap.estimated else metric


def sampling_notice(heap: Heap) -> str:
    if not (names := [name for name in MAIN_METRICS if name in heap.estimated]):
        return ""
    return (
        f"One block in about every {format_size(heap.sample_bytes)} was recorded, so these are estimates: "
        f"{', '.join(names)} and their parts. A small site may be missing."
    )


def margin(heap: Heap, size: int) -> int:
    """By how much the truth may exceed an estimate of bytes."""
    return round(_DEVIATIONS * math.sqrt(size * heap.sample_bytes) + _UNSEEN_SAMPLES * heap.sample_bytes)


def require_certainty(path: str, metric: Metric, room: int, figures: Sequence[tuple[Heap, int]]) -> None:
    """Refuse to pass a budget that the figures keep by only `room`, if sampling could hide that much."""
    if not (sampled := [(heap, value) for heap, value in figures if metric.name in heap.estimated]):
        return
    advice = "record without --sample"
    if metric.unit != "bytes":
        raise MemlabError(f"{path}: '{metric.name}' is only an estimate, which passes no budget; {advice}")
    doubt = math.ceil(math.hypot(*(margin(heap, value) for heap, value in sampled)))
    if doubt > room:
        raise MemlabError(
            f"{path}: '{metric.name}' is an estimate that may be {format_size(doubt)} too low, "
            f"so it may be over its budget; {advice}"
        )
