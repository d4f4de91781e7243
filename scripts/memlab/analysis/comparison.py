# SPDX-License-Identifier: GPL-2.0-or-later
"""Two profiles compared heap by heap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from memlab.analysis.diff import Matcher, SiteChange, changed_sites
from memlab.analysis.view import Samples, View
from memlab.metrics import MAIN_METRICS, METRICS, Metric
from memlab.model import Profile

EXPLAINED = ("leaked", "peak", "live", "retained", "allocations")
_RETAINED = METRICS["retained"]


@dataclass
class Comparison:
    new: View
    totals: list[tuple[Metric, int, int]]  # old, then new
    changes: dict[Metric, list[SiteChange]]

    def sections(self) -> Iterator[tuple[Metric, str, list[SiteChange]]]:
        for metric, sites in self.changes.items():
            yield metric, "grew", [site for site in sites if site.growth > 0]
            yield metric, "shrank", [site for site in sites if site.growth < 0]


def compare_heaps(old: Profile, new: View, metric: Metric | None) -> list[Comparison]:
    """Each heap that both have; if there is none, the first says why."""
    views = [each for each in new.every_heap() if old.has_heap(each.heap.name) and _has(each, metric)]
    return [_compare(each.of_process(old), each, metric) for each in views or [new]]


def _has(view: View, metric: Metric | None) -> bool:
    return not metric or (bool(view.holders) if metric.of_holders else metric.name in view.heap.columns)


def _compare(old: View, new: View, chosen: Metric | None) -> Comparison:
    def shared(*names: str) -> list[Metric]:
        return [METRICS[name] for name in names if _has(old, METRICS[name]) and _has(new, METRICS[name])]

    explained = [chosen] if chosen else shared("faults") or shared(*EXPLAINED)
    matcher = Matcher(old.frames, new.frames)
    changes = {
        metric: changed_holders(old, new)
        if metric.of_holders
        else matcher.sites(old.samples(metric), new.samples(metric))
        for metric in explained
    }
    totals = [
        (metric, old.for_metric(metric).total(metric.name), new.for_metric(metric).total(metric.name))
        for metric in dict.fromkeys((shared("faults") or shared(*MAIN_METRICS)) + explained)
    ]
    return Comparison(new, totals, changes)


def changed_holders(old: View, new: View) -> list[SiteChange]:
    """A "site" is a root, and a "stack" the path from it to a holder."""
    return changed_sites(_by_root(old), _by_root(new))


def _by_root(view: View) -> Samples:
    samples = view.for_metric(_RETAINED).samples(_RETAINED)
    return replace(samples, stacks=[stack[::-1] for stack in samples.stacks])
