# SPDX-License-Identifier: GPL-2.0-or-later
"""Threads, thread-local storage, other stacks and faulting memory give memcheck's verdicts."""

import pytest
from comparing import ALL_KINDS, compile_dropin, every_build, same_as_memcheck, verdicts

two_builds = pytest.mark.parametrize("variant", ["c++-O0", "c-O2"])


@every_build
def test_live_and_finished_threads(valgrind, build, variant):
    run = same_as_memcheck(valgrind, compile_dropin(build, "threads.c", variant), ALL_KINDS)

    assert verdicts(run, 101 + 111, 102 + 112, 103 + 113, 401, 501) == ["reachable"] * 5
    assert verdicts(run, 104 + 114, 201 + 211, 202 + 212, 502) == ["definite"] * 4


@two_builds
def test_a_worker_calls_exit(valgrind, build, variant):
    program = compile_dropin(build, "threads.c", variant)
    run = same_as_memcheck(valgrind, program, ALL_KINDS, args=["worker-exits"])

    assert verdicts(run, 301, 502) == ["reachable"] * 2


def test_cached_stacks_keep_their_tls_but_not_their_frames(valgrind, build):
    run = same_as_memcheck(valgrind, compile_dropin(build, "threads.c"), ALL_KINDS, "--run-libc-freeres=no")

    assert verdicts(run, 201 + 211, 202 + 212) == ["definite", "reachable"]


@two_builds
@pytest.mark.parametrize("exit_in", ["main", "handler", "coroutine"])
def test_alternate_stacks_and_coroutines(valgrind, build, variant, exit_in):
    program = compile_dropin(build, "contexts.c", variant)
    # Memcheck's stacks end one frame after they leave the alternate stack.
    run = same_as_memcheck(valgrind, program, ALL_KINDS, "--num-callers=4", args=[exit_in])

    assert verdicts(run, 200 + 201 + 202, 300 + 301 + 302) == ["reachable", "definite"]
    assert verdicts(run, 401) == ["definite" if exit_in == "main" else "reachable"]
    if exit_in != "coroutine":
        assert verdicts(run, 101, 102) == ["definite" if exit_in == "main" else "reachable", "definite"]


def test_a_stack_goes_on_from_the_alternate_stack_to_main(valgrind, build):
    run = valgrind.memlab(compile_dropin(build, "contexts.c"), args=["main"])

    assert run.log.record(102).functions[-2:] == ["take_signal", "main"]


@two_builds
def test_memory_that_faults_when_read(valgrind, build, variant):
    run = same_as_memcheck(valgrind, compile_dropin(build, "faulting.c", variant), ALL_KINDS)

    assert verdicts(run, 101, 201, 203, 301, 303, 401) == ["reachable"] * 6
    assert verdicts(run, 102, 202, 302) == ["definite"] * 3
