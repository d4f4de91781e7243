# SPDX-License-Identifier: GPL-2.0-or-later
"""Show what leaked, who holds the rest, what made the peak and what churns, for every heap.

Several files make one report. Processes are added up, with blocks inherited
through fork counted once; files from one process form a series, and from
four checkpoints on the report names what grows steadily.
"""

import argparse
import math
import sys
from fractions import Fraction

from memlab.analysis.estimates import as_measured
from memlab.analysis.grouping import FlatRow, flat_table
from memlab.analysis.outstanding import older_than
from memlab.analysis.overview import overviews
from memlab.analysis.tree import Node, build_tree
from memlab.analysis.view import View
from memlab.commands import arguments
from memlab.commands.loading import load
from memlab.errors import EXIT_OK, MemlabError
from memlab.metrics import Metric
from memlab.progress import Step, progress
from memlab.reports import as_json
from memlab.reports.output import open_output
from memlab.reports.overview import print_overviews, print_series_hint
from memlab.reports.overview_json import overviews_json
from memlab.reports.summary import print_heap_title, print_other_heaps, print_title, print_totals
from memlab.reports.tables import print_flat, print_tree
from memlab.units import parse_duration

EXAMPLES = """\
  memlab report memlab.out.1234
  memlab report memlab.out.1234 --metric leaked --top 20
  memlab report memlab.out.1234 --flat --metric allocations --ignore sqlite3
  memlab report memlab.out.1234 --top-down --focus handle_request
  memlab report memlab.out.* --json
  memlab report memlab.out.1234.0*                       # what grows from checkpoint to checkpoint
  memlab report memlab.out.1234 --metric retained --top-down
  memlab report memlab.out.1234 --heap opencl
  memlab report events.jsonl --older-than 30s
"""
_THRESHOLD = Fraction(1, 100)
_TREES = ("top-down", "bottom-up")
_LAYOUTS_OF = {"lines": ("flat", *_TREES), "sort": ("flat",), "threshold": _TREES}  # by option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE..."
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="a profile, a checkpoint, an event log or a massif.out file"
    )
    arguments.add_metric_argument(parser, "every finding; peak for a table or tree")
    arguments.add_display_arguments(
        parser, "sites of a finding [3; 10 with --metric] or rows of a table [20]"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with exact numbers")
    parser.add_argument(
        "--older-than",
        metavar="AGE",
        type=arguments.argument(parse_duration),
        help="of an event log's outstanding blocks, count only those as old as 30s, 5m...",
    )
    group = parser.add_argument_group("tables and trees")
    layout = group.add_mutually_exclusive_group()
    for name, text in (
        ("flat", "a table of functions with their own and cumulative values"),
        ("top-down", "a call tree from main to the allocation sites"),
        ("bottom-up", "a call tree from the allocation sites to their callers"),
    ):
        layout.add_argument(f"--{name}", dest="layout", action="store_const", const=name, help=text)
    group.add_argument("--lines", action="store_true", default=None, help="split functions by source line")
    group.add_argument("--sort", choices=("self", "cum"), help="the table's order [self; cum for retained]")
    group.add_argument(
        "--threshold",
        metavar="PERCENT",
        type=arguments.argument(arguments.parse_share),
        help="fold tree nodes below this share of the total [1%%]",
    )
    arguments.add_view_arguments(parser)


def _analyse(view: View, metric: Metric, args: argparse.Namespace) -> list[FlatRow] | Node:
    samples = view.samples(metric)
    if args.layout == "flat":
        rows = flat_table(samples, by_line=args.lines)
        return sorted(rows, key=lambda row: -row.cumulative) if args.sort == "cum" else rows
    minimum = math.ceil(samples.total * (_THRESHOLD if args.threshold is None else args.threshold))
    bottom_up = args.layout == "bottom-up"
    return build_tree(samples, bottom_up=bottom_up, by_line=args.lines, minimum=minimum, fold_recursion=True)


def _load(args: argparse.Namespace, step: Step) -> View:
    profile = load(args.files, step)
    if args.older_than is not None:
        profile = older_than(profile, args.older_than)
    return View(profile, arguments.view_options(args))


def _report_findings(args: argparse.Namespace) -> None:
    top = arguments.top_or(args, 10 if args.metric else 3)
    with progress(args.files) as step:
        found = overviews(_load(args, step), args.metric, top)
    if args.json:
        as_json.print_json(overviews_json(found, top))
        return
    out, view = open_output(sys.stdout), found[0].view
    print_title(out, view.profile)
    print_overviews(out, found, arguments.frame_style(args), top, threads=not args.metric)
    print_series_hint(out, view)


def _report_layout(args: argparse.Namespace) -> None:
    with progress(args.files) as step:
        view = _load(args, step)
        metric, top = args.metric or view.default_metric, arguments.top_or(args, 20)
        measured = view.for_metric(metric)
        args.lines = bool(args.lines)
        if metric.of_holders:  # a holder is known by its line, and retains its cumulative bytes
            args.lines, args.sort = True, args.sort or "cum"
        result = _analyse(measured, metric, args)
    if not metric.of_holders:
        view = measured
    if args.json:
        document = {**as_json.summary_json(view), "metric": metric.name, "total": measured.total(metric.name)}
        if isinstance(result, Node):
            document["tree"] = as_json.tree_json(result, by_line=args.lines)
        else:
            document["flat"] = as_json.flat_json(result[: top or None], by_line=args.lines)
        as_json.print_json(document)
        return
    out, style = open_output(sys.stdout), arguments.frame_style(args)
    print_title(out, view.profile)
    print_heap_title(out, view)
    print_totals(out, view, metric)
    metric = as_measured(measured.heap, metric)
    if isinstance(result, Node):
        print_tree(out, metric, result, style, bottom_up=args.layout == "bottom-up", by_line=args.lines)
        if args.layout == "top-down" and not measured.heap.truncated.isdisjoint(measured.rows):
            out.line()
            out.note("Some stacks were cut short and start below main; record with a larger --depth.")
    else:
        print_flat(out, metric, result, style, top=top, by_line=args.lines)
    print_other_heaps(out, view)


def run(args: argparse.Namespace) -> int:
    for option, layouts in _LAYOUTS_OF.items():
        if getattr(args, option) is not None and args.layout not in layouts:
            raise MemlabError(f"--{option} needs --{' or --'.join(layouts)}")
    (_report_layout if args.layout else _report_findings)(args)
    return EXIT_OK
