# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs that run unprepared, and the commands that look into them."""

import json
import struct
import time
from pathlib import Path

from support.paths import MEMLAB_COMMAND, VALGRIND_LIB
from support.running import TIMEOUT_SECONDS, Process, environment

INSPECTOR = VALGRIND_LIB / "memlab-inspector"
CART, SESSION, LOST = 1000, 24, 1336  # glibc does not round these sizes
NT_FILE = 0x46494C45
PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")


class Shop(Process):
    """tests/programs/inspect/shop.cpp"""

    def __init__(self, program, folder, launcher=(), **options):
        super().__init__([*launcher, program], folder, environment(), **options)
        self.tell("faults")

    def tell(self, line):
        print(line, file=self.stdin, flush=True)
        return int(self.stdout.readline())


def start_memlab(folder, *words, launcher=()):
    return Process([*launcher, MEMLAB_COMMAND, *words], folder, environment({"PYTHONDONTWRITEBYTECODE": 1}))


def run_memlab(folder, *words, status=0, launcher=()):
    run = start_memlab(folder, *words, launcher=launcher).finish()
    assert run.status == status, run.stdout + run.stderr
    return run


def run_inspector(*words, launcher=(), program=INSPECTOR):
    """Without the command around it, which takes most of the time."""
    return Process([*launcher, program, *words], "/", environment()).finish()


def inspect(*words):
    run = run_inspector(*words)
    assert run.status == 0, run.stderr
    return json.loads(run.stdout)


def total(profile, field):
    return sum(stack.get(field, 0) for stack in profile["heaps"][0]["stacks"])


def retained_by(profile, symbol):
    nodes = [node for node in profile["holders"]["nodes"] if node.get("symbol") == symbol]
    return sum(node["retained"] for node in nodes)


def live_by_line(profile):
    """Live blocks by the function and the line of every frame that led to them."""
    blocks = {}
    for stack in profile["heaps"][0]["stacks"]:
        for frame in (profile["frames"][index] for index in stack.get("frames", [])):
            place = frame.get("function", "").partition("(")[0], frame.get("line")
            blocks[place] = blocks.get(place, 0) + stack.get("live_blocks", 0)
    return blocks


def status_of(pid, field, file="status"):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def elf_note(owner, kind, body):
    padded = (part + bytes(-len(part) % 4) for part in (owner, body))
    return struct.pack("<III", len(owner), len(body), kind) + b"".join(padded)
