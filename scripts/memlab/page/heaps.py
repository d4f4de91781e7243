# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page shows of one heap: its rows, totals, findings and timeline."""

from dataclasses import replace

from memlab.analysis.caveats import no_blocks_notice
from memlab.analysis.findings import Finding, Site, findings
from memlab.analysis.free_memory import free_memory
from memlab.analysis.holders import retained_profile
from memlab.analysis.view import View, ViewOptions
from memlab.errors import MemlabError
from memlab.metrics import METRICS
from memlab.names import printable
from memlab.page.changes import changes_data
from memlab.page.frames import frame_table
from memlab.page.growth import growth_data
from memlab.page.holders import ShownHolders, holders_data
from memlab.page.losses import loss_places
from memlab.page.metrics import metrics_data
from memlab.page.payload import Json, Payload
from memlab.page.rows import Rows
from memlab.page.sources import Sources
from memlab.page.warnings import remarks
from memlab.reports.own_mappings import at_peak_and_now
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
    holders = ShownHolders(view.holders, rows) if view.holders else None
    losses = loss_places(rows)
    of_losses = [frame for places in losses.values() for place in places for frame in place.frames[:1]]
    return {
        "losses": {row: [place._asdict() for place in places] for row, places in losses.items()},
        "name": printable(heap.name),
        "leakChecked": heap.observed and heap.leak_checked,
        "handles": heap.handles,
        "allFrames": view.options.all_frames,
        "remarks": list(map(printable, remarks(view))),
        "noBlocks": no_blocks_notice(view) if heap.leak_checked else "",
        "metrics": metrics_data(view, rows),
        "findings": [_finding(each, rows) for each in findings(view, _SITES_IN_A_FINDING)],
        "clocks": [{"key": key, "label": label} for key, label in clocks],
        # An inspection sees one moment, and knows nothing of the time before.
        "timeline": _timeline(view, rows) if heap.observed and view.profile.recorder != "inspect" else [],
        "sizes": [] if "faults" in heap.columns else [size._asdict() for size in heap.sizes],
        "threads": [thread._replace(name=printable(thread.name))._asdict() for thread in heap.threads],
        "frames": frame_table(rows, rows.sites + of_holders + of_losses, sources),
        "rows": rows.pack(payload),
        "holders": holders and holders_data(holders, rows),
        "retained": _retained(view, holders, payload),
        "cpu": _cpu(view, base, payload),
        "changeFindings": changes_data(view, rows, holders),
        "ownMappings": _own_mappings(view, sources, payload),
        "growth": growth_data(view, rows),
        "rss": _rss(view, rows),
        "outstanding": _outstanding(view, rows, payload),
    }


def _small_heap(rows: Rows, sources: Sources | None, payload: Payload) -> Json:
    """Stacks that are shown beside a heap's own, and have no tabs."""
    return {
        "allFrames": rows.view.options.all_frames,
        "metrics": metrics_data(rows.view, rows),
        "frames": frame_table(rows, rows.sites, sources),
        "rows": rows.pack(payload),
    }


def _own_mappings(view: View, sources: Sources | None, payload: Payload) -> Json | None:
    if not (found := at_peak_and_now(view, _SITES_IN_A_FINDING)):
        return None
    peak, now = found
    rows = Rows(peak.sites[0].view, None)
    finding = _finding(replace(peak, title="Anonymous mappings"), rows)
    return _small_heap(rows, sources, payload) | {"finding": finding, "now": now.total}


def _cpu(view: View, base: View | None, payload: Payload) -> Json | None:
    if not view.profile.cpu or view.heap is not view.profile.heaps[0]:
        return None
    metric = METRICS["cpu"]
    rows = Rows(view.for_metric(metric), base.for_metric(metric) if base and base.profile.cpu else None)
    return _small_heap(rows, None, payload) | {"ofCpu": True}


def _retained(view: View, holders: ShownHolders | None, payload: Payload) -> Json | None:
    """A heap whose stacks are holder paths. Its changes are those of the holders tab."""
    if holders and holders.before is not None:
        paths = View(
            retained_profile(replace(view.profile, holders=holders.whole)), ViewOptions(all_frames=True)
        )
        rows = Rows(paths, None)
        own_before = dict(enumerate(holders.before))
        for node, before in zip(holders.nodes, holders.before, strict=True):
            if node.parent is not None:
                own_before[node.parent] -= before
        rows.changes["retained"] = own_before, dict(enumerate(paths.values("retained")))
    elif found := _holder_paths(view):
        rows = Rows(found, None)
    else:
        return None
    return _small_heap(rows, None, payload) | {"ofHolders": True}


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
    free = free_memory(rss)
    return {
        "total": rss.total,
        "parts": rss.parts,
        "pinned": rss.pinned,
        "pinning": pinning,
        "free": free and {**free._asdict(), "arenas": [arena._asdict() for arena in free.arenas]},
        "isUnderValgrind": not view.profile.recorder,
    }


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
        "whole": finding.whole,
        "sites": [_site(site, rows) for site in finding.sites],
    }


def _site(site: Site, rows: Rows) -> Json:
    return {
        "amount": site.amount,
        "behind": site.behind,
        "isCountedAbove": site.is_counted_above,
        "stacks": [rows.of_heap_row[row] for row in site.counted_rows],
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
