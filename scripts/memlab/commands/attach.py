# SPDX-License-Identifier: GPL-2.0-or-later
"""Record a running process for a while, and show which lines allocate what stays.

This loads the native recorder into the process, and takes its hooks out again
at the end. Verdicts and holders cover the whole heap. Other options are as for
'memlab run --native'.
"""

import argparse
import contextlib
import json
import math
import os
import shlex
import signal
import sys

from memlab.commands import arguments
from memlab.errors import EXIT_OK
from memlab.files import write_output
from memlab.inspecting import results
from memlab.inspecting.inspector import Inspector, has_called_exec, program_mark
from memlab.inspecting.recording import Recording
from memlab.live.target import GoneError
from memlab.reports.output import warn
from memlab.units import format_duration, parse_duration, parse_size

EXAMPLES = """\
  memlab attach 1234 --for 60s
  memlab attach 1234 --sample=512K -o busy.json      # until Ctrl-C
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] PID"
    parser.add_argument(
        "pid", metavar="PID", type=arguments.argument(arguments.parse_pid), help="a running process"
    )
    parser.add_argument(
        "--for",
        dest="duration",
        metavar="TIME",
        type=arguments.argument(parse_duration),
        help="how long to record, such as 60s [until Ctrl-C]",
    )
    parser.add_argument(
        "--sample",
        metavar="SIZE",
        type=arguments.argument(parse_size),
        help="record one block in so many bytes, such as 512K [every block]",
    )
    results.add_arguments(parser, "memlab.attach.PID.0001, .0002 and so on")


def _with_absolute_path(option: str) -> str:
    """The process has a working folder of its own."""
    name, _, value = option.partition("=")
    return (
        f"{name}={os.path.abspath(value)}"
        if value and name in ("--suppressions", "--extra-debuginfo-path")
        else option
    )


def _record(args: argparse.Namespace, recording: Recording) -> bytes:
    mark = program_mark(args.pid)
    with results.memory_file() as last, results.memory_file() as file:
        try:
            recording.offer_analyser()
            recording.tell("last", [last.fileno()])
            with contextlib.suppress(KeyboardInterrupt):
                length = "until Ctrl-C" if args.duration is None else f"for {format_duration(args.duration)}"
                print(f"Recording process {args.pid} {length}", file=sys.stderr)
                recording.wait(math.inf if args.duration is None else args.duration / 1000)
            recording.write_profile(file)
        except GoneError:
            event = "has called exec" if has_called_exec(args.pid, mark) else "has ended"
            if not (profile := results.contents(last)):
                raise GoneError(f"process {args.pid} {event}, and could write no profile before") from None
            warn(f"process {args.pid} {event}, so the profile shows its last moment")
            return profile
        with contextlib.suppress(GoneError):
            recording.ask("stop")
        profile = results.contents(file)
    if not json.loads(profile)["heaps"][0].get("leak_checked") and "--leak-check=no" not in args.passed_on:
        warn(
            f"process {args.pid} could not search its heap, as when it is near a limit on memory or tasks. "
            f"'memlab inspect {args.pid}' finds leaks and holders from outside"
        )
    return profile


def run(args: argparse.Namespace) -> int:
    name = f"memlab.attach.{args.pid}"
    path = args.output if args.output is not None else results.numbered(name, results.next_number(name))
    results.check_writable(path)
    options = [*map(_with_absolute_path, args.passed_on), f"--sample={args.sample or 0}"]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The inspector reads the options first, so that a bad one never reaches the process.
    with Recording(
        Inspector(), args.pid, [*options, f"--recorder-options={shlex.join(options)}"]
    ) as recording:
        profile = _record(args, recording)
    write_output(path, profile)
    results.report(args, [path])
    return EXIT_OK
