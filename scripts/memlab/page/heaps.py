# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page shows of one heap: its rows, totals, findings and timeline."""

from memlab.analysis.findings import Finding, findings
from memlab.analysis.view import View
from memlab.errors import MemlabError
from memlab.metrics import METRICS
from memlab.names import printable
from memlab.page.frames import frame_table
from memlab.page.growth import growth_data
from memlab.page.holders import holders_data
from memlab.page.metrics import metrics_data
from memlab.page.payload import Json, Payload
from memlab.page.rows import Rows
from memlab.page.sources import Sources
from memlab.page.warnings import page_caveats, remarks
from memlab.units import plural

_SITES_IN_A_FINDING = 4
# Much of a shorter run is Valgrind's start-up, so its timeline opens on instructions.
_SHORT_RUN_MS = 10_000
_CLOCKS = {"ms": ("ms", "Time"), "i": ("instructions", "Instructions"), "B": ("bytes", "Heap traffic")}


def heap_data(view: View, base: View | None, sources: Sources | None, payload: Payload) -> Json:
    heap, rows = view.heap, Rows(view, base)
    clocks = [_CLOCKS[view.profile.time_unit]]
    if view.profile.time_unit != "i" and any(point.instructions for point in heap.timeline):
        clocks.insert(0 if 0 < view.profile.elapsed_ms < _SHORT_RUN_MS else 1, _CLOCKS["i"])
    of_holders = [node.frame for node in view.holders.nodes if node.frame is not None] if view.holders else []
    return {
        "name": printable(heap.name),
        "leakChecked": heap.observed and heap.leak_checked,
        "handles": heap.handles,
        "allFrames": view.options.all_frames,
        "caveats": list(map(printable, page_caveats(view, base))),
        "remarks": list(map(printable, remarks(view))),
        "filteredOut": _filtered_out(view),
        "metrics": metrics_data(view, rows),
        "findings": [_finding(each, rows) for each in findings(view, _SITES_IN_A_FINDING)],
        "clocks": [{"key": key, "label": label} for key, label in clocks],
        "timeline": _timeline(view, rows) if heap.observed else [],
        "sizes": [] if "faults" in heap.columns else [size._asdict() for size in heap.sizes],
        "threads": [thread._replace(name=printable(thread.name))._asdict() for thread in heap.threads],
        "frames": frame_table(rows, rows.sites + of_holders, sources),
        "rows": rows.pack(payload),
        "holders": holders_data(view, base, rows),
        "retained": _retained(view, base, payload),
        "growth": growth_data(view, rows),
        "rss": _rss(view, rows),
        "outstanding": _outstanding(view, rows, payload),
    }


def _filtered_out(view: View) -> Json | None:
    """What the stacks that --focus and --ignore drop still have."""
    if not view.is_filtered or not view.heap.leak_checked:
        return None
    columns = {"bytes": "live", "blocks": "live_blocks", "leaked": "leaked"}
    return {key: view.heap.total(column) - view.total(column) for key, column in columns.items()}


def _retained(view: View, base: View | None, payload: Payload) -> Json | None:
    """A heap of its own, whose stacks are holder paths."""
    paths, base_paths = _holder_paths(view), base and _holder_paths(base)
    if not paths:
        return None
    rows = Rows(paths, base_paths)
    return {
        "ofHolders": True,
        "allFrames": True,
        "metrics": metrics_data(paths, rows),
        "frames": frame_table(rows, (), None),
        "rows": rows.pack(payload),
    }


def _holder_paths(view: View) -> View | None:
    if view.heap is not view.profile.held_heap or view.is_filtered or not view.heap.observed:
        return None
    try:
        return view.for_metric(METRICS["retained"])
    except MemlabError:  # no holders, or those of forked processes, which cannot be added up
        return None


def _rss(view: View, rows: Rows) -> Json | None:
    rss, kept = view.profile.rss, rows.of_heap_row
    if not rss or view.heap.name != "malloc":
        return None
    pinning = [{**each._asdict(), "row": kept[each.row]} for each in rss.pinning if each.row in kept]
    return {"total": rss.total, "parts": rss.parts, "pinned": rss.pinned, "pinning": pinning}


def _outstanding(view: View, rows: Rows, payload: Payload) -> Json | None:
    if view.profile.format != "events":
        return None
    kept = rows.of_heap_row
    blocks = [block for block in view.heap.outstanding if block.row in kept]
    return {
        "addresses": " ".join(printable(block.address).replace(" ", "_") for block in blocks),
        "columns": {
            "ages": payload.numbers(max(view.profile.elapsed_ms - block.ms, 0) for block in blocks),
            "sizes": payload.numbers(block.size for block in blocks),
            "threads": payload.numbers(block.thread for block in blocks),
            "stacks": payload.indexes(kept[block.row] for block in blocks),
        },
    }


def _finding(finding: Finding, rows: Rows) -> Json:
    metric = finding.metric
    return {
        "metric": metric.name,
        "title": finding.title,
        "summary": f"{metric.format(finding.total)} from {plural(finding.site_count, 'line')}",
        "unit": metric.unit,
        "total": finding.total,
        "sites": [[rows.of_heap_row[row] for row in site.counted_rows] for site in finding.sites],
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
