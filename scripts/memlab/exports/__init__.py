# SPDX-License-Identifier: GPL-2.0-or-later
"""Writers of other tools' formats. Each takes a view and the metric to put first, and keeps full names."""

from memlab.analysis.view import View
from memlab.metrics import MAIN_METRICS, METRICS, USE_METRICS, Metric


def exported_metrics(view: View, chosen: Metric) -> list[Metric]:
    """The main metrics and those of use that the heap has, and the chosen one."""
    main = [METRICS[name] for name in (*MAIN_METRICS, *USE_METRICS) if name in view.heap.columns]
    return main if chosen in main else [*main, chosen]
