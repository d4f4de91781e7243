# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports as JSON for scripts: exact numbers, full names and whole stacks."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from memlab.analysis.diff import SiteChange
from memlab.analysis.findings import Finding, Site
from memlab.analysis.grouping import FlatRow
from memlab.analysis.losses import losses_of, references_of, shown_stack
from memlab.analysis.shares import own_totals
from memlab.analysis.tree import Node
from memlab.analysis.view import View
from memlab.model import Frame, LossEvent, Profile, Stack

Json = dict[str, object]


def print_json(document: Json) -> None:
    sys.stdout.write(json.dumps(document, indent=1) + "\n")


def frame_json(frame: Frame, *, line: bool = True) -> Json:
    if not line:
        frame = frame._replace(line=0, address="" if frame.function else frame.address, inlined=False)
    return {key: value for key, value in frame._asdict().items() if value}


def _process_json(view: View, profile: Profile) -> Json:
    ending = {key: value for key, value in asdict(profile.ending).items() if value}
    return {
        "file": profile.path,
        **{key: value for key, value in asdict(profile.process).items() if value},
        "ending": {"status": 0, **ending} if profile.ending.kind == "exit" else ending,
        "elapsed_ms": profile.elapsed_ms,
        "own_totals": own_totals(view, profile),
        "earlier": [_process_json(view, each) for each in profile.earlier],
    }


def summary_json(view: View, details: Mapping[str, Json] | None = None) -> Json:
    """`details` are more fields for the processes, by file."""
    heap = view.heap
    columns = dict.fromkeys(name for metric in heap.metrics for name in (metric.name, metric.blocks))
    return {
        "heap": heap.name,
        "heaps": [each.name for each in view.profile.heaps],
        "observed": heap.observed,
        "kind": "handles" if heap.handles else "pointers",
        "allocator": "program" if view.profile.own_allocator else "memlab",
        **({"recorder": view.profile.recorder} if view.profile.recorder else {}),
        **(
            {"estimated": sorted(heap.estimated), "sample_bytes": heap.sample_bytes} if heap.estimated else {}
        ),
        **(
            {"stale_window": heap.stale_window._asdict()}
            if "stale" in heap.columns and heap.stale_window
            else {}
        ),
        "unknown_frees": heap.unknown_frees,
        "unmatched": heap.unmatched,
        "totals": {name: view.total(name) for name in columns if name in heap.columns and heap.observed},
        "processes": [
            _process_json(view, part) | (details or {}).get(part.path, {}) for part in view.profile.processes
        ],
        "threads": [thread._asdict() for thread in heap.threads],
    }


def _stack_json(view: View, stack: Stack) -> list[Json]:
    return [frame_json(view.frames[index]) for index in shown_stack(view, stack)]


def _event_json(view: View, event: LossEvent) -> Json:
    known = {key: value for key in ("pointer", "after", "return_line") if (value := getattr(event, key))}
    return {"manner": event.manner, **known, "stack": _stack_json(view, event.stack)}


def _losses_json(site: Site) -> Json:
    view = site.view
    losses = [
        {"bytes": loss.bytes, "blocks": loss.blocks}
        | _event_json(view, loss.last)
        | ({"earlier": _event_json(view, loss.earlier)} if loss.earlier else {})
        for loss in losses_of(view, site.rows)
    ]
    references = [
        {"kind": kind, "count": calls, "unbalanced": unbalanced, "stack": _stack_json(view, stack)}
        for _, kind, calls, unbalanced, stack in references_of(view, site.rows)
    ]
    return {key: value for key, value in (("losses", losses), ("references", references)) if value}


def site_json(site: Site) -> Json:
    has_blocks = site.metric.blocks in site.view.heap.columns
    return {
        "value": site.value,
        **({"blocks": site.total(site.metric.blocks)} if has_blocks else {}),
        **({"definite": site.total("definite"), "behind": site.behind} if site.behind else {}),
        "via": site.through,
        "call_paths": len(site.paths),
        "stack": [frame_json(frame) for frame in site.stack],
        **(_losses_json(site) if site.is_of_leaks else {}),
    }


def finding_json(finding: Finding) -> Json:
    return {
        "metric": finding.metric.name,
        "total": finding.total,
        "site_count": finding.site_count,
        "sites": [site_json(site) for site in finding.sites],
    }


def flat_json(rows: Sequence[FlatRow], *, by_line: bool) -> list[Json]:
    return [
        {**frame_json(row.frame, line=by_line), "self": row.own, "cumulative": row.cumulative} for row in rows
    ]


def tree_json(root: Node, *, by_line: bool) -> list[Json]:
    """In pre-order with depths, because many JSON readers refuse deep nesting."""
    return [
        {
            "depth": depth,
            **frame_json(node.frame, line=by_line),
            "self": node.own,
            "cumulative": node.total,
            "below_threshold": node.pruned,
        }
        for depth, node in root.walk()
    ]


def change_json(site: SiteChange) -> Json:
    return {
        "old": site.old,
        "new": site.new,
        "change": site.growth,
        "call_paths": len(site.stacks),
        "stack": [frame_json(frame) for frame in site.stacks[0].stack],
    }
