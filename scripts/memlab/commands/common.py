# SPDX-License-Identifier: GPL-2.0-or-later
"""Arguments and loading that several subcommands share."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from memlab.analysis.merge import merge
from memlab.analysis.view import View, ViewOptions
from memlab.errors import MemlabError
from memlab.metrics import MAIN_METRICS, METRICS, Metric, metric_named
from memlab.model import Profile
from memlab.progress import Step
from memlab.readers import read_profile
from memlab.readers.heads import thin_series
from memlab.reports.frames import FrameStyle
from memlab.reports.output import Output, warn
from memlab.units import parse_count, plural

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
    try:
        re.compile(text)
    except re.error:
        return re.compile(re.escape(text))
    return re.compile(text if text.startswith("(?") else f"{text}|{re.escape(text)}")


def add_metric_argument(parser: argparse.ArgumentParser, default: str) -> None:
    """Adds `args.metric`, a Metric or None; `default` says in the help what None means."""
    parser.add_argument(
        "-m",
        "--metric",
        type=argument(metric_named),
        help=f"{', '.join(MAIN_METRICS)}, retained, resident, faults, or another from the manual [{default}]",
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
            option, metavar="REGEX", type=parse_pattern, action="append", default=[], help=text
        )
    group.add_argument(
        "--all-frames", action="store_true", help="charge the allocator's caller, even inside a library"
    )


def add_display_arguments(parser: argparse.ArgumentParser, top: str) -> None:
    """Adds `args.top`, a number or None, and what `frame_style` reads."""
    parser.add_argument("-n", "--top", metavar="N", type=argument(parse_count), help=f"{top}; 0 for all")
    parser.add_argument("--full-names", action="store_true", help="keep template arguments and parameters")
    parser.add_argument("--full-stacks", action="store_true", help="show every caller of a site")


def frame_style(args: argparse.Namespace) -> FrameStyle:
    return FrameStyle(args.full_names, 0 if args.full_stacks else 2)


def top_or(args: argparse.Namespace, default: int) -> int:
    return default if args.top is None else int(args.top)


def load(paths: Sequence[str], step: Step = lambda _: None) -> Profile:
    """Read the files and merge them by process."""
    profiles = []
    chosen = thin_series(paths)
    for path in chosen:
        step(f"Reading {path}")
        profiles.append(read_profile(path))
        if unknown := profiles[-1].unknown_events:
            warn(
                f"{path}: passed over {plural(unknown, 'line')} with an event that this memlab does not know"
            )
    if len(chosen) < len(paths):
        warn(
            f"the series is large, so {len(chosen):,} of these {len(paths):,} files were read, evenly spaced"
        )
    step("Adding up stacks")
    return merge(profiles)


def view_options(args: argparse.Namespace) -> ViewOptions:
    """From the arguments of `add_view_arguments`."""
    return ViewOptions(args.heap, args.focus, args.ignore, args.alloc_fn, args.all_frames)


def default_metric(view: View) -> Metric:
    return METRICS["faults" if "faults" in view.heap.columns else "peak"]


def name_other_heaps(out: Output, view: View) -> None:
    """For what shows one heap at a time."""
    others = [heap.name for heap in view.profile.heaps if heap is not view.heap]
    if others and not view.options.heap:
        out.line()
        out.note(f"Other heaps, for --heap: {', '.join(others)}")


def load_view(paths: Sequence[str], args: argparse.Namespace, step: Step = lambda _: None) -> View:
    return View(load(paths, step), view_options(args))
