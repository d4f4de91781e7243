# SPDX-License-Identifier: GPL-2.0-or-later
"""Monitor commands, sent by the real vgdb to a running program."""

import re
import subprocess
from contextlib import contextmanager

import pytest
from comparing import PREFIX, assert_same_lines, compile_dropin, statements
from massif_trees import tree_lines

from support.callgrind import parse_callgrind
from support.massif import parse_massif
from support.paths import find_program

# A session is a list of monitor commands and of one-letter orders for the program.
LEAK_SESSION = [
    "leak_check",
    "leak_check",
    "l",
    "leak_check full increased",
    "leak_check summary any",
    "leak_check full definiteleak any",
    "leak_check full possibleleak any limited 2",
    "leak_check full kinds possible,reachable heuristics length64 any",
    "block_list 1..7 heuristics length64",
    "leak_check full reachable any",
    "block_list 8",
    "block_list 1..3 limited 1",
    "who_points_at {child}",
    "who_points_at {child} 176",
    "who_points_at {tail}",
    "who_points_at {head}",
    "f",
    "block_list 7",
    "leak_c f r c",
]


class Monitored:
    def __init__(self, process):
        self.process = process
        self.addresses = {}
        self.names = {}
        self._wait_until_ready()

    def _wait_until_ready(self):
        while (line := self.process.stdout.readline()) != "ready\n":
            name, address = line.split()
            self.addresses[name] = address
            self.names[int(address, 16)] = f"{name}{len(self.names)}"

    def order(self, letter):
        self.process.stdin.write(letter)
        self.process.stdin.flush()
        self._wait_until_ready()

    def send(self, command):
        """The reply, with the program's names in place of its blocks' addresses."""
        vgdb = [find_program("vgdb"), f"--pid={self.process.pid}", "--max-invoke-ms=0"]
        words = command.format(**self.addresses).split()
        reply = subprocess.run([*vgdb, *words], capture_output=True, text=True, check=True, timeout=60).stdout
        return re.sub(r"0x[0-9a-fA-F]+\b(?!:)", lambda match: self._name(int(match[0], 16)), reply)

    def _name(self, address):
        near = [
            f"{name}+{address - start}" for start, name in self.names.items() if 0 <= address - start < 32
        ]
        return near[0] if near else "0x0"


@contextmanager
def monitored(valgrind, build, tool, *options, variant="c-O2"):
    program = compile_dropin(build, "monitored.c", variant)
    with valgrind.start(tool, program, "--vgdb-poll=1000", *options) as process:
        yield Monitored(process)
        assert process.finish("q").status == 0


def reply_lines(reply):
    """The statements in their order, and then every other line. Lists of blocks go by address, so sorted."""
    lines = [match[2] if (match := PREFIX.match(line)) else line for line in reply.splitlines()]
    others = [line for line in lines if re.search(r"\[\d+\]|point|Searching|obsolete", line)]
    return [*statements(lines), *sorted(line for line in others if "Reachable blocks" not in line)]


def leak_session(program):
    lines = []
    for step in LEAK_SESSION:
        if len(step) == 1:
            program.order(step)
        else:
            reply = program.send(step)
            if "limited" in step:
                # Memcheck leaves the records that it does not print out of the totals.
                reply = reply.partition("LEAK SUMMARY")[0]
            lines += [f"> {step}", *reply_lines(reply)]
    assert "invalid loss record nr" in program.send("block_list 99")
    assert "n_errs_found 0 " in program.send("v.info n_errs_found")
    return lines


@pytest.mark.parametrize("variant", ["c-O0", "c++-O2"])
def test_leak_check_block_list_and_who_points_at(valgrind, build, variant):
    sessions = []
    for tool in ("memlab", "memcheck"):
        with monitored(valgrind, build, tool, "--run-cxx-freeres=no", variant=variant) as program:
            sessions.append(leak_session(program))

    assert_same_lines(*sessions)
    assert "*held0+16 points at child1+0" in sessions[0]
    assert "head5+0[640]" in sessions[0]


def test_xtmemory_and_xtleak(valgrind, build):
    files = []
    for tool in ("memlab", "memcheck"):
        with monitored(valgrind, build, tool, "--xtree-memory=full") as program:
            program.order("f")
            program.send("xtmemory")
            program.send("xtmemory named.kcg")
            program.send("leak_check xtleak")
            folder = program.process.folder
            paths = [*folder.glob("xtmemory.kcg.*.*"), folder / "named.kcg", *folder.glob("xtleak.kcg.*.*")]
            files.append([parse_callgrind(path) for path in paths])

    assert len(files[0]) == len(files[1]) == 3
    assert files[0][0].self_costs["lose_list"]["curB"] == 720
    for ours, theirs in zip(*files):
        assert set(theirs.events) <= set(ours.events)
        for function in ("lose_list", "hold_blocks", "main"):
            for event in theirs.events:
                assert ours.inclusive(function)[event] == theirs.inclusive(function)[event], (function, event)


def test_snapshot_detailed_snapshot_and_all_snapshots(valgrind, build):
    files = []
    for tool in ("memlab", "massif"):
        with monitored(valgrind, build, tool, "--time-unit=B", "--threshold=0") as program:
            program.order("l")
            for command in ("snapshot", "detailed_snapshot detailed", "all_snapshots all"):
                program.send(command)
            names = ("massif.vgdb.out", "detailed", "all")
            files.append([parse_massif(program.process.folder / name).snapshots for name in names])
    ([plain], [detailed], series), ([their_plain], [their_detailed], their_series) = files

    assert plain.heap == detailed.heap == their_plain.heap == 2000
    assert plain.tree is None
    assert_same_lines(tree_lines(detailed.tree), tree_lines(their_detailed.tree))
    assert {snapshot.heap for snapshot in series} == {snapshot.heap for snapshot in their_series}


def test_help_and_mistakes_leave_the_program_running(valgrind, build):
    commands = "leak_check block_list who_points_at xtmemory snapshot detailed_snapshot all_snapshots"
    with monitored(valgrind, build, "memlab") as program:
        help_text = program.send("help")
        mistakes = ["block_list 1", "block_list", "who_points_at", "who_points_at 0", "leak_check limited x"]
        replies = [program.send(command) for command in [*mistakes, "leak_check kinds lost", "xb {head}"]]

    assert all(command in help_text for command in commands.split())
    assert all(reply.strip() for reply in replies)
