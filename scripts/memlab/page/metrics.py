# SPDX-License-Identifier: GPL-2.0-or-later
"""The metrics that the page offers for a heap, in the words that suit that heap."""

from memlab.analysis.cpu import sampling_details
from memlab.analysis.view import View
from memlab.metrics import LEAK_KINDS, MAIN_METRICS, METRICS, Metric
from memlab.page.payload import Json
from memlab.page.rows import Rows
from memlab.reports.unused import unused_words
from memlab.units import format_percent, plural

_HEADLINES = (*MAIN_METRICS, "stale", "unread", "cpu")
_LABELS = {"cpu": "CPU time", "possible": "Possibly lost", "realloc_copied": "Realloc copies"}
# The leaks tab tells these apart; elsewhere `leaked` stands for them.
_ONLY_IN_LEAKS = set(LEAK_KINDS) - {"possible", "reachable"}
_OF_FAULTS = {
    "faults": ("Faults", METRICS["faults"].meaning),
    "allocated": ("Touched", "bytes of all the pages first touched"),
    "peak": ("Peak", "bytes of touched pages when the program had the most"),
    "live": ("Live", "bytes of touched pages that the kernel has not taken back"),
}


def metrics_data(view: View, rows: Rows) -> list[Json]:
    if not view.heap.observed:
        return []
    if "faults" in view.heap.columns:
        return [_metric(view, METRICS[name], rows, headline=True) for name in _OF_FAULTS]
    return [
        _metric(view, metric, rows, headline=metric.name in _HEADLINES)
        for metric in view.heap.metrics
        if metric.name not in _ONLY_IN_LEAKS
        and (metric.name in (*_HEADLINES, "retained") or view.total(metric.name))
    ]


def _metric(view: View, metric: Metric, rows: Rows, headline: bool) -> Json:
    label, meaning = metric_words(view, metric)
    borrowed = metric.name == "resident" and not view.profile.own_allocator
    caveat = "under memlab's allocator" if borrowed else "estimated" * (metric.name in view.heap.estimated)
    return {
        "key": metric.name,
        "label": label,
        "caveat": caveat,
        "unit": metric.unit,
        "help": meaning + (", measured under memlab's allocator" if borrowed else ""),
        "headline": headline,
        "total": view.total(metric.name),
        "baseTotal": sum(rows.changes[metric.name][0].values()) if metric.name in rows.changes else None,
        "detail": _detail(view, metric),
    }


def metric_words(view: View, metric: Metric) -> tuple[str, str]:
    if "faults" in view.heap.columns:
        return _OF_FAULTS[metric.name]
    if metric.name == "leaked" and view.heap.handles:
        return "Never released", "bytes behind handles that were never released"
    if metric.name == "live" and view.profile.format == "events":
        return "Outstanding", "bytes not yet freed where the log ends"
    if metric.name == "stale":
        return "Stale", f"live bytes {unused_words('stale', view.heap.stale_window)}"
    return _LABELS.get(metric.name, metric.name.capitalize()), metric.meaning


def _detail(view: View, metric: Metric) -> str:
    if metric.blocks in view.heap.columns:
        return f"in {plural(view.total(metric.blocks), 'page' if 'faults' in view.heap.columns else 'block')}"
    if (
        metric.name == "temporary"
        and "allocations" in view.heap.columns
        and (total := view.total("temporary"))
    ):
        return f"{format_percent(total, view.total('allocations'))} of allocations"
    if whole := {"stale": "live", "unread": "allocated"}.get(metric.name):
        return f"({format_percent(view.total(metric.name), view.total(whole))} of {whole})"
    if metric.name == "cpu":
        return next(sampling_details(view.profile))
    if metric.name in ("allocations", "faults"):
        return f"from {plural(sum(map(bool, view.values(metric.name))), 'stack')}"
    return ""
