# SPDX-License-Identifier: GPL-2.0-or-later
"""The memory that a program maps for itself, which malloc's figures lack, as text and as JSON."""

from dataclasses import replace

from memlab.analysis.findings import Finding, Sites
from memlab.analysis.view import View
from memlab.metrics import METRICS
from memlab.reports.as_json import Json, finding_json
from memlab.reports.findings import print_sites
from memlab.reports.frames import FrameStyle
from memlab.reports.output import Output
from memlab.units import format_size


def at_peak_and_now(view: View, top: int) -> list[Finding]:
    """Of one process. Empty unless the view is of malloc's heap and its stacks have such mappings."""
    if not view.profile.own_mappings or view.heap.name != "malloc":
        return []
    alone = replace(view.profile, heaps=[view.profile.own_mappings])
    sites = Sites(View(alone, replace(view.options, heap=None)))
    found = [sites.finding("", METRICS[name], top) for name in ("peak", "live")]
    return found if found[0].sites else []


def print_own_mappings(out: Output, view: View, whose: str, style: FrameStyle, top: int) -> None:
    if not (found := at_peak_and_now(view, top)):
        return
    peak, now = found
    sizes = f"{format_size(peak.total)} in memory at their peak, {format_size(now.total)} at the end"
    out.heading(f"Anonymous mappings{whose}", sizes)
    print_sites(out, peak, style)
    out.line("  ", ("The heap's figures do not include these. --track=mmap profiles them.", "dim"))


def own_mappings_json(view: View, top: int) -> Json:
    found = at_peak_and_now(view, top)
    return {"own_mappings": {each.metric.name: finding_json(each) for each in found}} if found else {}
