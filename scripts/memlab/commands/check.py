# SPDX-License-Identifier: GPL-2.0-or-later
"""Check a profile against budgets, as a gate in CI.

The exit status is 0 within budget, 1 over it, and 2 for a bad call or file,
for a run that had not finished, or for a budget on something that the
profile did not measure.
"""

import argparse
import sys
from fractions import Fraction

from memlab.analysis.budgets import AnyVerdict, Case, budgeted_views, check_growth, check_limit, check_steady
from memlab.analysis.leftovers import later_profile, unwritten_profile
from memlab.analysis.suites import Test, pair_tests, tests_of
from memlab.analysis.view import View
from memlab.commands import arguments
from memlab.commands.loading import load, sides
from memlab.errors import EXIT_OK, EXIT_OVER_BUDGET, MemlabError
from memlab.files import write_output
from memlab.metrics import LEAK_METRICS, MAIN_METRICS, METRICS, USE_METRICS, Metric, metric_named
from memlab.model import Profile
from memlab.names import file_name
from memlab.progress import Step, progress
from memlab.reports.output import open_output, warn
from memlab.reports.summary import print_title
from memlab.reports.verdicts import junit_xml, print_cases
from memlab.units import parse_count, parse_percent, parse_rate, parse_size

EXAMPLES = """\
  memlab check memlab.out.1234 --max-leaked 0 --max-peak 200M
  memlab check new.json --base old.json --max-growth 5% --junit memory.xml
  memlab check new.json --base old.json --metric peak --max-growth 10M
  memlab check new-profiles/ --base old-profiles/ --max-growth 5% --junit memory.xml
  memlab check memlab.out.1234.0* --max-steady 1M/h
  memlab check memlab.out.1234 --focus render_frame --max-allocations 0
"""
_BUDGETED = [METRICS[name] for name in (*MAIN_METRICS, "possible", *USE_METRICS)]
_GROWTH_DEFAULTS = ("leaked", "peak", "allocations")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE..."
    parser.add_argument(
        "files", metavar="FILE", nargs="*", help="profiles, or folders of them, merged as by report"
    )
    budgets = parser.add_argument_group("budgets")
    for metric in _BUDGETED:
        parse, metavar = (parse_size, "SIZE") if metric.unit == "bytes" else (parse_count, "N")
        budgets.add_argument(
            f"--max-{metric.name}", metavar=metavar, type=arguments.argument(parse), help=metric.meaning
        )
    budgets.add_argument(
        "--max-steady",
        metavar="RATE",
        type=arguments.argument(parse_rate),
        help="steady growth over a series of checkpoints: 10K/s, 1M/h, 100/request or 0",
    )
    budgets.add_argument(
        "--each", action="store_true", help="hold each command to the fixed budgets, and not also their sum"
    )
    arguments.add_base_argument(budgets)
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


def _limits(args: argparse.Namespace) -> dict[Metric, int]:
    return {each: limit for each in _BUDGETED if (limit := getattr(args, f"max_{each.name}")) is not None}


def _check_call(args: argparse.Namespace) -> None:
    if args.max_growth is not None and not args.base:
        raise MemlabError("--max-growth and --base go together")
    if args.metric and args.max_growth is None:
        raise MemlabError("--metric chooses what --max-growth applies to; give --base and --max-growth too")
    if not _limits(args) and not args.base and args.max_steady is None:
        raise MemlabError("no budget to check; give one such as --max-leaked 0 or --max-peak 200M")
    if (
        args.max_growth is not None
        and not args.metric
        and args.max_growth.strip() != "0"
        and "%" not in args.max_growth
    ):
        raise MemlabError(f"--max-growth {args.max_growth}: write a percentage with %, or give --metric")


def _load(paths: list[str], args: argparse.Namespace, step: Step) -> Profile:
    profile = load(paths, step)
    if (unfinished := profile.unfinished) and not args.allow_unfinished:
        raise MemlabError(
            f"{unfinished[0].path}: the run had not finished (it was killed or is still running), "
            "so its figures are incomplete; --allow-unfinished checks them all the same"
        )
    return profile


def _require_latest_run(profile: Profile, args: argparse.Namespace) -> None:
    """What an earlier run left must not pass in place of this run's files."""
    for part in profile.processes:
        if later := later_profile(part):
            raise MemlabError(f"{part.path} is from an earlier run than {later}")
        if (missing := unwritten_profile(part)) and not args.allow_unfinished:
            raise MemlabError(
                f"the latest run has not written {missing} (it did not start, was killed or still runs), "
                f"so {part.path} may be from an earlier run; --allow-unfinished checks it all the same"
            )


def _fixed(args: argparse.Namespace, view: View, top: int) -> list[AnyVerdict]:
    return [
        check_limit(each, metric, limit, top)
        for metric, limit in _limits(args).items()
        for each in budgeted_views(view, metric)
    ]


def _against(args: argparse.Namespace, new: View, base: Profile, *, is_new: bool = False) -> list[AnyVerdict]:
    """A new test has no size to keep to, but it must not leak where no old test did."""
    old = View(base, new.options)
    # The base chooses the metrics. If the new run did not measure one, the gate then fails with an error.
    metrics = args.metric or [METRICS[name] for name in _GROWTH_DEFAULTS if name in old.heap.columns]
    allowances: dict[Metric, Fraction | int | None] = {METRICS["leaked"]: None}
    if args.max_growth is not None:
        allowances = {metric: _allowed_growth(args.max_growth, metric) for metric in metrics}
    if is_new:
        allowances = {metric: None for metric in allowances if metric.name in LEAK_METRICS}
    # A pool that the base never used has no known leaks.
    in_new_heaps = [
        check_limit(each, metric, allowed if isinstance(allowed, int) else 0, arguments.top_or(args, 5))
        for metric, allowed in allowances.items()
        if metric.name in LEAK_METRICS
        for each in budgeted_views(new, metric)
        if not base.has_heap(each.heap.name)
    ]
    return [*check_growth(old, new, allowances), *in_new_heaps]


def _cases(
    args: argparse.Namespace, view: View, base: Profile | None, top: int
) -> tuple[list[Case], list[Test]]:
    """The cases, and the tests that only the base has."""
    tests, gone = (
        pair_tests(base, view.profile) if base else ([(each, None) for each in tests_of(view.profile)], [])
    )
    # Two runs without any command in common are compared as wholes.
    is_paired = not base or any(old for _, old in tests)
    is_suite = len(tests) + len(gone) * is_paired > 1
    cases = []
    for test, old in tests if is_suite else ():
        own = View(test.profile, view.options) if test.profile.has_heap(view.heap.name) else None
        if not own:  # it never used the pool that --heap names
            continue
        verdicts = _fixed(args, own, top)
        if base and is_paired:
            verdicts += _against(args, own, old.profile if old else base, is_new=not old)
        if verdicts or (base and is_paired):
            cases.append(
                Case(test.command.program, test.name, verdicts, bool(base and is_paired and not old))
            )
    whole = [] if is_suite and (args.each or len(tests) == 1) else _fixed(args, view, top)
    if base and not (is_suite and is_paired):
        whole += _against(args, view, base)
    if args.max_steady is not None:
        whole += check_steady(view, args.max_steady)
    if whole or not cases:
        command = view.profile.process.command
        cases.append(Case(file_name(command[0]) if command and not cases else "", "", whole))
    return cases, gone if is_paired else []


def run(args: argparse.Namespace) -> int:
    _check_call(args)
    files, base_files = sides(args)
    top, style, inputs = arguments.top_or(args, 5), arguments.frame_style(args), files + base_files
    with progress(inputs) as step:
        view = View(_load(files, args, step), arguments.view_options(args))
        _require_latest_run(view.profile, args)
        cases, gone = _cases(args, view, _load(base_files, args, step) if base_files else None, top)
    if view.is_filtered and not view.rows:
        warn("no stack passes --focus and --ignore, so every total is 0")
    if gone:
        warn(f"only the base has '{gone[0].name}'" + (f" and {len(gone) - 1:,} more" if gone[1:] else ""))
    if args.junit is not None:
        write_output(args.junit, junit_xml(cases, style, top), inputs=inputs)
    if args.junit != "-":
        out = open_output(sys.stdout)
        print_title(out, view.profile)
        print_cases(out, cases, style, top)
    return EXIT_OK if all(case.passed for case in cases) else EXIT_OVER_BUDGET
