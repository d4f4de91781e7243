# SPDX-License-Identifier: GPL-2.0-or-later
"""Check a profile against budgets, as a gate in CI.

The exit status is 0 within budget, 1 over it, and 2 for a bad call or file,
for a run that had not finished, or for a budget on something that the
profile did not measure.
"""

import argparse
import sys
from fractions import Fraction

from memlab.analysis.budgets import Verdict, budgeted_views, check_growth, check_limit
from memlab.analysis.view import View
from memlab.commands import arguments
from memlab.commands.loading import load
from memlab.errors import EXIT_OK, EXIT_OVER_BUDGET, MemlabError
from memlab.files import write_output
from memlab.metrics import MAIN_METRICS, METRICS, Metric, metric_named
from memlab.model import Profile
from memlab.progress import Step, progress
from memlab.reports.output import open_output, warn
from memlab.reports.summary import print_title
from memlab.reports.verdicts import junit_xml, print_verdicts
from memlab.units import parse_count, parse_percent, parse_size

EXAMPLES = """\
  memlab check memlab.out.1234 --max-leaked 0 --max-peak 200M
  memlab check new.json --base old.json --max-growth 5% --junit memory.xml
  memlab check new.json --base old.json --metric peak --max-growth 10M
  memlab check memlab.out.1234 --focus render_frame --max-allocations 0
"""
_BUDGETED = [METRICS[name] for name in (*MAIN_METRICS, "possible")]
_GROWTH_DEFAULTS = ("leaked", "peak", "allocations")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE..."
    parser.add_argument("files", metavar="FILE", nargs="+", help="profiles, merged as by report")
    budgets = parser.add_argument_group("budgets")
    for metric in _BUDGETED:
        parse, metavar = (parse_size, "SIZE") if metric.unit == "bytes" else (parse_count, "N")
        budgets.add_argument(
            f"--max-{metric.name}", metavar=metavar, type=arguments.argument(parse), help=metric.meaning
        )
    budgets.add_argument(
        "--base",
        metavar="OLD",
        action="append",
        help="the profile to compare with; repeat it for each process",
    )
    budgets.add_argument(
        "--max-growth", metavar="AMOUNT", help="growth over --base: 5%%, or with --metric a size or a count"
    )
    budgets.add_argument(
        "-m",
        "--metric",
        action="append",
        type=arguments.argument(metric_named),
        help=f"what --max-growth applies to; may be repeated [{', '.join(_GROWTH_DEFAULTS)}]",
    )
    parser.add_argument(
        "--allow-unfinished",
        action="store_true",
        help="also check the profile of a process that was killed or is still running",
    )
    parser.add_argument("--junit", metavar="FILE", help="also write the result as JUnit XML")
    arguments.add_display_arguments(parser, "sites shown for a budget that failed [5]")
    arguments.add_view_arguments(parser)


def _allowed_growth(text: str, metric: Metric) -> Fraction | int:
    if text.strip().endswith("%"):
        return parse_percent(text)
    return parse_size(text) if metric.unit == "bytes" else parse_count(text)


def _check_call(args: argparse.Namespace, has_limits: bool) -> None:
    if (args.base is None) != (args.max_growth is None):
        raise MemlabError("--base and --max-growth go together")
    if args.metric and not args.base:
        raise MemlabError("--metric chooses what --max-growth applies to; give --base and --max-growth too")
    if not has_limits and not args.base:
        raise MemlabError("no budget to check; give one such as --max-leaked 0 or --max-peak 200M")
    if args.base and not args.metric and args.max_growth.strip() != "0" and "%" not in args.max_growth:
        raise MemlabError(f"--max-growth {args.max_growth}: write a percentage with %, or give --metric")


def _load(paths: list[str], args: argparse.Namespace, step: Step) -> Profile:
    profile = load(paths, step)
    if (unfinished := profile.unfinished) and not args.allow_unfinished:
        raise MemlabError(
            f"{unfinished[0].path}: the run had not finished (it was killed or is still running), "
            "so its figures are incomplete; --allow-unfinished checks them all the same"
        )
    return profile


def _growth_verdicts(args: argparse.Namespace, new: View, step: Step) -> list[Verdict]:
    old = View(_load(args.base, args, step), new.options)
    # What only the base has measured is asked for all the same, so that the gate cannot go blind unnoticed.
    metrics = args.metric or [METRICS[name] for name in _GROWTH_DEFAULTS if name in old.heap.columns]
    return [
        check_growth(
            was,
            new.for_metric(metric).of_heap(was.heap.name),
            metric,
            _allowed_growth(args.max_growth, metric),
        )
        for metric in metrics
        for was in budgeted_views(old, metric)
    ]


def run(args: argparse.Namespace) -> int:
    limits = {each: limit for each in _BUDGETED if (limit := getattr(args, f"max_{each.name}")) is not None}
    _check_call(args, bool(limits))
    top, style, inputs = (
        arguments.top_or(args, 5),
        arguments.frame_style(args),
        args.files + (args.base or []),
    )
    with progress(inputs) as step:
        view = View(_load(args.files, args, step), arguments.view_options(args))
        verdicts = [
            check_limit(each, metric, limit, top)
            for metric, limit in limits.items()
            for each in budgeted_views(view, metric)
        ]
        if args.base:
            verdicts += _growth_verdicts(args, view, step)
    if view.is_filtered and not view.rows:
        warn("no stack passes --focus and --ignore, so every total is 0")
    if args.junit is not None:
        write_output(args.junit, junit_xml(view.profile, verdicts, style, top), inputs=inputs)
    if args.junit != "-":
        out = open_output(sys.stdout)
        print_title(out, view.profile)
        print_verdicts(out, verdicts, style, top)
    return EXIT_OK if all(verdict.passed for verdict in verdicts) else EXIT_OVER_BUDGET
