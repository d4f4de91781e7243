# SPDX-License-Identifier: GPL-2.0-or-later
"""The result of `memlab check`, as text and as JUnit XML."""

import io
from collections.abc import Sequence
from xml.etree import ElementTree

from memlab.analysis.budgets import Verdict
from memlab.analysis.caveats import caveats
from memlab.model import Profile
from memlab.names import file_name, printable
from memlab.reports.changes import print_site_changes
from memlab.reports.findings import print_sites
from memlab.reports.frames import FrameStyle
from memlab.reports.output import Cell, Column, Output
from memlab.units import format_growth, plural


def _outcome(verdict: Verdict) -> str:
    show = verdict.metric.format
    if verdict.empty_leaks:
        return f"in {plural(verdict.empty_leaks, 'block')}, and a budget of 0 allows none"
    text = f"{'within' if verdict.passed else show(verdict.value - verdict.limit) + ' over'} the budget"
    text += f" of {show(verdict.limit)}"
    if verdict.base is not None:
        growth = f", {format_growth(verdict.base, verdict.value)}" if verdict.base != verdict.value else ""
        text += f" (was {show(verdict.base)}{growth})"
    return text


def _print_blame(out: Output, verdict: Verdict, style: FrameStyle, top: int) -> None:
    if verdict.largest:
        print_sites(out, verdict.largest, style)
    else:
        print_site_changes(out, verdict.metric, verdict.grown, style, top)


def print_verdicts(out: Output, verdicts: Sequence[Verdict], style: FrameStyle, top: int) -> None:
    rows: list[list[Cell]] = [
        [
            ("ok", "green") if verdict.passed else ("FAIL", "bold red"),
            verdict.name,
            (verdict.metric.format(verdict.value), "bold"),
            _outcome(verdict),
        ]
        for verdict in verdicts
    ]
    text = Column("", numeric=False)
    out.line()
    out.table([text, text, Column(""), text], rows)
    views = {verdict.view.heap.name: verdict.view for verdict in verdicts}
    for caveat in dict.fromkeys(each for view in views.values() for each in caveats(view)):
        out.line("  ", (caveat, "yellow"))
    failed = [verdict for verdict in verdicts if not verdict.passed]
    for verdict in failed:
        out.heading(
            verdict.name, "the largest sites" if verdict.largest else "the sites that grew", "bold red"
        )
        _print_blame(out, verdict, style, top)
    out.line()
    if failed:
        out.line((f"Over {len(failed)} of {plural(len(verdicts), 'budget')}.", "bold red"))
    else:
        out.line(("Within budget.", "bold green"))


def junit_xml(profile: Profile, verdicts: Sequence[Verdict], style: FrameStyle, top: int) -> bytes:
    """One test case a budget. Its names leave out the pid, so that a CI server can follow it over time."""
    command = profile.process.command
    name = printable(f"memlab.{file_name(command[0])}") if command else "memlab"
    counts = {"tests": str(len(verdicts)), "failures": str(sum(not each.passed for each in verdicts))}
    root = ElementTree.Element("testsuites", counts, errors="0")
    suite = ElementTree.SubElement(root, "testsuite", counts, errors="0", name=name)
    for verdict in verdicts:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=verdict.name)
        message = f"{verdict.metric.name} is {verdict.metric.format(verdict.value)}, {_outcome(verdict)}"
        if verdict.passed:
            ElementTree.SubElement(case, "system-out").text = message
        else:
            blame = io.StringIO()
            _print_blame(Output(blame), verdict, style, top)
            ElementTree.SubElement(
                case, "failure", message=message, type="OverBudget"
            ).text = blame.getvalue()
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"
