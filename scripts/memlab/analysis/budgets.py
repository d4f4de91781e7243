# SPDX-License-Identifier: GPL-2.0-or-later
"""Budgets, and the sites to blame when a profile is over one."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

from memlab.analysis.comparison import changed_holders
from memlab.analysis.diff import SiteChange, changed_sites
from memlab.analysis.findings import Finding, Sites
from memlab.analysis.view import View
from memlab.metrics import LEAK_METRICS, Metric


@dataclass
class Verdict:
    view: View
    metric: Metric
    value: int
    limit: int  # the most that passes
    base: int | None = None  # the old value, for a budget of growth
    largest: Finding | None = None  # when over a fixed budget
    grown: list[SiteChange] = field(default_factory=list)  # when over a budget of growth

    @property
    def empty_leaks(self) -> int:
        """Lost blocks of no bytes, such as handles, which a budget of 0 does not allow either."""
        if self.limit or self.value or self.base is not None or self.metric.name not in LEAK_METRICS:
            return 0
        return self.view.total(self.metric.blocks)

    @property
    def passed(self) -> bool:
        return self.value <= self.limit and not self.empty_leaks

    @property
    def name(self) -> str:
        growth = "" if self.base is None else " growth"
        is_first = self.view.heap is self.view.profile.heaps[0]
        return self.metric.name + growth + ("" if is_first else f" ({self.view.heap.name})")


def _require_everywhere(view: View, metric: Metric) -> None:
    """A total that leaves out an unmeasured process must not pass."""
    for profile in view.profile.processes:
        for heap in profile.heaps:
            if heap.name == view.heap.name:
                profile.require(heap, metric)


def budgeted_views(view: View, metric: Metric) -> list[View]:
    """A leak is one in any heap; other budgets are for one heap, as sizes in two mean different things."""
    if metric.name not in LEAK_METRICS:
        return [view.for_metric(metric)]
    return [
        each for each in view.every_heap() if each.heap.leak_checked or each is view and view.heap.can_leak
    ] or [view]


def check_limit(view: View, metric: Metric, limit: int, top: int) -> Verdict:
    _require_everywhere(view, metric)
    verdict = Verdict(view, metric, view.total(metric.name), limit)
    if not verdict.passed:
        verdict.largest = Sites(view).finding(metric.name, metric, top)
    return verdict


def check_growth(old: View, new: View, metric: Metric, allowed: Fraction | int) -> Verdict:
    """`allowed` is a share of the old value, or an amount."""
    for view in (old, new):
        _require_everywhere(view, metric)
    base = old.total(metric.name)
    limit = base + (math.floor(base * allowed) if isinstance(allowed, Fraction) else allowed)
    verdict = Verdict(new, metric, new.total(metric.name), limit, base)
    if not verdict.passed:
        sites = (
            changed_holders(old, new)
            if metric.of_holders
            else changed_sites(old.samples(metric), new.samples(metric))
        )
        verdict.grown = [site for site in sites if site.growth > 0]
    return verdict
