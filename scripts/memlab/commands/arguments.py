# SPDX-License-Identifier: GPL-2.0-or-later
"""Arguments that several subcommands share."""

import argparse
import re
import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from memlab.analysis.view import ViewOptions
from memlab.errors import MemlabError
from memlab.metrics import MAIN_METRICS, metric_named
from memlab.reports.frames import FrameStyle
from memlab.units import parse_count, parse_duration, parse_percent

_T = TypeVar("_T")


def argument(parse: Callable[[str], _T]) -> Callable[[str], _T]:
    """Adapt a parser that raises MemlabError to argparse's `type`, which then names the option."""

    def convert(text: str) -> _T:
        try:
            return parse(text)
        except MemlabError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert


def parse_pattern(text: str) -> re.Pattern[str]:
    """A regular expression. A name pasted from a report, such as `operator new[]`, also matches itself."""
    if not text:
        raise MemlabError("an empty pattern would match every stack")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about syntax that a later Python may take otherwise
        try:
            re.compile(text)
            return re.compile(text if text.startswith("(?") else f"{text}|{re.escape(text)}")
        except (re.error, OverflowError, RecursionError):
            return re.compile(re.escape(text))


def parse_share(text: str) -> Fraction:
    share = parse_percent(text)
    if share > 1:
        raise MemlabError(f"'{text}' is more than 100%")
    return share


def parse_pid(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text.strip()):
        raise MemlabError(f"'{text}' is not a process id")
    return int(text)


def add_metric_argument(parser: argparse.ArgumentParser, default: str) -> None:
    """Adds `args.metric`, a Metric or None; `default` says in the help what None means."""
    parser.add_argument(
        "-m",
        "--metric",
        type=argument(metric_named),
        help=f"{', '.join(MAIN_METRICS)}, retained, resident, stale, unread, faults, cpu, "
        f"or another from the manual [{default}]",
    )


def add_base_argument(parser: argparse._ActionsContainer) -> None:
    """`loading.sides` reads it. The command's files need nargs="*", as they may come after the option."""
    parser.add_argument(
        "--base",
        metavar="OLD",
        nargs="+",
        action="append",
        help="what to compare with: profiles, a glob or a folder",
    )


def add_view_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("choosing stacks")
    group.add_argument("--heap", metavar="NAME", help="only this heap: malloc, or one that was tracked")
    for option, text in (
        ("--focus", "keep only stacks with a function, file name or library that matches"),
        ("--ignore", "drop stacks with a function, file name or library that matches"),
        ("--alloc-fn", "treat matching functions as allocators, and charge their callers"),
    ):
        group.add_argument(
            option, metavar="REGEX", type=argument(parse_pattern), action="append", default=[], help=text
        )
    group.add_argument(
        "--all-frames", action="store_true", help="charge the allocator's caller, even inside a library"
    )


def add_display_arguments(parser: argparse.ArgumentParser, top: str) -> None:
    """Adds `args.top`, a number or None, and what `frame_style` reads."""
    parser.add_argument("-n", "--top", metavar="N", type=argument(parse_count), help=f"{top}; 0 for all")
    parser.add_argument("--full-names", action="store_true", help="keep template arguments and parameters")
    parser.add_argument("--full-stacks", action="store_true", help="show every caller of a site")


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pid", metavar="PID", type=argument(parse_pid), help="a program under memlab, or its 'memlab run'"
    )
    parser.add_argument(
        "--timeout",
        metavar="TIME",
        type=argument(parse_duration),
        default="2m",
        help="how long to wait for the program's answer [2m]",
    )


def frame_style(args: argparse.Namespace) -> FrameStyle:
    return FrameStyle(args.full_names, 0 if args.full_stacks else 2)


def top_or(args: argparse.Namespace, default: int) -> int:
    return default if args.top is None else int(args.top)


def view_options(args: argparse.Namespace) -> ViewOptions:
    """From the arguments of `add_view_arguments`."""
    return ViewOptions(args.heap, args.focus, args.ignore, args.alloc_fn, args.all_frames)
