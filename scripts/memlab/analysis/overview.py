# SPDX-License-Identifier: GPL-2.0-or-later
"""Everything that the default report says about one heap, before it becomes text or JSON."""

from dataclasses import dataclass, field
from typing import NamedTuple

from memlab.analysis.findings import Finding, Site, Sites, findings
from memlab.analysis.growth import Growth, growth_of
from memlab.analysis.view import View
from memlab.metrics import METRICS, Metric
from memlab.model import Profile, Rss

_GROWING_METRICS = ("live", "retained")


class PinningSite(NamedTuple):
    site: Site  # its value is its live bytes
    pages: int
    pinned: int


class Residency(NamedTuple):
    rss: Rss
    pinning: list[PinningSite]
    is_under_valgrind: bool


@dataclass
class ProcessOverview:
    """What cannot be added up over processes."""

    view: View
    residency: Residency | None


@dataclass
class Overview:
    view: View
    metric: Metric | None  # the only one that the user asked for
    findings: list[Finding]
    processes: list[ProcessOverview] = field(default_factory=list)
    growth: Growth | None = None  # of all the processes together

    def growth_in(self, process: ProcessOverview) -> Growth | None:
        return growth_of(process.view) if self.growth and self.view.profile.parts else self.growth

    def shows(self, *metrics: str) -> bool:
        return not self.metric or self.metric.name in metrics


def overviews(view: View, metric: Metric | None, top: int) -> list[Overview]:
    """One for each heap that the user asked to see and that has the metric."""
    if not metric:
        return [_overview(each, None, findings(each, top)) for each in view.every_heap()]
    measured = view.for_metric(metric)
    if metric.name == "cpu":
        view = measured
    knowing = [each for each in view.every_heap() if metric.name in each.heap.columns and each.heap.observed]
    if not knowing:
        measured.profile.require(measured.heap, metric)
    if metric.of_holders:
        if view.is_filtered:
            return [Overview(view, metric, [Sites(measured).finding("Holders' own bytes", metric, top)])]
        return [_overview(view.for_metric(METRICS["leaked"]), metric, [])]
    return [
        _overview(each, metric, [Sites(each).finding(_title(each, metric), metric, top)]) for each in knowing
    ]


def _title(view: View, metric: Metric) -> str:
    if view.heap.handles and metric.name in ("leaked", "definite"):
        return "Never released"
    return metric.meaning[0].upper() + metric.meaning[1:]


def _overview(view: View, metric: Metric | None, found: list[Finding]) -> Overview:
    overview = Overview(view, metric, found)
    if overview.shows(*_GROWING_METRICS):
        overview.growth = growth_of(view)
    for part in view.profile.processes:
        if part.has_heap(view.heap.name):
            own = view.of_process(part)
            residency = _residency(own, part) if overview.shows("resident") else None
            overview.processes.append(ProcessOverview(own, residency))
    return overview


def _residency(view: View, profile: Profile) -> Residency | None:
    if not profile.rss or view.heap.name != "malloc":
        return None
    entries = {each.row: each for each in profile.rss.pinning}
    pinning = []
    for site in (
        Sites(view, [row for row in view.rows if row in entries]).finding("", METRICS["live"], 0).sites
    ):
        own = [entries[row] for row in site.rows]
        pinning.append(PinningSite(site, sum(each.pages for each in own), sum(each.pinned for each in own)))
    return Residency(profile.rss, sorted(pinning, key=lambda each: -each.pinned), not profile.recorder)
