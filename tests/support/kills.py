# SPDX-License-Identifier: GPL-2.0-or-later
"""Kills a recorded program at random instants, and compares what is left with the program's own count.

cd tests && PYTHONPATH=../scripts python3 -m support.kills 100
"""

import contextlib
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from memlab import installation
from memlab.commands.loading import load
from support.checkpoints import total
from support.compiling import Compiler
from support.lifetime import eventually
from support.native import LIFE, Native, children_of, has_ended
from support.paths import VALGRIND_LIB
from support.running import load_profile

NODE_SIZE = 48


def family(pid):
    with contextlib.suppress(OSError):
        return [pid, *(each for child in children_of(pid) for each in family(child))]
    return [pid]


def kill_once(life, folder, seed):
    """Every other time all of memlab's processes die with the program, as when a cgroup is killed."""
    options = ["--memlab-out-file=out", "--checkpoint-every=20ms", "--keep-checkpoints=3"]
    steps = ["busy-thread", "say ready", "grow-for-ever count"]
    with Native(lambda: folder).start(life, *options, args=steps) as process:
        assert process.stdout.readline() == "ready\n"
        eventually(lambda: (folder / "count").exists() and any((folder / "count").read_bytes()))
        time.sleep(random.Random(seed).uniform(0, 0.25))
        members = family(process.pid)
        for pid in members if seed % 2 else members[:1]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: all(map(has_ended, members)))
    count = int.from_bytes((folder / "count").read_bytes()[:8], sys.byteorder)
    installation.current.valgrind_lib = str(VALGRIND_LIB)
    profile = load([str(folder / "out")], lambda _: None)
    heap = profile.heaps[0]
    rows = [row for row, stack in enumerate(heap.stacks) if profile.frames[stack[0]].function == "grow"]
    assert sum(heap.columns["live"][row] for row in rows) in (count * NODE_SIZE, (count + 1) * NODE_SIZE)
    for path in folder.glob("out.0*"):
        assert total(load_profile(path), "definite") == 0, path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top:
        program = Compiler(Path(top))(LIFE)
        for number in range(int(sys.argv[1])):
            kill_once(program, Path(tempfile.mkdtemp(dir=top)), number)
    print(f"{sys.argv[1]} kills, and the live bytes were right after each")
