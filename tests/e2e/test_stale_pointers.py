# SPDX-License-Identifier: GPL-2.0-or-later
"""Each source of stale pointers hides a leak with its remedy off, and does not with the defaults."""

from typing import NamedTuple

import pytest

SOURCE = "e2e/stale_pointers.c"
REMEDIES = ["dead-stack", "clear-frames", "clear-blocks", "gaps", "freed-chunks"]
PROMPT_REUSE = "--freelist-vol=0"


def without(remedy):
    return "--remedies=" + ",".join(other for other in REMEDIES if other != remedy)


class Case(NamedTuple):
    remedy_off: str
    lost: tuple = (1337, 1)
    options: tuple = ()
    level: str = "-O0"


CASES = {
    "below-sp": Case(without("dead-stack")),
    # glibc's clean-up would unmap the cached stack.
    "finished-thread": Case(without("dead-stack"), options=("--run-libc-freeres=no",)),
    # Only optimised frames are small enough to leave the pointer in a slot that exit does not write.
    "frames-of-exit": Case(without("clear-frames"), level="-O2"),
    "unwritten-array": Case(without("clear-frames")),
    "recycled-block": Case(without("clear-blocks"), options=(PROMPT_REUSE,)),
    "recycled-by-realloc": Case(without("clear-blocks"), options=(PROMPT_REUSE,)),
    "dangling": Case(PROMPT_REUSE, lost=(133700, 100)),
    "past-the-end": Case(without("gaps"), lost=(8 * (2**21 - 16), 8 * 17)),
    "pool-chunk": Case(without("freed-chunks")),
    "custom-block": Case(without("freed-chunks")),
}


@pytest.mark.parametrize("mode", CASES)
def test_remedy_turns_a_hidden_leak_into_memchecks_verdict(build, valgrind, mode):
    remedy_off, lost, options, level = CASES[mode]
    program = build(SOURCE, level)
    assert valgrind.memcheck(program, *options, args=[mode]).log.leaks["definite"] == lost

    fooled = valgrind.memlab(program, *options, remedy_off, args=[mode])
    assert fooled.log.leaks["definite"].bytes < lost[0], (
        "the stale pointer is not there: the test proves nothing"
    )

    run = valgrind.memlab(program, *options, args=[mode])
    assert run.stdout == ("recycled\n" if mode.startswith("recycled") else "")
    assert run.log.leaks["definite"] == lost


@pytest.mark.parametrize("mode", ["below-sp", "unwritten-array"])
def test_stack_remedies_hold_in_optimised_code(build, valgrind, mode):
    assert valgrind.memlab(build(SOURCE, "-O2"), args=[mode]).log.leaks["definite"] == (
        1337,
        1,
    )


def test_pointer_cut_off_by_realloc_does_not_come_back(build, valgrind):
    for tool in (valgrind.memcheck, valgrind.memlab):
        assert tool(build(SOURCE), args=["shrunk-and-grown"]).log.leaks["definite"] == (1337, 1)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_remedies_invent_no_leak(build, valgrind, level):
    log = valgrind.memlab(build("e2e/live_pointers.c", level), "--show-reachable=yes").log
    assert [log.record(size).kind for size in range(301, 306)] == ["reachable"] * 5


def frames_in_use(build, level):
    # With these two protections the coroutines would fail natively too.
    unprotected = ["-U_FORTIFY_SOURCE", "-fno-stack-clash-protection"]
    return build("e2e/frames_in_use.c", level, *unprotected, "-Wl,-z,now")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_frames_stay_as_they_are_and_only_their_stale_slots_are_ignored(build, valgrind, level):
    run = valgrind.memlab(frames_in_use(build, level), "--show-reachable=yes")

    assert run.stdout == "first second unchanged\n"
    assert [run.log.record(size).kind for size in range(101, 107)] == ["reachable"] * 6
    assert [run.log.record(size).kind for size in range(201, 206)] == ["definite"] * 5


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_helper_that_first_stored_to_the_heap_revives_a_stale_slot(build, valgrind, level):
    log = valgrind.memlab(build("verdicts/out_parameters.c", level), "--show-reachable=yes").log

    assert [log.record(size).kind for size in (101, 102)] == ["reachable"] * 2


def test_the_real_memcpy_revives_a_stale_slot(build, valgrind):
    run = valgrind.memlab(frames_in_use(build, "-O2"), "--show-reachable=yes", "--native-strings=no")

    assert run.log.record(103).kind == "reachable"


def test_stale_slots_of_hot_functions_would_hide_those_leaks(build, valgrind):
    run = valgrind.memlab(frames_in_use(build, "-O2"), "--show-reachable=yes", without("clear-frames"))

    assert [run.log.record(size).kind for size in range(201, 206)] == ["reachable"] * 5
