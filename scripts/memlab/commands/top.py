# SPDX-License-Identifier: GPL-2.0-or-later
"""Watch a running program's heap by holder and by site, with what grows steadily first.

Keys: q quits, s sorts by growth or by size, c writes a checkpoint, and the
space bar pauses. In a pipe, or with --count, it prints one table after another.
"""

import argparse
import gc
import importlib.util
import os
import signal
import sys
import time
from itertools import count

from memlab.commands import arguments
from memlab.errors import EXIT_OK, MemlabError
from memlab.live.dashboard import Dashboard
from memlab.live.sampling import Sampler
from memlab.live.target import GoneError, Target
from memlab.reports.output import Output, open_output, warn
from memlab.units import parse_count, parse_duration

EXAMPLES = """\
  memlab top 1234
  memlab top 1234 --interval 30s --alloc-fn pool_get
  memlab top 1234 --heap opencl
  memlab top 1234 --count 10 --top 5 > growth.txt
"""
_KEYS = "q quit   s sort by {}   c checkpoint   space {}"
_TICK_S = 0.25  # how soon a new size of the terminal shows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] PID"
    arguments.add_target_arguments(parser)
    parser.add_argument(
        "-d",
        "--interval",
        metavar="TIME",
        type=arguments.argument(parse_duration),
        default="2s",
        help="between samples; longer where they would stop the program too often [2s]",
    )
    parser.add_argument(
        "--count", metavar="N", type=arguments.argument(parse_count), help="print N tables as text, then end"
    )
    parser.add_argument("--no-holders", action="store_true", help="skip the search, for shorter pauses")
    arguments.add_display_arguments(parser, "holders, and sites, in a table as text [10]")
    arguments.add_view_arguments(parser)


def _print_frame(out: Output, sampler: Sampler, dashboard: Dashboard, top: int) -> None:
    if sampler.last:
        for line in dashboard.lines(sampler.last, top=top):
            out.line(*line)
        out.line()
        sys.stdout.flush()


def _print_frames(sampler: Sampler, args: argparse.Namespace) -> None:
    out = open_output(sys.stdout)
    dashboard = Dashboard(arguments.frame_style(args), graphics=out.graphics)
    for number in range(args.count) if args.count else count():
        if number:
            time.sleep(max(args.interval / 1000, sampler.rest_s))
        sampler.take()
        _print_frame(out, sampler, dashboard, arguments.top_or(args, 10))


def _checkpoint(target: Target) -> str:
    try:
        return f"wrote {target.checkpoint().path}"
    except GoneError:
        raise
    except MemlabError as error:
        return str(error)


def _show_frames(sampler: Sampler, args: argparse.Namespace) -> None:
    from memlab.live.screen import open_screen

    sample = sampler.take()  # before the screen is taken, so that an error stays readable
    with open_screen() as screen:
        dashboard = Dashboard(arguments.frame_style(args), graphics=screen.graphics)
        taken, is_paused, message, drawn = time.monotonic(), False, "", None
        while True:
            state = id(sample), screen.size, dashboard.growing_first, is_paused, message
            if state != drawn:
                dashboard.width = screen.size[0]
                keys = _KEYS.format(
                    "size" if dashboard.growing_first else "growth", "resume" if is_paused else "pause"
                )
                screen.draw(
                    dashboard.lines(sample, height=screen.size[1] - 1),
                    [(message, "yellow") if message else (keys, "reverse")],
                )
                drawn = state
            wait = taken + max(args.interval / 1000, sampler.rest_s) - time.monotonic()
            key = screen.key(_TICK_S if is_paused else min(_TICK_S, max(0, wait)))
            if key in ("q", "Q", "\x1b"):
                return
            dashboard.growing_first ^= key == "s"
            is_paused ^= key == " "
            if key:
                message = _checkpoint(sampler.target) if key == "c" else ""
            if wait <= 0 and not is_paused and not key:
                sample, taken, message, drawn = sampler.take(), time.monotonic(), "", None


def run(args: argparse.Namespace) -> int:
    target = Target(args.pid, args.timeout)
    is_terminal = sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    is_interactive = is_terminal and not args.count and importlib.util.find_spec("rich")
    gc.enable()  # this command may run for days
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the terminal is restored
        signal.signal(number, signal.default_int_handler)
    sampler = Sampler(target, arguments.view_options(args), with_holders=not args.no_holders)
    try:
        (_show_frames if is_interactive else _print_frames)(sampler, args)
    except GoneError:
        if not sampler.last:
            raise
        if is_interactive:
            out = open_output(sys.stdout)
            _print_frame(out, sampler, Dashboard(arguments.frame_style(args), graphics=out.graphics), 5)
        warn(f"process {target.pid} has ended")
    return EXIT_OK
