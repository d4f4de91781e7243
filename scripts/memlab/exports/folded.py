# SPDX-License-Identifier: GPL-2.0-or-later
"""Folded stacks, `main;parse;read_line 4096`, for flamegraph.pl, inferno and speedscope."""

from collections import Counter

from memlab.analysis.view import View
from memlab.metrics import Metric
from memlab.names import frame_name, printable


def export_folded(view: View, metric: Metric) -> str:
    samples = view.samples(metric)
    names = [printable(frame_name(frame, full=True)).replace(";", ":") for frame in samples.frames]
    totals: Counter[str] = Counter()
    for stack, value in zip(samples.stacks, samples.values, strict=True):
        totals[";".join(map(names.__getitem__, reversed(stack)))] += value
    return "".join(f"{path} {value}\n" for path, value in sorted(totals.items()))
