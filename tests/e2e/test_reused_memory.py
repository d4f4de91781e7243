# SPDX-License-Identifier: GPL-2.0-or-later
"""What the tool knows about memory does not outlive its use, and its remedies do not disturb the program."""

import re

import pytest


@pytest.mark.parametrize(
    "mode",
    ["pool", "signal-stack", "unmapped-signal-stack", "freed-signal-stack", "thread-stack", "coroutine"],
)
def test_memory_that_changed_its_purpose_neither_invents_nor_hides_a_leak(build, valgrind, mode):
    log = valgrind.memlab(build("e2e/reused_memory.c"), "--show-reachable=yes", args=[mode]).log

    assert (log.record(77).kind, log.record(1337).kind) == ("reachable", "definite")


def test_the_program_behaves_as_it_does_natively(build, valgrind):
    program = build("e2e/undisturbed.c", "-O2")
    run = valgrind.memlab(program)

    assert run.stdout == valgrind.native(program).stdout == "red zone: 1\nchild: 0\nafter realloc: 120\n"
    # Of 1,024 steps.
    assert int(re.search(r"moves: (\d+)", run.stderr)[1]) < 100
