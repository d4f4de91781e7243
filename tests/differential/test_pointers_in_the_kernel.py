# SPDX-License-Identifier: GPL-2.0-or-later
"""Without Valgrind, a block that only the kernel points to is not called lost."""

import json
import subprocess

import pytest

from support.inspecting import inspect, run_memlab, status_of, total
from support.native import LIBRARY, start_in_namespaces
from support.running import Process, environment

HELD, LOST, UNUSED = 600, 2008, 1608  # as glibc rounds them
# The ways of kernel.c in which the kernel hides a pointer, and a word of memlab's explanation.
HIDING = {"aio": "aio", "multishot": "io_uring", "notice": "message queue", "signal": "pending signal"}


@pytest.fixture(scope="module")
def program(build):
    return build("verdicts/kernel.c", "-O2", "-luring")


def start(program, way, folder):
    process = Process([program, "only", way], folder, environment())
    assert process.stdout.readline() == "ready\n"
    return process


def assert_only_possibly_lost(profile, way):
    assert HIDING[way] in profile["gap"]
    assert total(profile, "definite") == 0 and total(profile, "possible") >= HELD + LOST


@pytest.mark.parametrize("way", HIDING)
def test_a_hidden_pointer_leaves_blocks_possibly_lost(native, program, tmp_path, way):
    assert_only_possibly_lost(native.memlab(program, args=["only", way]).profile, way)
    with start(program, way, tmp_path) as process:
        inspected = inspect("process", process.pid)
    if way == "signal":  # which a tracer can read
        assert (total(inspected, "definite"), total(inspected, "possible")) == (LOST, 0)
    else:
        assert_only_possibly_lost(inspected, way)


@pytest.mark.parametrize(("way", "lost"), [("robust", LOST), ("nothing", LOST + UNUSED)])
def test_other_programs_keep_their_verdicts(native, program, tmp_path, way, lost):
    if way == "robust" and status_of("self", "Seccomp") != "0":
        lost += HELD  # as in a container, where memlab does not ask for the list
    with start(program, way, tmp_path) as process:
        inspected = inspect("process", process.pid)
    for profile in inspected, native.memlab(program, args=["only", way]).profile:
        assert "gap" not in profile and total(profile, "definite") == lost


def test_the_same_holds_after_a_change_of_user(native, program):
    process = start_in_namespaces(native, program, steps=["only", "signal", "as-nobody"])
    assert_only_possibly_lost(process.finish().profile, "signal")


def test_a_filter_kills_for_none_of_the_calls(program, tmp_path):
    command = [program, "filter", "env", f"LD_PRELOAD={LIBRARY}", program, "only", "notice"]
    assert_only_possibly_lost(Process(command, tmp_path, environment()).finish().profile, "notice")


def test_the_rule_can_be_turned_off(native, program):
    profile = native.memlab(program, "--leak-check-heuristics=none", args=["only", "aio"]).profile
    assert total(profile, "definite") == HELD + LOST


def test_looking_at_a_queue_cancels_no_notice(program, tmp_path):
    with start(program, "notice", tmp_path) as process:
        inspect("process", process.pid)
        assert_only_possibly_lost(inspect("process", process.pid), "notice")


@pytest.mark.parametrize("way", ["aio", "multishot", "robust"])
def test_a_core_says_what_cannot_be_known(program, tmp_path, way):
    with start(program, way, tmp_path) as process:
        subprocess.run(["gcore", str(process.pid)], cwd=tmp_path, check=True, capture_output=True)
    run = run_memlab(tmp_path, "inspect", f"core.{process.pid}", program, "-o", "profile")
    if way in HIDING:
        assert_only_possibly_lost(json.loads((tmp_path / "profile").read_text()), way)
    assert ("A core file lacks the pointers" in run.stdout) == (way not in HIDING)
