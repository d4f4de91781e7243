# SPDX-License-Identifier: GPL-2.0-or-later
"""Show who holds the memory of a running process, or of a core file, and what is lost.

The process needs no preparation. It pauses while its memory is copied, and
nothing runs in it. Options such as --suppressions=FILE and --holders=N are as
for 'memlab run --native'.
"""

import argparse
import contextlib
import json
import os
import re
import sys
import time

from memlab.commands import arguments
from memlab.errors import EXIT_OK, MemlabError
from memlab.files import write_output
from memlab.inspecting import results
from memlab.inspecting.inspector import Inspector, NotNowError
from memlab.live import processes
from memlab.live.target import GoneError
from memlab.names import printable
from memlab.reports.output import warn
from memlab.units import format_duration, format_size, parse_count, parse_duration, plural

EXAMPLES = """\
  memlab inspect 1234
  memlab inspect 1234 --every 5m --count 6      # which holder grows
  memlab inspect 1234 -o before.json
  memlab inspect core.1234 ./server
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] PID\n       %(prog)s [options] CORE [PROGRAM]"
    parser.add_argument("subject", metavar="PID | CORE", help="a running process, or a core file")
    parser.add_argument("program", metavar="PROGRAM", nargs="?", help="the program that left the core file")
    parser.add_argument(
        "--every",
        metavar="TIME",
        type=arguments.argument(parse_duration),
        help="inspect it again and again, such as every 5m, until Ctrl-C; then show what grows",
    )
    parser.add_argument(
        "--count", metavar="N", type=arguments.argument(parse_count), help="end --every after N times"
    )
    parser.add_argument(
        "--sysroot", metavar="FOLDER", help="has the libraries of the machine that wrote the core file"
    )
    results.add_arguments(parser, "memlab.inspect.PID.0001, .0002 and so on")


def _inspect_process(
    args: argparse.Namespace, inspector: Inspector, pid: int, number: int, path: str
) -> bytes:
    with results.memory_file() as file:
        inspector.visit("process", pid, [f"--number={number}", *args.passed_on], file.fileno())
        profile = results.contents(file)
    write_output(path, profile)
    return profile


def _say_cost(profile: bytes, path: str) -> None:
    document = json.loads(profile)
    size, blocks = (
        sum(each.get(key, 0) for each in document["heaps"][0]["stacks"]) for key in ("live", "live_blocks")
    )
    pause = format_duration(max(document["inspection"].get("paused_us", 0) / 1000, 1))
    heap = f"{format_size(size)} in {plural(blocks, 'block')}"
    print(f"{printable(path)}: {heap}; the process paused for {pause}", file=sys.stderr)


def _inspect_core(args: argparse.Namespace) -> None:
    if args.every is not None:
        raise MemlabError("--every needs a running process")
    if args.sysroot and not os.path.isdir(args.sysroot):
        raise MemlabError(f"{args.sysroot}: no such folder")
    path = args.output if args.output is not None else f"memlab.inspect.{os.path.basename(args.subject)}"
    results.check_writable(path)
    words = ["core", args.subject, *args.passed_on]
    words += [f"--program={args.program}"] if args.program else []
    words += [f"--sysroot={os.path.abspath(args.sysroot)}"] if args.sysroot else []
    with results.memory_file() as file:
        Inspector().run(words, file.fileno())
        write_output(path, results.contents(file), inputs=[args.subject, *filter(None, [args.program])])
    results.report(args, [path])


def _inspect_once(args: argparse.Namespace, pid: int, name: str) -> None:
    number = 0 if args.output is not None else results.next_number(name)
    path = results.numbered(name, number) if number else name
    results.check_writable(path)
    _say_cost(_inspect_process(args, Inspector(), pid, number, path), path)
    results.report(args, [path], f"To see what grows: memlab inspect {pid} --every 1m")


def _inspect_series(args: argparse.Namespace, pid: int, name: str) -> None:
    if name == "-" or (os.path.exists(name) and not os.path.isfile(name)):
        raise MemlabError(f"--every writes {name}.0001 and so on, so -o needs a file's name")
    results.check_writable(results.numbered(name, 1))
    inspector, birth = Inspector(), processes.birth(pid)
    paths: list[str] = []
    try:
        with contextlib.suppress(KeyboardInterrupt):
            number = results.next_number(name)
            while True:
                began, path = time.monotonic(), results.numbered(name, number)
                if paths and processes.birth(pid) != birth:
                    raise GoneError(f"process {pid} has ended")
                try:
                    profile = _inspect_process(args, inspector, pid, number, path)
                except NotNowError as error:
                    if not paths:
                        raise
                    warn(f"one inspection is left out: {error}")
                else:
                    paths.append(path)
                    number += 1
                    _say_cost(profile, path)
                if len(paths) == args.count:
                    break
                _wait(pid, birth, began + args.every / 1000)
    except GoneError as error:
        if not paths:
            raise
        warn(str(error))
    finally:
        if paths:
            results.report(args, paths)


def _wait(pid: int, birth: list[str], until: float) -> None:
    """Ends early if the process does."""
    while (left := until - time.monotonic()) > 0 and processes.birth(pid) == birth:
        time.sleep(min(left, 1))


def run(args: argparse.Namespace) -> int:
    if args.count is not None and (args.every is None or not args.count):
        raise MemlabError("--count needs --every, and a number from 1")
    if args.program or not re.fullmatch(r"\s*[0-9]+\s*", args.subject):
        _inspect_core(args)
        return EXIT_OK
    if args.sysroot:
        raise MemlabError(
            "--sysroot is for a core file; the files of a running process are found by themselves"
        )
    pid = arguments.parse_pid(args.subject)
    name = args.output if args.output is not None else f"memlab.inspect.{pid}"
    (_inspect_once if args.every is None else _inspect_series)(args, pid, name)
    return EXIT_OK
