# SPDX-License-Identifier: GPL-2.0-or-later
"""Budgets, and the sites to blame when a profile is over one."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from memlab.analysis.caveats import require_same_coverage
from memlab.analysis.diff import Matcher, SiteChange, matcher_of
from memlab.analysis.estimates import require_certainty
from memlab.analysis.findings import Finding, Sites
from memlab.analysis.growth import Growth, checkpoints, growth_of
from memlab.analysis.holder_changes import changed_holders
from memlab.analysis.trends import FEWEST_POINTS, STEADY
from memlab.analysis.view import View
from memlab.errors import MemlabError
from memlab.metrics import LEAK_METRICS, METRICS, Metric
from memlab.units import Rate


def _name(view: View, what: str) -> str:
    return what + ("" if view.heap is view.profile.heaps[0] else f" ({view.heap.name})")


@dataclass
class Verdict:
    """A profile against a fixed budget."""

    view: View
    metric: Metric
    value: int
    limit: int  # the most that passes
    largest: Finding | None = None  # when over the budget

    @property
    def empty_leaks(self) -> int:
        """Lost blocks of no bytes, such as handles, which a budget of 0 does not allow either."""
        if self.limit or self.value or self.metric.name not in LEAK_METRICS:
            return 0
        return self.view.total(self.metric.blocks)

    @property
    def passed(self) -> bool:
        return self.value <= self.limit and not self.empty_leaks

    @property
    def name(self) -> str:
        return _name(self.view, self.metric.name)


@dataclass
class GrowthVerdict:
    """A profile against its base."""

    view: View
    metric: Metric
    value: int
    base: int
    allowed: int | None  # the most growth that passes; None if only new leaks fail
    unit: Metric  # of `grown`: the metric, or its blocks if those have no bytes
    grown: list[SiteChange] = field(default_factory=list)  # what to blame; empty if it passed
    cause: str = ""  # TOTAL, NEW_SITES or HIDDEN; empty if it passed

    @property
    def passed(self) -> bool:
        return not self.cause

    @property
    def name(self) -> str:
        return _name(self.view, f"{self.metric.name} growth")


# Why a profile is worse than its base: its total, leaks at sites that had none, or leaks that grew by more
# than the budget while others were fixed.
TOTAL, NEW_SITES, HIDDEN = "total", "new sites", "hidden"


@dataclass
class SteadyVerdict:
    view: View
    growth: Growth
    limit: Rate

    @property
    def value(self) -> float:
        """In the unit of the limit."""
        if self.growth.trend.shape != STEADY:
            return 0
        return self.growth.work_rate if self.limit.unit else self.growth.trend.rate

    @property
    def passed(self) -> bool:
        return self.value <= self.limit.size

    @property
    def name(self) -> str:
        return _name(self.view, "steady growth")


AnyVerdict = Verdict | GrowthVerdict | SteadyVerdict


class Case(NamedTuple):
    """The verdicts on one test of a suite, or on all the files together."""

    program: str
    name: str  # empty for all the files
    verdicts: list[AnyVerdict]
    is_new: bool = False  # the base has no such test

    @property
    def passed(self) -> bool:
        return all(each.passed for each in self.verdicts)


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
    else:
        require_certainty(view.profile.path, metric, limit - verdict.value, [(view.heap, verdict.value)])
    return verdict


def check_growth(
    old: View, new: View, allowances: dict[Metric, Fraction | int | None]
) -> list[GrowthVerdict]:
    """An allowance is a share of the old value, an amount, or None if only leaks at new sites fail."""
    matchers: dict[tuple[str, Metric | None], Matcher] = {}
    verdicts = []
    for metric, allowed in allowances.items():
        require_same_coverage(old.profile, new.profile, metric)
        for was in budgeted_views(old, metric):
            now = new.for_metric(metric).of_heap(was.heap.name)
            for view in (was, now):
                _require_everywhere(view, metric)
            base, value = was.total(metric.name), now.total(metric.name)
            amount = math.floor(base * allowed) if isinstance(allowed, Fraction) else allowed
            verdict = GrowthVerdict(now, metric, value, base, amount, metric)
            verdicts.append(verdict)
            if amount is not None and value - base > amount:
                verdict.cause = TOTAL
            else:
                room = 0 if amount is None else base + amount - value
                require_certainty(now.profile.path, metric, room, [(was.heap, base), (now.heap, value)])
            if metric.of_holders and verdict.cause:
                verdict.grown = _grown(changed_holders(old, new, matcher_of(old, new)))
            elif verdict.cause or (metric.name in LEAK_METRICS and now.total(metric.blocks) + value):
                key = was.heap.name, None if verdict.cause else metric
                if key not in matchers:
                    matchers[key] = matcher_of(was, now, only=key[1])
                _blame(verdict, matchers[key], allowed if isinstance(allowed, int) else 0)
    return verdicts


def _grown(sites: list[SiteChange]) -> list[SiteChange]:
    return [site for site in sites if site.growth > 0]


def _blame(verdict: GrowthVerdict, matcher: Matcher, allowed_at_new_sites: int) -> None:
    """A leak that was fixed pays for no other."""
    metric = verdict.metric
    grown = _grown(matcher.sites(metric))
    at_new_sites = [site for site in grown if not site.old]
    if verdict.cause:
        verdict.grown = grown
    elif sum(site.new for site in at_new_sites) > allowed_at_new_sites:
        verdict.cause, verdict.grown = NEW_SITES, at_new_sites
    elif verdict.allowed is not None and sum(site.growth for site in grown) > verdict.allowed:
        verdict.cause, verdict.grown = HIDDEN, grown
    elif not allowed_at_new_sites:  # lost blocks of no bytes, such as handles
        blocks = Metric(metric.blocks, "count", "lost blocks")
        if empty := [site for site in matcher.sites(blocks) if not site.old]:
            verdict.cause, verdict.grown, verdict.unit = NEW_SITES, empty, blocks


def check_steady(view: View, limit: Rate) -> list[SteadyVerdict]:
    """Growth is a fault in any heap. Touched pages only repeat the others."""
    verdicts = []
    for each in view.every_heap():
        if each is not view and not each.heap.can_leak:
            continue
        _require_everywhere(each, METRICS["live"])
        if not (growth := growth_of(each, limit.unit)):
            most = max(len(checkpoints(part)) for part in view.profile.processes)
            raise MemlabError(
                f"{view.profile.path}: --max-steady needs {FEWEST_POINTS} checkpoints of one process, "
                f"not {most}; record with --checkpoint-every, and give all the files"
            )
        if limit.unit not in ("", growth.unit):
            known = f"; give it for each {growth.unit}, or for s, min or h" if growth.unit else ""
            raise MemlabError(f"--max-steady: these checkpoints do not count '{limit.unit}'{known}")
        verdicts.append(SteadyVerdict(each, growth, limit))
    return verdicts
