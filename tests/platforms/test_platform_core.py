# SPDX-License-Identifier: GPL-2.0-or-later
"""Allocators, stacks, verdicts and processes on the other CPUs. Emulation is slow, so runs are few."""

import subprocess

import pytest
import test_allocation_stacks as stacks
import test_allocator_entry_points as entry_points
import test_child_processes as children
import test_exit_report as exit_report
import test_stale_pointers as stale

from support.paths import MEMLAB_COMMAND
from support.platforms import PLATFORMS

c_log = entry_points.c_log
test_free_takes_the_blocks_of_every_c_allocator = entry_points.test_free_takes_the_blocks_of_every_c_allocator
test_traced_child_is_profiled_afresh = children.test_traced_child_is_profiled_afresh


def test_valloc_has_the_frames_that_memchecks_suppressions_name(build, valgrind, platform):
    program = build("platforms/page_aligned.c")
    functions = valgrind.memlab(program, "--show-reachable=yes").log.record(1008).functions
    if platform.qemu:
        # memcheck 3.19 cannot unwind from there to main on 32-bit ARM.
        theirs = valgrind.memcheck(program, "--show-reachable=yes").log.record(1008).functions
        assert functions == [*(name for name in theirs if name != "main"), "main"]
    else:
        # memcheck cannot start here, for want of the 32-bit dynamic linker's symbols.
        assert "valloc" in functions


def test_every_operator_is_tracked_under_its_own_name(build, valgrind, platform):
    log = valgrind.memlab(build("e2e/operators.cpp", "-std=c++17")).log
    size_type = "unsigned long" if platform.word_size == 8 else "unsigned int"
    for size, name in entry_points.OPERATORS.items():
        assert log.record(size).functions == [name.replace("unsigned long", size_type), "lose_each()", "main"]
    assert log.messages == []


def test_failures_and_a_bad_free_in_a_static_program(build, valgrind):
    run = valgrind.memlab(build("platforms/failures.cpp", "-O1", "-fno-builtin", "-static"))
    assert [line.split(":")[0] for line in run.stdout.splitlines()] == ["true"] * 6
    (message,) = [message for message in run.log.messages if message.headline.startswith("Invalid free()")]
    assert [frame.function for frame in message.stack[:3]] == ["free", "free_inside(char*)", "main"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_stacks_are_whole(build, valgrind, platform, level):
    # Debian's compiler makes Thumb code unless it is told otherwise.
    code = ["-marm"] if (platform.name, level) == ("armhf", "-O0") else []
    options = ["--num-callers=30", "--show-leak-kinds=all", "--check-unwind=yes"]
    run = valgrind.memlab(build(stacks.SOURCE, level, *code, "-ldl"), *options)
    for size in stacks.DIRECT_ROUTES:
        stacks.test_stack_is_exact(run, size)
    stacks.test_inlined_frames_have_their_own_lines(run)
    assert stacks.stack_of(run, 111).functions[:3] == ["malloc", "lose", "in_thread"]
    stacks.test_handler_on_an_alternate_stack(run)
    for size in stacks.ROUTES_THROUGH_LIBC:
        stacks.test_stack_crosses_libc(run, size)


@pytest.fixture(scope="module")
def frames(build, valgrind):
    return valgrind.memlab(build("platforms/frames.c", "-O2"), "--show-leak-kinds=all")


def test_stack_passes_through_arm_and_thumb_frames(frames):
    route = ["one_framed", "other_plain", "other_framed", "one_plain", "outer_framed"]
    assert stacks.stack_of(frames, 101).functions == ["malloc", *route, "main"]


def test_stack_starts_in_a_leaf_function(frames):
    assert stacks.stack_of(frames, 102).functions == ["leaf", "main"]


def test_stack_goes_on_into_an_interrupted_leaf_function(frames):
    functions = frames.log.record(103).functions
    assert (functions[:2], functions[3:]) == (["malloc", "on_alarm"], ["spin", "interrupt", "main"])


def test_clearing_a_frame_spares_what_was_just_pushed(frames):
    assert frames.stdout.startswith("true: ")


@pytest.fixture(scope="module")
def leaking(build, valgrind):
    return valgrind.memlab(build(exit_report.SOURCE))


def test_verdicts_and_totals(leaking):
    exit_report.test_default_is_a_full_leak_check(leaking)
    assert leaking.massif.peak.heap == exit_report.PEAK


def test_profile_opens_on_the_desktop(leaking):
    command = [MEMLAB_COMMAND, "report", leaking.file("memlab.out")]
    assert (
        "lose_parent_and_child" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.parametrize("mode", ["below-sp", "frames-of-exit", "unwritten-array", "recycled-block"])
def test_stale_pointer_hides_no_leak(build, valgrind, mode):
    case = stale.CASES[mode]
    run = valgrind.memlab(build(stale.SOURCE, case.level), *case.options, args=[mode])
    assert run.log.leaks["definite"] == case.lost


def test_stale_pointer_hides_the_leak_when_frames_are_not_cleared(build, valgrind):
    remedy_off = stale.CASES["unwritten-array"].remedy_off
    run = valgrind.memlab(build(stale.SOURCE), remedy_off, args=["unwritten-array"])
    assert run.log.leaks["definite"] == (0, 0)


def test_remedies_invent_no_leak(build, valgrind):
    stale.test_remedies_invent_no_leak(build, valgrind, "-O2")


@pytest.mark.parametrize("platform", PLATFORMS[:1], ids=["x86"], indirect=True, scope="session")
def test_the_search_reaches_the_end_of_the_address_space(build, valgrind):
    run = valgrind.memlab(build("platforms/high_mapping.c"), "--show-reachable=yes")
    assert run.log.record(77).kind == "reachable"
