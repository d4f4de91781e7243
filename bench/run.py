# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures memlab beside its peers, in interleaved rounds, and prints Markdown tables of the medians."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from measure import Bench, BenchError, Sample
from programs import WORKLOADS
from runners import RUNNERS, VALGRIND
from suites import SUITES, Suite
from tables import Results


def names_from(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return text.split(",")

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="how often each run is repeated [3]")
    tables = {"--suites": list(SUITES), "--workloads": list(WORKLOADS), "--runners": list(RUNNERS)}
    for flag, known in tables.items():
        choices = f"some of {', '.join(known)} [all]"
        parser.add_argument(flag, type=names_from(known), default=known, metavar="A,B", help=choices)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def require_programs(workloads: list[str], runners: list[str]) -> None:
    commands = [["time"], *(WORKLOADS[w].command for w in workloads), *(RUNNERS[r].prefix for r in runners)]
    programs = {command[0] for command in commands if command and not command[0].startswith("./")}
    if missing := sorted(program for program in programs if not shutil.which(program)):
        raise BenchError(
            f"not installed: {', '.join(missing)}. The packages are in scripts/packages/bench.txt"
        )


def describe_machine(rounds: int) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    version = subprocess.check_output([VALGRIND, "--version"], text=True).strip()
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{gibibytes:.0f} GiB, {platform.freedesktop_os_release()['PRETTY_NAME']}, {version}. "
        f"Medians of interleaved rounds: {rounds}."
    )


def measure(workloads: list[str], runners: list[str], rounds: int) -> Results:
    samples: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="memlab-bench-") as folder:
        benches = [Bench(name, Path(folder)) for name in workloads]
        for number in range(rounds):
            # Each round starts with another runner, so that none always follows the same neighbour.
            first = number % len(runners)
            for bench in benches:
                for runner in runners[first:] + runners[:first]:
                    sample = bench.measure(runner)
                    samples[bench.name, runner].append(sample)
                    print(
                        f"[{number + 1}/{rounds}] {bench.name}, {runner}: {sample.seconds:.2f} s",
                        file=sys.stderr,
                    )
    return Results(workloads, runners, samples)


def select(arguments: argparse.Namespace) -> list[tuple[Suite, list[str], list[str]]]:
    chosen = []
    for suite in (SUITES[name] for name in arguments.suites):
        workloads = [name for name in suite.workloads if name in arguments.workloads]
        runners = [name for name in suite.runners if name in arguments.runners]
        if workloads and runners:
            require_programs(workloads, runners)
            chosen.append((suite, workloads, runners))
    if not chosen:
        raise BenchError("no suite has both one of those workloads and one of those runners")
    return chosen


def main() -> None:
    arguments = parse_arguments()
    chosen = select(arguments)
    print(describe_machine(arguments.rounds), flush=True)
    for suite, workloads, runners in chosen:
        results = measure(workloads, runners, arguments.rounds * suite.runs_per_round)
        tables = filter(None, (table(results) for table in suite.tables))
        print(f"\n### {suite.title}\n\n" + "\n".join(tables), end="", flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
