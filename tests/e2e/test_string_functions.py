# SPDX-License-Identifier: GPL-2.0-or-later
"""memcpy and its kin run natively, and the program cannot tell."""

import signal

import pytest

from support.paths import line_of

SOURCE = "e2e/strings.c"


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, "-fno-builtin")


def test_results_equal_the_real_functions(valgrind, program):
    ours, real = valgrind.memlab(program), valgrind.memlab(program, "--native-strings=no")

    assert ours.stdout == real.stdout == valgrind.native(program).stdout
    assert ours.profile["instructions"] < real.profile["instructions"], "nothing was replaced"


def test_a_handler_can_resume_a_move_that_faulted(valgrind, program):
    run = valgrind.memlab(program, env={"FAULTS": "1"})

    assert run.stdout.endswith("2 right after 2 faults\n")


def test_a_fault_is_reported_at_the_programs_call(valgrind, program):
    run = valgrind.memlab(program, args=["crash"], status=-signal.SIGSEGV)

    assert "strlen" in run.stderr
    assert f"main (strings.c:{line_of(SOURCE, 'line: fault')})" in run.stderr


@pytest.mark.parametrize("options", [[], ["--track=use"]], ids=["plain", "use"])
def test_each_function_goes_on_from_where_it_faulted(valgrind, build, options):
    run = valgrind.memlab(build("e2e/lazy_strings.c", "-fno-builtin"), *options)
    last_vector = 32 * 4096 - 200 + 1 - 32

    # The result, the faults over 32 pages of which two stay open, and the address of the first.
    assert run.stdout.splitlines() == [
        "strlen right 32 3",
        "strcmp right 32 23",
        "memcmp right 32 5",
        "memcpy right 32 7",
        "down right 32 100",
        f"up right 32 {last_vector}",
        "again right 32 0",
    ]
