# SPDX-License-Identifier: GPL-2.0-or-later
"""Two profiles compared heap by heap."""

from collections.abc import Iterator
from dataclasses import dataclass

from memlab.analysis.diff import SiteChange, matcher_of
from memlab.analysis.holder_changes import changed_holders
from memlab.analysis.view import View
from memlab.metrics import MAIN_METRICS, METRICS, Metric
from memlab.model import Profile

EXPLAINED = ("leaked", "peak", "live", "retained", "stale", "unread", "allocations")
# These mostly repeat the others, so they list only the sites that grew in no other metric.
_ALSO = ("possible", "allocated", "temporary")


@dataclass
class Comparison:
    new: View
    totals: list[tuple[Metric, int, int]]  # old, then new
    changes: dict[Metric, list[SiteChange]]

    def sections(self) -> Iterator[tuple[Metric, str, list[SiteChange]]]:
        for metric, sites in self.changes.items():
            yield metric, "grew", [site for site in sites if site.growth > 0]
            yield metric, "shrank", [site for site in sites if site.growth < 0]

    def findings(self) -> list[tuple[Metric, list[SiteChange]]]:
        """What got worse, which no gain elsewhere may push out of sight."""
        return [(metric, sites) for metric, verb, sites in self.sections() if verb == "grew" and sites]


def compare_heaps(old: Profile, new: View, metric: Metric | None) -> list[Comparison]:
    """Each heap that both have; if there is none, the first says why."""
    views = [each for each in new.every_heap() if old.has_heap(each.heap.name) and _has(each, metric)]
    return [compare(each.of_process(old), each, metric) for each in views or [new]]


def _has(view: View, metric: Metric | None) -> bool:
    return not metric or (bool(view.holders) if metric.of_holders else metric.name in view.heap.columns)


def compare(old: View, new: View, chosen: Metric | None = None) -> Comparison:
    def shared(*names: str) -> list[Metric]:
        return [METRICS[name] for name in names if _has(old, METRICS[name]) and _has(new, METRICS[name])]

    explained = [chosen] if chosen else shared("faults") or shared(*EXPLAINED)
    matcher = matcher_of(old, new)
    changes = {
        metric: changed_holders(old, new, matcher) if metric.of_holders else matcher.sites(metric)
        for metric in explained
    }
    named = {site.call for sites in changes.values() for site in sites if site.growth > 0}
    for metric in [] if chosen or shared("faults") else shared(*_ALSO):
        sites = matcher.sites(metric, ignored=named)
        if grown := [site for site in sites if site.growth > 0]:
            changes[metric] = grown
            named.update(site.call for site in grown)
    totals = [
        (metric, old.for_metric(metric).total(metric.name), new.for_metric(metric).total(metric.name))
        for metric in dict.fromkeys((shared("faults") or shared(*MAIN_METRICS)) + list(changes))
    ]
    return Comparison(new, totals, changes)
