# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page shows of one heap: its rows, totals, findings and timeline."""

from memlab.analysis.findings import Finding, findings
from memlab.analysis.view import View
from memlab.metrics import LEAK_KINDS, MAIN_METRICS, Metric
from memlab.names import printable
from memlab.page.frames import frame_table
from memlab.page.payload import Json, Payload
from memlab.page.rows import Rows
from memlab.page.sources import Sources
from memlab.units import format_percent, plural

_SITES_IN_A_FINDING = 4
# Much of a shorter run is Valgrind's start-up, so its timeline opens on instructions.
_SHORT_RUN_MS = 10_000
_CLOCKS = {"ms": ("ms", "Time"), "i": ("instructions", "Instructions"), "B": ("bytes", "Heap traffic")}
_LABELS = {"possible": "Possibly lost", "realloc_copied": "Realloc copies"}
# The leaks tab tells these apart; elsewhere `leaked` stands for them.
_ONLY_IN_LEAKS = set(LEAK_KINDS) - {"possible", "reachable"}


def heap_data(view: View, base: View | None, sources: Sources | None, payload: Payload) -> Json:
    heap, rows = view.heap, Rows(view, base)
    metrics = [
        metric
        for metric in heap.metrics
        if heap.observed
        and metric.name not in _ONLY_IN_LEAKS
        and (metric.name in MAIN_METRICS or view.total(metric.name))
    ]
    clocks = [_CLOCKS[view.profile.time_unit]]
    if view.profile.time_unit != "i" and any(point.instructions for point in heap.timeline):
        clocks.insert(0 if 0 < view.profile.elapsed_ms < _SHORT_RUN_MS else 1, _CLOCKS["i"])
    return {
        "leakChecked": heap.observed and heap.leak_checked,
        "allFrames": view.options.all_frames,
        "warnings": _warnings(view, base),
        "metrics": [_metric(view, metric, rows) for metric in metrics],
        "findings": [_finding(each, rows) for each in findings(view, _SITES_IN_A_FINDING)],
        "clocks": [{"key": key, "label": label} for key, label in clocks],
        "timeline": _timeline(view, rows) if heap.observed else [],
        "sizes": [size._asdict() for size in heap.sizes],
        "threads": [thread._replace(name=printable(thread.name))._asdict() for thread in heap.threads],
        "frames": frame_table(view, base, rows.sites, sources),
        "rows": rows.pack(payload),
    }


def _warnings(view: View, base: View | None) -> list[str]:
    warnings = []
    if not view.heap.observed:
        warnings.append("memlab found no allocator in this program, so its heap is unknown.")
    elif view.profile.format == "memlab" and not view.heap.leak_checked:
        warnings.append("No leak search ran, so leaks are unknown.")
    if base and not base.heap.observed:
        warnings.append("memlab found no allocator in the base profile, so nothing is compared.")
    if view.is_filtered:
        warnings.append(
            f"--focus and --ignore kept {len(view.rows):,} of {plural(len(view.heap.stacks), 'stack')}. "
            "The timeline's outline, the sizes and the threads are those of the whole heap."
        )
    if view.profile.parts:
        warnings.append(
            "These are sums over the processes, whose peaks need not have coincided. "
            "Choose one process for its timeline."
        )
    return warnings


def _metric(view: View, metric: Metric, rows: Rows) -> Json:
    total = view.total(metric.name)
    detail = ""
    if metric.blocks in view.heap.columns:
        detail = f"in {plural(view.total(metric.blocks), 'block')}"
    elif metric.name == "temporary" and total:
        detail = f"{format_percent(total, view.total('allocations'))} of allocations"
    elif metric.name == "allocations":
        detail = f"from {plural(sum(map(bool, view.values(metric.name))), 'stack')}"
    return {
        "key": metric.name,
        "label": _LABELS.get(metric.name, metric.name.capitalize()),
        "unit": metric.unit,
        "help": metric.meaning,
        "headline": metric.name in MAIN_METRICS,
        "total": total,
        "baseTotal": sum(rows.changes[metric.name][0].values()) if metric.name in rows.changes else None,
        "detail": detail,
    }


def _finding(finding: Finding, rows: Rows) -> Json:
    metric = finding.metric
    return {
        "metric": metric.name,
        "title": finding.title,
        "summary": f"{metric.format(finding.total)} from {plural(finding.site_count, 'line')}",
        "unit": metric.unit,
        "total": finding.total,
        "sites": [[rows.of_heap_row[row] for row in site.rows] for site in finding.sites],
    }


def _timeline(view: View, rows: Rows) -> list[Json]:
    clock, _ = _CLOCKS[view.profile.time_unit]
    kept = rows.of_heap_row
    return [
        {
            "instructions": point.instructions,
            clock: point.time,
            "live": point.live,
            "blocks": point.live_blocks,
            "peak": point.peak,
            "top": None if point.top is None else [(kept[row], n) for row, n in point.top if row in kept],
        }
        for point in view.heap.timeline
    ]
