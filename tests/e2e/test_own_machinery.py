# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs that manage their own stacks, threads or code, or have a function under an allocator's name."""

import signal

import pytest

SOURCE = "e2e/own_machinery.c"


@pytest.mark.parametrize("mode", ["fibres", "clone"])
def test_what_lies_below_a_stack_in_the_same_memory_holds_blocks(build, valgrind, mode):
    run = valgrind.memlab(build(SOURCE), "--show-reachable=yes", "--fair-sched=yes", args=[mode])

    assert "77 bytes in 1 blocks are still reachable" in run.stderr
    assert "are definitely lost" not in run.stderr


def test_the_process_goes_on_while_its_only_thread_has_yet_to_start(build, valgrind):
    run = valgrind.memlab(build(SOURCE), args=["relay"], status=-signal.SIGABRT)

    assert run.profile["ending"]["kind"] == "signal"


def test_the_allocator_stays_hooked_in_a_copy_of_the_code(build, valgrind):
    run = valgrind.memlab(build(SOURCE, "-static"), args=["copied-code"])

    assert run.stdout.startswith("true: ")
    assert run.log.record(1337).functions == ["malloc", "replace_code_by_a_copy", "main"]


def test_a_programs_own_mallocx_runs(build, valgrind):
    assert valgrind.memlab(build(SOURCE), args=["mallocx"]).stdout.startswith("true: ")
