# SPDX-License-Identifier: GPL-2.0-or-later
"""The result of `memlab check`, as text and as JUnit XML."""

import io
from collections.abc import Sequence
from xml.etree import ElementTree

from memlab.analysis.budgets import NEW_SITES, TOTAL, AnyVerdict, Case, GrowthVerdict, SteadyVerdict, Verdict
from memlab.analysis.caveats import caveats
from memlab.analysis.estimates import as_measured
from memlab.names import printable
from memlab.reports.changes import print_site_changes
from memlab.reports.findings import print_sites
from memlab.reports.frames import FrameStyle
from memlab.reports.growth import holder_label, print_growers
from memlab.reports.output import Cell, Column, Output
from memlab.units import format_growth, format_rate, format_work_rate, plural

_ALL = "all processes"
_TEXT = Column("", numeric=False)


def _value(verdict: AnyVerdict) -> str:
    if isinstance(verdict, SteadyVerdict):
        rate, unit = verdict.value, verdict.limit.unit
        return "none" if not rate else format_work_rate(rate, unit) if unit else format_rate(rate)
    return as_measured(verdict.view.heap, verdict.metric).format(verdict.value)


def _against(verdict: Verdict | GrowthVerdict, limit: int) -> str:
    show = verdict.metric.format
    return (
        f"{'within' if verdict.passed else show(verdict.value - limit) + ' over'} the budget of {show(limit)}"
    )


def _growth_outcome(verdict: GrowthVerdict) -> str:
    show, sites = verdict.metric.format, plural(len(verdict.grown), "site")
    grown = sum(site.growth for site in verdict.grown)
    if verdict.cause == NEW_SITES:
        amount = show(grown) if verdict.unit is verdict.metric else plural(grown, "block")
        text = f"{amount} at {sites} that had none"
    elif verdict.allowed is None:
        text = "no leak at a new site"
    elif verdict.cause in ("", TOTAL):
        text = _against(verdict, verdict.base + verdict.allowed)
    else:
        text = f"{show(grown)} more at {sites}, and the budget allows {show(verdict.allowed)}"
    growth = f", {format_growth(verdict.base, verdict.value)}" if verdict.base != verdict.value else ""
    return f"{text} (was {show(verdict.base)}{growth})"


def _outcome(verdict: AnyVerdict) -> str:
    if isinstance(verdict, GrowthVerdict):
        return _growth_outcome(verdict)
    if isinstance(verdict, SteadyVerdict):
        holders = [] if verdict.passed else verdict.growth.steady_holders
        fastest = max(holders, key=lambda each: each.trend.rate, default=None)
        where = f", most in {holder_label(fastest)}" if fastest else ""
        return f"{'within' if verdict.passed else 'over'} the budget of {verdict.limit.text}{where}"
    if verdict.empty_leaks:
        return f"in {plural(verdict.empty_leaks, 'block')}, and a budget of 0 allows none"
    return _against(verdict, verdict.limit)


def _blamed(verdict: AnyVerdict) -> str:
    if isinstance(verdict, GrowthVerdict):
        return "the new sites" if verdict.cause == NEW_SITES else "the sites that grew"
    return "the largest sites" if isinstance(verdict, Verdict) else "what grows"


def _print_blame(out: Output, verdict: AnyVerdict, style: FrameStyle, top: int) -> None:
    if isinstance(verdict, SteadyVerdict):
        print_growers(out, verdict.growth, verdict.view.profile, style, top)
    elif isinstance(verdict, GrowthVerdict):
        print_site_changes(out, verdict.unit, verdict.grown, style, top)
    elif verdict.largest:
        print_sites(out, verdict.largest, style)


def _mark(passed: bool) -> Cell:
    return ("ok", "green") if passed else ("FAIL", "bold red")


def _print_table(out: Output, verdicts: Sequence[AnyVerdict]) -> None:
    rows: list[list[Cell]] = [
        [_mark(each.passed), each.name, (_value(each), "bold"), _outcome(each)] for each in verdicts
    ]
    out.table([_TEXT, _TEXT, Column(""), _TEXT], rows)


def _print_failures(out: Output, verdicts: Sequence[AnyVerdict], style: FrameStyle, top: int) -> None:
    for verdict in verdicts:
        if not verdict.passed:
            out.heading(verdict.name, _blamed(verdict), "bold red")
            _print_blame(out, verdict, style, top)


def _print_caveats(out: Output, cases: Sequence[Case]) -> None:
    views = {id(verdict.view.heap): verdict.view for case in cases for verdict in case.verdicts}
    for caveat in dict.fromkeys(each for view in views.values() for each in caveats(view)):
        out.line("  ", (caveat, "yellow"))


def _summary(case: Case) -> str:
    failed = ", ".join(each.name for each in case.verdicts if not each.passed)
    return "; ".join(filter(None, (failed, "not in the base, so only its leaks are compared" * case.is_new)))


def print_cases(out: Output, cases: Sequence[Case], style: FrameStyle, top: int) -> None:
    """A suite gets a row for each test, and the budgets of only those that failed."""
    is_suite = any(case.name for case in cases)
    out.line()
    if is_suite:
        out.table([_TEXT] * 3, [[_mark(case.passed), case.name or _ALL, _summary(case)] for case in cases])
    else:
        _print_table(out, cases[0].verdicts)
    _print_caveats(out, cases)
    for case in cases:
        if is_suite and not case.passed:
            out.heading(f"== {case.name or _ALL}", style="bold magenta")
            _print_table(out, case.verdicts)
        _print_failures(out, case.verdicts, style, top)
    out.line()
    outcomes = [each.passed for each in cases] if is_suite else [each.passed for each in cases[0].verdicts]
    if all(outcomes):
        out.line(("Within budget.", "bold green"))
    elif is_suite:
        out.line(
            (f"Over budget in {outcomes.count(False):,} of {plural(len(outcomes), 'case')}.", "bold red")
        )
    else:
        out.line((f"Over {outcomes.count(False)} of {plural(len(outcomes), 'budget')}.", "bold red"))


def _message(verdict: AnyVerdict) -> str:
    what = "steady growth" if isinstance(verdict, SteadyVerdict) else verdict.metric.name
    return f"{what} is {_value(verdict)}, {_outcome(verdict)}"


def junit_xml(cases: Sequence[Case], style: FrameStyle, top: int) -> bytes:
    """A test case for each test of a suite, or else for each budget.

    The names leave out the pid, so that a CI server can follow them over time.
    """
    is_suite = any(case.name for case in cases)
    if not is_suite:
        cases = [Case(cases[0].program, each.name, [each]) for each in cases[0].verdicts]
    classes = [printable(f"memlab.{case.program}") if case.program else "memlab" for case in cases]
    counts = {"tests": str(len(cases)), "failures": str(sum(not each.passed for each in cases))}
    root = ElementTree.Element("testsuites", counts, errors="0")
    suite = ElementTree.SubElement(
        root, "testsuite", counts, errors="0", name="memlab" if is_suite else classes[0]
    )
    for case, name in zip(cases, classes, strict=True):
        element = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(case.name or _ALL))
        failed = [each for each in case.verdicts if not each.passed]
        message = printable("; ".join(map(_message, failed or case.verdicts)))
        if not failed:
            ElementTree.SubElement(element, "system-out").text = message
            continue
        blame = io.StringIO()
        if is_suite:
            _print_failures(Output(blame), failed, style, top)
        else:
            _print_blame(Output(blame), failed[0], style, top)
        ElementTree.SubElement(element, "failure", message=message, type="OverBudget").text = blame.getvalue()
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"
