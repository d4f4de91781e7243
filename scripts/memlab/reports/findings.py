# SPDX-License-Identifier: GPL-2.0-or-later
"""Findings as text: each site with its source line, its blocks and its callers."""

from collections.abc import Iterator, Sequence

from memlab.analysis.findings import Finding, Site
from memlab.names import short_name
from memlab.reports.frames import FrameStyle, print_source
from memlab.reports.losses import print_losses
from memlab.reports.output import Output
from memlab.units import format_percent, format_size, plural

_STYLES = {"leaked": "bold red", "possible": "bold yellow"}
_COUNTED_ABOVE = "lost indirectly and counted above"
_NOUNS = {"allocations": "allocation", "temporary": "block", "reallocs": "call", "faults": "page"}


def _figure_width(finding: Finding) -> int:
    values = (finding.rest, *(site.amount for site in finding.sites))
    return max(len(finding.metric.format(value)) for value in values)


def print_findings(
    out: Output, findings: Sequence[Finding], style: FrameStyle, among: Sequence[Finding]
) -> None:
    """The figures line up with those of the findings `among` which these stand."""
    width = max(map(_figure_width, among), default=0)
    for finding in findings:
        metric = finding.metric
        total = metric.format(finding.total)
        if metric.name in _NOUNS:
            total += f" {_NOUNS[metric.name]}{'s' * (finding.total != 1)}"
        detail = f"{total} from {plural(finding.site_count, 'site')}" if finding.sites else "none"
        out.heading(finding.title, detail, _STYLES.get(metric.name, "bold"))
        print_sites(out, finding, style, width)


def print_sites(out: Output, finding: Finding, style: FrameStyle, width: int = 0) -> None:
    metric, style = finding.metric, style.for_metric(finding.metric)
    rest, width = finding.rest, width or _figure_width(finding)
    indent = " " * (width + 13)

    def figures(value: int, is_counted_above: bool) -> tuple[str, str]:
        share = "" if is_counted_above else format_percent(value, finding.whole)
        return f"  {metric.format(value):>{width}}", f"  {share:>5}  "

    for site in finding.sites:
        value, share = figures(site.amount, site.is_counted_above)
        out.line((value, "bold"), share, *style.label(site.frame, style="bold"))
        print_source(out, indent, site.frame, site.view.profile)
        if facts := ", ".join(_facts(site)):
            out.line(indent, facts)
        style.print_callers(out, indent, site.stack)
        if site.is_of_leaks:
            print_losses(out, indent, site, style)
    if finding.site_count > len(finding.sites):
        others = plural(finding.site_count - len(finding.sites), "more site")
        others += f", {_COUNTED_ABOVE}" if finding.rest_is_counted_above else ""
        out.line(("".join(figures(rest, finding.rest_is_counted_above)) + others, "dim"))


def _facts(site: Site) -> Iterator[str]:
    columns, name = site.view.heap.columns, site.metric.name
    through = f" via {short_name(site.through)}" if site.through else ""
    if "live_blocks" not in columns:
        if through:
            yield through.lstrip()
    elif name == "faults":
        yield f"{format_size(site.total('allocated'))} first touched"
        yield f"{format_size(site.total('live'))} still in memory"
    elif name in ("resident", "stale"):
        live = site.total("live")
        yield f"{format_percent(site.value, live)} of {format_size(live)} live{through}"
    elif name in ("unread", "untouched"):
        blocks_made = f"{plural(site.total('allocations'), 'block')} of {_sizes(site)}"
        yield f"{format_percent(site.value, site.total('allocated'))} of {blocks_made}{through}"
        if name == "unread" and (untouched := site.total("untouched")):
            yield f"{'all' if untouched == site.value else format_size(untouched)} never written either"
    elif name in ("allocations", "temporary"):
        yield f"{_sizes(site)} each{through}"
        if name == "temporary":
            yield f"{format_percent(site.value, site.total('allocations'))} of this site's allocations"
    elif name in ("realloc_copied", "reallocs"):
        yield f"{plural(site.total('reallocs'), 'resize')} to {_sizes(site)}"
    elif site.metric.blocks:
        blocks = site.total(site.metric.blocks)
        each = f" of {_sizes(site, blocks)}" if blocks > 1 else ""
        yield f"{plural(blocks, 'block')}{each}{through}"
    if site.is_counted_above:
        yield _COUNTED_ABOVE
    elif site.behind:
        yield f"{format_size(site.total('definite'))} direct + {format_size(site.behind)} indirect"
    elif name == "leaked" and (indirect := site.total("indirect")):
        yield "lost indirectly" if indirect == site.value else f"{format_size(indirect)} lost indirectly"
    if len(paths := site.paths) > 1:
        yield f"{len(paths):,} call paths ({format_percent(paths[0], site.value)} by this one)"


def _sizes(site: Site, blocks: int = 0) -> str:
    """The range of sizes covers every block of a stack, so for only some `blocks` the mean is given."""
    columns = site.view.heap.columns
    rows = site.counted_rows
    if "min_size" not in columns:
        return f"{format_size(round(site.value / blocks))} on average" if blocks else "unknown size"
    smallest = min(columns["min_size"][row] for row in rows)
    largest = max(columns["max_size"][row] for row in rows)
    # Blocks under --ignore-fn have leak verdicts but no sizes.
    if smallest == largest and (largest or not blocks or not site.value):
        return format_size(largest)
    if blocks:
        return f"{format_size(round(site.value / blocks))} on average"
    return f"{format_size(smallest)} to {format_size(largest)}"
