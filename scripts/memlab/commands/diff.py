# SPDX-License-Identifier: GPL-2.0-or-later
"""Show what grew and what shrank between two profiles.

Stacks are matched by function and file name, so the two may come from
different builds, in which addresses and line numbers have moved.
"""

import argparse
import sys
from dataclasses import replace

from memlab.analysis.diff import changed_sites, match_lines
from memlab.analysis.view import View
from memlab.commands import common
from memlab.errors import EXIT_OK
from memlab.metrics import MAIN_METRICS, METRICS, Metric
from memlab.progress import progress
from memlab.reports import as_json
from memlab.reports.changes import print_site_changes, print_total_changes
from memlab.reports.output import open_output
from memlab.units import plural

EXAMPLES = """\
  memlab diff before.json after.json
  memlab diff memlab.out.1234 memlab.out.5678 --metric allocations --top 20
  memlab diff massif.out.1234 massif.out.5678 --json
"""
_EXPLAINED = ("leaked", "peak", "live", "allocations")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] OLD NEW"
    parser.add_argument("old", metavar="OLD", help="a memlab.out or massif.out file")
    parser.add_argument("new", metavar="NEW", help="the one to compare with it")
    common.add_metric_argument(parser, ", ".join(_EXPLAINED))
    common.add_display_arguments(parser, "sites that grew, and that shrank [3; 10 with --metric]")
    parser.add_argument("--json", action="store_true", help="print JSON, with exact numbers")
    common.add_view_arguments(parser)


def _shared(old: View, new: View, names: tuple[str, ...]) -> list[Metric]:
    return [METRICS[name] for name in names if name in old.heap.columns and name in new.heap.columns]


def run(args: argparse.Namespace) -> int:
    with progress([args.old, args.new]) as step:
        new = common.load_view([args.new], args, step)
        old = View(common.load([args.old], step), replace(new.options, heap=new.heap.name))
        step("Matching stacks")
        explained = [args.metric] if args.metric else _shared(old, new, _EXPLAINED)
        matching = match_lines(old.frames, new.frames)
        changes = {each: changed_sites(old.samples(each), new.samples(each), matching) for each in explained}
    metrics = dict.fromkeys(_shared(old, new, MAIN_METRICS) + explained)
    totals = [(metric, old.total(metric.name), new.total(metric.name)) for metric in metrics]
    top = common.top_or(args, 10 if args.metric else 3)
    sections = [
        (metric, verb, [site for site in sites if (site.growth > 0) == (verb == "grew")])
        for metric, sites in changes.items()
        for verb in ("grew", "shrank")
    ]

    if args.json:
        by_metric: dict[str, as_json.Json] = {
            metric.name: {"old": was, "new": now, "change": now - was} for metric, was, now in totals
        }
        for metric, verb, sites in sections:
            by_metric[metric.name][verb] = [as_json.change_json(site) for site in sites[: top or None]]
        as_json.print_json({"old": args.old, "new": args.new, "heap": new.heap.name, "metrics": by_metric})
        return EXIT_OK

    out = open_output(sys.stdout)
    for label, view in (("old", old), ("new", new)):
        facts = filter(None, (view.profile.process.command_line, view.profile.ending.describe()))
        out.line(f"{label}: ", (view.profile.path, "bold"), (f"  {', '.join(facts)}", "dim"))
    out.line()
    print_total_changes(out, totals)
    for metric, verb, sites in sections:
        if sites:
            change = metric.format_change(sum(site.growth for site in sites))
            out.heading(f"{metric.name} {verb}", f"{change} at {plural(len(sites), 'site')}")
            print_site_changes(out, metric, sites, common.frame_style(args), top)
    if not any(changes.values()):
        out.line()
        out.note(f"No site changed in {', '.join(metric.name for metric in explained)}.")
    return EXIT_OK
