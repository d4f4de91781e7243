# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs real programs under memlab and memcheck, and compares their loss records stack by stack.

    /usr/bin/python3 tests/differential/compare_real_programs.py [--details] [NAME...]

It needs the packages in scripts/packages/real-programs.txt. docs/compatibility.md explains the result.
"""

import argparse
import contextlib
import io
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from comparing import ALL_KINDS, MEMCHECKS_RULES
from real_programs import PROGRAMS, write_inputs

from support.log import Amount, parse_log
from support.running import Valgrind

LEAST_ALLOCATIONS = 10_000
OPTIONS = ["--leak-check=full", ALL_KINDS, "--keep-debuginfo=yes", "--child-silent-after-fork=yes"]
COLUMNS = ["Program", "Language", "Allocations", "Stacks", "Differing"]
# Each program runs three times: {name: (tool, further options)}
RUNS = {
    "memcheck": ("memcheck", []),
    "its rules": ("memlab", [MEMCHECKS_RULES]),
    "default": ("memlab", []),
}
COLUMNS += [f"{what}, {name}" for what in ("Lost", "Possibly lost") for name in RUNS]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_server(process, port):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise RuntimeError(f"{process.args} does not listen on port {port}")


def stop_server(process):
    """A signal that comes just before a server waits for events may go unnoticed, so it is repeated."""
    for _ in range(12):
        time.sleep(0.5)
        process.send_signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)
            return


def leak_log(name, program, folder, port):
    tool, rules = RUNS[name]
    executable, *args = program.words(port)
    # The outputs go to a folder of their own, or a program that lists its folder would see them.
    log_file = folder / "logs" / f"{program.name}.{name.replace(' ', '-')}.log"
    options = [*OPTIONS, *rules, f"--log-file={log_file}"]
    if tool == "memlab":
        options += [f"--{kind}-out-file={log_file.parent}/{kind}.out.%p" for kind in ("memlab", "massif")]
    valgrind = Valgrind(lambda: folder)
    with valgrind.start(tool, executable, *options, args=args, env=program.env) as process:
        if program.client:
            wait_for_server(process, port)
            program.client(port)
            stop_server(process)
        with contextlib.redirect_stdout(io.StringIO()):
            run = process.finish(timeout=300)
    if run.status != 0:
        raise RuntimeError(f"{program.name} ended with status {run.status} under {tool}:\n{run.stderr}")
    return parse_log(log_file.read_text(errors="replace"), run.pid)


def stack_key(message):
    """A frame's offset in its page tells unnamed functions apart, and is the same in both runs."""
    allocator, *callers = message.stack
    # Below the dynamic linker's entry, both tools take the program's arguments for return addresses.
    callers = [frame for frame in callers if frame.file or frame.object]
    return (allocator.function, *(f"{frame.function}@{frame.address % 4096:03x}" for frame in callers))


def by_stack(log):
    """{stack: {kind: Amount}}, with each bad free as a kind of its own."""
    stacks = defaultdict(dict)
    for message in log.messages:
        if message.headline.startswith(("Mismatched free", "Invalid free")):
            stacks[stack_key(message)][message.headline] = Amount(0, 1)
    for record in log.records:
        stack = stack_key(record)
        before = stacks[stack].get(record.kind, Amount(0, 0))
        stacks[stack][record.kind] = Amount(before.bytes + record.bytes, before.blocks + record.blocks)
    return stacks


def differences(theirs, ours):
    theirs, ours = by_stack(theirs), by_stack(ours)
    return [
        (stack, theirs[stack], ours[stack])
        for stack in sorted({*theirs, *ours})
        if theirs[stack] != ours[stack]
    ]


def describe(kinds):
    return (
        ", ".join(f"{kind} {size:,}/{blocks:,}" for kind, (size, blocks) in sorted(kinds.items()))
        or "nothing"
    )


def table_row(program, theirs, ours, by_default):
    lost = [log.leaks["definite"].bytes + log.leaks["indirect"].bytes for log in (theirs, ours, by_default)]
    possible = [log.leaks["possible"].bytes for log in (theirs, ours, by_default)]
    numbers = [theirs.usage.allocs, len(by_stack(theirs)), len(differences(theirs, ours)), *lost, *possible]
    return [program.name, program.language, *(f"{number:,}" for number in numbers)]


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def compare(programs, folder, details):
    # Under Valgrind this becomes the hard limit too, which no program may change, and memcached sets to 1024.
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    port = free_port()
    write_inputs(folder, port)
    (folder / "logs").mkdir()
    print_row(COLUMNS)
    print_row(["---"] * 2 + ["--:"] * (len(COLUMNS) - 2))
    for program in programs:
        theirs, ours, by_default = (leak_log(name, program, folder, port) for name in RUNS)
        print_row(table_row(program, theirs, ours, by_default))
        if theirs.usage.allocs < LEAST_ALLOCATIONS:
            raise RuntimeError(f"{program.name} did too little work to count")
        for stack, their_kinds, our_kinds in differences(theirs, ours) if details else []:
            print(f"    memcheck: {describe(their_kinds)}; memlab: {describe(our_kinds)}")
            print(f"        {' < '.join(stack)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every program")
    parser.add_argument("--details", action="store_true", help="list the stacks that differ, as bytes/blocks")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the inputs and logs")
    arguments = parser.parse_args()
    known = {program.name: program for program in PROGRAMS}
    if unknown := set(arguments.names) - set(known):
        parser.error(f"unknown: {' '.join(sorted(unknown))}; choose from {' '.join(known)}")
    if arguments.keep:
        arguments.keep.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        compare([known[name] for name in arguments.names or known], folder, arguments.details)


if __name__ == "__main__":
    main()
