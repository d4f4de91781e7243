# SPDX-License-Identifier: GPL-2.0-or-later
"""The default report as JSON: findings, growth, holders and resident memory, for every heap."""

from collections.abc import Sequence

from memlab.analysis.growth import Growth, HolderSeries, SiteSeries
from memlab.analysis.overview import Overview, ProcessOverview, Residency
from memlab.analysis.trends import FLAT
from memlab.analysis.view import View
from memlab.metrics import USE_METRICS
from memlab.model import Holder, Holders
from memlab.reports.as_json import Json, finding_json, frame_json, site_json, summary_json
from memlab.reports.own_mappings import own_mappings_json


def overviews_json(overviews: Sequence[Overview], top: int) -> Json:
    first, *others = (_heap(each, top) for each in overviews)
    return {**first, "other_heaps": others}


def _heap(overview: Overview, top: int) -> Json:
    view = overview.view
    details = {each.view.profile.path: _details(overview, each, top) for each in overview.processes}
    document: Json = summary_json(view, details) | {"findings": list(map(finding_json, overview.findings))}
    if overview.growth:
        document["growth"] = _growth(overview.growth)
    if view.profile.format == "events" and overview.shows("live"):
        document["outstanding"] = _outstanding(view)
    return document


def _details(overview: Overview, process: ProcessOverview, top: int) -> Json:
    details: Json = {}
    if growth := overview.growth_in(process):
        details["growth"] = _growth(growth)
    if process.view.holders and overview.shows("retained", "leaked", "possible", *USE_METRICS):
        details["holders"] = _holders(process.view.holders)
    if process.residency:
        details["rss"] = _residency(process.residency, top)
    if overview.shows("peak", "live", "resident"):
        details |= own_mappings_json(process.view, top)
    return details


def _series(series: SiteSeries | HolderSeries) -> Json:
    return {
        "shape": series.trend.shape,
        "bytes_per_second": round(series.trend.rate, 3),
        "bytes_per_unit": series.work_rate,
        "processes": series.processes,
        "values": series.values,
        **({"stale": series.stale.bytes, "abandoned": series.stale.is_abandoned} if series.stale else {}),
    }


def _growth(growth: Growth) -> Json:
    return {
        "ms": growth.times_ms,
        "values": growth.totals,
        "shape": growth.trend.shape,
        "bytes_per_second": round(growth.trend.rate, 3),
        "unit": growth.unit,
        "bytes_per_unit": growth.work_rate,
        "processes": growth.processes,
        "sites": [
            _series(each) | {"stack": list(map(frame_json, each.stack))}
            for each in growth.sites
            if each.trend.shape != FLAT
        ],
        "holders": [
            _series(each)
            | {
                "path": [node.label for node in each.path],
                "below": [node.label for node in each.below],
                "members": [node.path for node in each.path + each.below if node.path],
                "rest": each.is_rest,
                "sometimes_shared": each.sometimes_shared,
            }
            for each in growth.holders
            if each.trend.shape != FLAT
        ],
    }


def _node(node: Holder) -> Json:
    names = (
        "id",
        "parent",
        "kind",
        "label",
        "bytes",
        "blocks",
        "retained",
        "retained_blocks",
        "folded",
        "offset",
        "elements",
    )
    fields = {name: value for name in names if (value := getattr(node, name)) is not None}
    fields |= {
        name: value for name in ("member", "path", "type", "declared") if (value := getattr(node, name))
    }
    return (
        fields
        | node.unused
        | ({"holders": node.shared_by, "more_holders": node.shared_by_more} if node.shared_by else {})
    )


def _holders(holders: Holders) -> Json:
    return {
        **({"at": "peak"} if holders.at_peak else {}),
        "ms": holders.ms,
        "nodes": list(map(_node, holders.nodes)),
        "cycles": [
            {
                "count": cycle.copies,
                "bytes": cycle.bytes,
                "blocks": cycle.blocks,
                "links": [link._asdict() for link in cycle.links],
                "truncated": cycle.truncated,
                **({"path": cycle.path} if cycle.path else {}),
            }
            for cycle in holders.cycles
        ],
        "interior": [group._asdict() for group in holders.interior],
    }


def _residency(residency: Residency, top: int) -> Json:
    rss, pinning = residency.rss, residency.pinning
    sites = [
        site_json(site) | {"pages": pages, "pinned": pinned} for site, pages, pinned in pinning[: top or None]
    ]
    arenas = {"arenas": [arena._asdict() for arena in rss.arenas]} if rss.arenas else {}
    return dict(total=rss.total, **rss.parts, pinned=rss.pinned, pinning=sites, **arenas)


def _outstanding(view: View) -> list[Json]:
    kept, now = set(view.rows), view.profile.elapsed_ms
    sites = {row: frame_json(view.frames[view.stacks[row][0]]) for row in kept}
    return [
        {"address": address, "size": size, "thread": thread, "age_ms": max(0, now - ms), "site": sites[row]}
        for ms, address, size, thread, row in view.heap.outstanding
        if row in kept
    ]
