# SPDX-License-Identifier: GPL-2.0-or-later
"""Halts leave the program's calls, signals and threads as they were. MEMLAB_HALTS makes the scenes longer."""

import os

import pytest

from support.native_parts import HALTING_SCENES, counts_in, halter, hard_halts

HALTS = os.environ.get("MEMLAB_HALTS", "60")
RIGHTS = {"may trace": {}, "may not trace": {"MAY_NOT_TRACE": "1"}}


@pytest.fixture(scope="module")
def calls(build):
    return build("halting/blocking_calls.c", "-D_GNU_SOURCE", "-O2")


@pytest.mark.parametrize("rights", RIGHTS)
def test_every_blocking_call_ends_as_it_would_have(build, valgrind, calls, rights):
    run = valgrind.native(calls, 400, env={"LD_PRELOAD": halter(build), **RIGHTS[rights]})
    counts = counts_in(run.stderr)
    assert run.stdout == "" and counts["halts"] > 1 and counts["cut"] == 0


def test_the_calls_end_so_under_real_checkpoints_too(native, calls):
    run = native.memlab(calls, "--checkpoint-every=100ms", "--holders=0", args=[600])
    assert run.stdout == "" and "EINTR" not in run.stderr
    assert list(run.folder.glob("memlab.out.*.0001"))


@pytest.mark.parametrize("scene", HALTING_SCENES)
def test_a_hard_scene(build, valgrind, scene):
    counts = counts_in(valgrind.native(hard_halts(build), scene, HALTS).stderr)
    assert (counts["failures"], counts["cut"]) == (0, 0)


def test_quick_calls_go_on_without_the_right_to_trace(build, valgrind):
    run = valgrind.native(hard_halts(build), "quick_calls", HALTS, env=RIGHTS["may not trace"])
    assert counts_in(run.stderr)["cut"] == 0


def test_a_thread_that_never_answers_ends_the_halt_and_not_the_program(build, valgrind):
    run = valgrind.native(hard_halts(build), "silent_thread")
    assert "does not take signals" in run.stdout and counts_in(run.stderr)["halts"] >= 2


def test_a_stopped_program_is_halted_again_once_it_goes_on(build, valgrind):
    assert "stopped" in valgrind.native(hard_halts(build), "stopped").stdout
