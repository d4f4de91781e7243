# SPDX-License-Identifier: GPL-2.0-or-later
"""Show what leaked, what made the peak and what churns, each with its source line.

Several files make one report. Processes are added up, with blocks inherited
through fork counted once; files from one process form a series.
"""

import argparse
import math
import sys

from memlab.analysis.findings import Finding, Sites, findings
from memlab.analysis.grouping import FlatRow, flat_table
from memlab.analysis.tree import Node, build_tree
from memlab.analysis.view import View
from memlab.commands import common
from memlab.errors import EXIT_OK
from memlab.metrics import METRICS, Metric
from memlab.progress import progress
from memlab.reports import as_json
from memlab.reports.findings import print_findings
from memlab.reports.output import open_output
from memlab.reports.summary import print_breakdowns, print_title, print_totals
from memlab.reports.tables import print_flat, print_tree
from memlab.units import parse_percent

EXAMPLES = """\
  memlab report memlab.out.1234
  memlab report memlab.out.1234 --metric leaked --top 20
  memlab report memlab.out.1234 --flat --metric allocations --ignore sqlite3
  memlab report memlab.out.1234 --top-down --focus handle_request
  memlab report memlab.out.* --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE..."
    parser.add_argument("files", metavar="FILE", nargs="+", help="a memlab.out or massif.out file")
    common.add_metric_argument(parser, "every finding; peak for a table or tree")
    common.add_display_arguments(parser, "sites of a finding [3; 10 with --metric] or rows of a table [20]")
    parser.add_argument("--json", action="store_true", help="print JSON, with exact numbers")
    group = parser.add_argument_group("tables and trees")
    layout = group.add_mutually_exclusive_group()
    for name, text in (
        ("flat", "a table of functions with their own and cumulative values"),
        ("top-down", "a call tree from main to the allocation sites"),
        ("bottom-up", "a call tree from the allocation sites to their callers"),
    ):
        layout.add_argument(f"--{name}", dest="layout", action="store_const", const=name, help=text)
    group.add_argument("--lines", action="store_true", help="split functions by source line")
    group.add_argument("--sort", choices=("self", "cum"), default="self", help="the table's order [self]")
    group.add_argument(
        "--threshold",
        metavar="PERCENT",
        type=common.argument(parse_percent),
        default="1%",
        help="fold tree nodes below this share of the total [1%%]",
    )
    common.add_view_arguments(parser)


def _analyse(view: View, metric: Metric, args: argparse.Namespace) -> list[FlatRow] | Node:
    samples = view.samples(metric)
    if args.layout == "flat":
        rows = flat_table(samples, by_line=args.lines)
        return sorted(rows, key=lambda row: -row.cumulative) if args.sort == "cum" else rows
    minimum = math.ceil(samples.total * args.threshold)
    bottom_up = args.layout == "bottom-up"
    return build_tree(samples, bottom_up=bottom_up, by_line=args.lines, minimum=minimum, fold_recursion=True)


def _findings(view: View, args: argparse.Namespace) -> list[Finding]:
    if args.metric:
        return [Sites(view).finding(args.metric.meaning.capitalize(), args.metric, common.top_or(args, 10))]
    return findings(view, common.top_or(args, 3))


def _report_findings(args: argparse.Namespace) -> None:
    with progress(args.files) as step:
        view = common.load_view(args.files, args, step)
        found = _findings(view, args)
    if args.json:
        as_json.print_json({**as_json.summary_json(view), "findings": list(map(as_json.finding_json, found))})
        return
    out = open_output(sys.stdout)
    print_title(out, view.profile)
    print_totals(out, view)
    print_findings(out, found, common.frame_style(args))
    print_breakdowns(out, view, threads=not args.metric)


def _report_layout(args: argparse.Namespace) -> None:
    metric, top = args.metric or METRICS["peak"], common.top_or(args, 20)
    with progress(args.files) as step:
        view = common.load_view(args.files, args, step)
        result = _analyse(view, metric, args)
    if args.json:
        document = {**as_json.summary_json(view), "metric": metric.name}
        if isinstance(result, Node):
            document["tree"] = as_json.tree_json(result, by_line=args.lines)
        else:
            document["flat"] = as_json.flat_json(result[: top or None], by_line=args.lines)
        as_json.print_json(document)
        return
    out, style = open_output(sys.stdout), common.frame_style(args)
    print_title(out, view.profile)
    print_totals(out, view)
    if isinstance(result, Node):
        print_tree(out, metric, result, style, bottom_up=args.layout == "bottom-up", by_line=args.lines)
        if args.layout == "top-down" and not view.heap.truncated.isdisjoint(view.rows):
            out.line()
            out.note("Some stacks were cut short and start below main; record with a larger --depth.")
    else:
        print_flat(out, metric, result, style, top=top, by_line=args.lines)


def run(args: argparse.Namespace) -> int:
    (_report_layout if args.layout else _report_findings)(args)
    return EXIT_OK
