# SPDX-License-Identifier: GPL-2.0-or-later
"""Show what grew and what shrank between two profiles.

Stacks are matched by function and file name, so the two may come from
different builds, in which addresses and line numbers have moved.
"""

import argparse
import sys

from memlab.analysis.caveats import require_same_coverage
from memlab.analysis.comparison import EXPLAINED, Comparison, compare_heaps
from memlab.analysis.cpu import cpu_profile
from memlab.analysis.view import View
from memlab.commands import arguments
from memlab.commands.loading import load
from memlab.errors import EXIT_OK
from memlab.progress import progress
from memlab.reports import as_json
from memlab.reports.changes import print_site_changes, print_total_changes
from memlab.reports.frames import FrameStyle
from memlab.reports.output import Output, open_output
from memlab.reports.summary import print_heap_title
from memlab.units import plural

EXAMPLES = """\
  memlab diff before.json after.json
  memlab diff memlab.out.1234 memlab.out.5678 --metric allocations --top 20
  memlab diff massif.out.1234 massif.out.5678 --json
  memlab diff memlab.out.1234.0001 memlab.out.1234.0009 --metric retained
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] OLD NEW"
    parser.add_argument(
        "old", metavar="OLD", help="a memlab.out or massif.out file, a folder or a quoted glob"
    )
    parser.add_argument("new", metavar="NEW", help="the one to compare with it")
    arguments.add_metric_argument(parser, ", ".join(EXPLAINED))
    arguments.add_display_arguments(parser, "sites that grew, and that shrank [3; 10 with --metric]")
    parser.add_argument("--json", action="store_true", help="print JSON, with exact numbers")
    arguments.add_view_arguments(parser)


def _print_comparison(out: Output, comparison: Comparison, style: FrameStyle, top: int) -> None:
    print_heap_title(out, comparison.new)
    out.line()
    print_total_changes(out, comparison.totals)
    for metric, verb, sites in comparison.sections():
        if sites:
            change = metric.format_change(sum(site.growth for site in sites))
            noun = "holder" if metric.of_holders else "site"
            out.heading(f"{metric.name} {verb}", f"{change} at {plural(len(sites), noun)}")
            print_site_changes(out, metric, sites, style, top)
    if not any(comparison.changes.values()):
        out.line()
        out.note(f"No site changed in {', '.join(metric.name for metric in comparison.changes)}.")


def _comparison_json(comparison: Comparison, top: int) -> as_json.Json:
    by_metric: dict[str, as_json.Json] = {
        metric.name: {"old": was, "new": now, "change": now - was} for metric, was, now in comparison.totals
    }
    for metric, verb, sites in comparison.sections():
        by_metric[metric.name][verb] = [as_json.change_json(site) for site in sites[: top or None]]
    return {"heap": comparison.new.heap.name, "metrics": by_metric}


def run(args: argparse.Namespace) -> int:
    with progress([args.old, args.new]) as step:
        new = View(load([args.new], step), arguments.view_options(args))
        old = load([args.old], step)
        if args.metric and args.metric.name == "cpu":
            new, old = new.for_metric(args.metric), cpu_profile(old)
        require_same_coverage(old, new.profile, args.metric)
        step("Matching stacks")
        comparisons = compare_heaps(old, new, args.metric)
    top = arguments.top_or(args, 10 if args.metric else 3)
    if args.json:
        first, *others = (_comparison_json(each, top) for each in comparisons)
        as_json.print_json({"old": args.old, "new": args.new, **first, "other_heaps": others})
        return EXIT_OK

    out = open_output(sys.stdout)
    for label, profile in (("old", old), ("new", new.profile)):
        facts = filter(None, (profile.process.command_line, profile.ending.describe()))
        out.line(f"{label}: ", (profile.path, "bold"), (f"  {', '.join(facts)}", "dim"))
    for comparison in comparisons:
        _print_comparison(out, comparison, arguments.frame_style(args), top)
    old_names, new_names = ({heap.name for heap in each.heaps} for each in (old, new.profile))
    if old_names != new_names and not args.heap:
        out.line()
        out.note(
            f"Heaps that only one of the two has are not compared: {', '.join(sorted(old_names ^ new_names))}"
        )
    return EXIT_OK
