# SPDX-License-Identifier: GPL-2.0-or-later
"""The native recorder on ARM, from the bundle.

qemu-user refuses to make the companion, so a thread of the program halts the others and takes the snapshot.
"""

import shlex

import pytest

from support.native_parts import counts_in, hard_stacks
from support.paths import BUILD
from support.platforms import PLATFORMS
from support.running import Process, environment

on_arm = pytest.mark.parametrize(
    "platform", [each for each in PLATFORMS if each.qemu], ids=lambda each: each.name, indirect=True
)


def record(valgrind, program, *options):
    settings = [f"LD_PRELOAD={valgrind.bundle}/lib/libmemlab.so", f"MEMLAB_OPTIONS={shlex.join(options)}"]
    emulator = [
        valgrind.platform.qemu,
        "-L",
        valgrind.board,
        *(word for each in settings for word in ("-E", each)),
    ]
    run = Process([*emulator, program], valgrind.new_folder(), environment({})).finish()
    assert run.status == 0, run.stderr
    return run


@on_arm
def test_hard_stacks_equal_those_of_libgcc(build, valgrind, platform):
    signs = ["-mbranch-protection=standard"] if platform.name == "arm64" else []
    program, *plugins = hard_stacks(build, "-O2", *signs, built=BUILD / platform.name)
    counts = counts_in(valgrind.native(program, *plugins, env={"EMULATED": "1"}).stderr)
    assert counts["wrong"] == 0 and counts["recalled"] > 200 and counts["interrupted"] == 1


@on_arm
def test_counts_stacks_verdicts_and_vector_registers(build, valgrind, platform):
    program = build("native/wide_vectors.c", "-O2", "-funwind-tables")
    run = record(valgrind, program, "--show-leak-kinds=all")
    assert run.stdout == valgrind.native(program).stdout
    assert run.log.leaks["definite"] == (1001, 1) and run.log.record(2002).kind == "reachable"
    busiest = max(run.profile["heaps"][0]["stacks"], key=lambda row: row["allocations"])
    assert busiest["allocations"] == 100_000
    objects = [run.profile["frames"][index]["object"] for index in busiest["frames"]]
    assert objects[0] == str(program) and any("libc" in each for each in objects)
