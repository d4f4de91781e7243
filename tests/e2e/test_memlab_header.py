# SPDX-License-Identifier: GPL-2.0-or-later
"""memlab.h: in each language, under memlab and outside it."""

import os

import pytest

from support.checkpoints import checkpoints_of, total

STRICT = ["-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic-errors", "-Werror"]
NOTHING = "lost=0 checkpoint=0 live=0 running=0 labels=2\n"


@pytest.fixture(scope="module")
def scripted(build):
    return build("checkpoints/scripted.c")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", ["-std=c89"]), ("clang", ["-std=c89"]), ("gcc", ["-std=c2x", "-O0", "-static"])],
)
def test_every_macro_works_in_c(valgrind, build, compiler, flags):
    program = build("checkpoints/every_macro.c", *STRICT, *flags, compiler=compiler)
    assert valgrind.memlab(program).stdout == "lost=1 checkpoint=1 live=1 running=1 labels=2\n"
    assert valgrind.native(program).stdout == NOTHING


@pytest.mark.parametrize(("compiler", "standard"), [("g++", "c++98"), ("clang++", "c++20")])
def test_the_scope_object_works_in_cxx(valgrind, build, tmp_path, compiler, standard):
    source = tmp_path / "every_macro.cpp"
    source.write_text('#include "checkpoints/every_macro.c"\n')
    program = build(source, *STRICT, "-Wold-style-cast", f"-std={standard}", compiler=compiler)
    run = valgrind.memlab(program)
    assert run.stdout == "lost=1 checkpoint=1 live=1 early=1 repeated=1 running=1 labels=2\n"
    assert "Leak scope 'destructor' lost 154 bytes in 2 blocks:" in run.stderr
    assert run.stderr.count("Leak scope 'early'") == 1
    assert "early=0 repeated=0 running=0" in valgrind.native(program).stdout


@pytest.mark.parametrize("tool", ["none", "memcheck"])
def test_the_macros_do_nothing_under_other_tools(valgrind, build, tool):
    program = build("checkpoints/every_macro.c", *STRICT, "-std=c89", compiler="gcc")
    run = valgrind.run(tool, program, "-q")
    assert (run.stdout, run.stderr, os.listdir(run.folder)) == (NOTHING, "", [])


def test_nvalgrind_compiles_the_requests_out(valgrind, build):
    program = build("checkpoints/every_macro.c", *STRICT, "-std=c89", "-DNVALGRIND")
    assert valgrind.memlab(program).stdout == NOTHING


def test_totals_are_those_of_the_profile(valgrind, scripted):
    steps = ["keep 3 100", "drop", "keep 2 50", "totals"]
    assert valgrind.memlab(scripted, args=steps).stdout == "1: 100 2 300 3 400 5\n"
    assert valgrind.native(scripted, *steps).stdout == "0: 0 0 0 0 0 0\n"


def test_a_bad_or_endless_label_does_no_harm(valgrind, scripted):
    profiles = checkpoints_of(valgrind.memlab(scripted, args=["bad-label", "checkpoint " + "x" * 5000]))
    assert [profile["ending"].get("label") for profile in profiles.values()] == [None, "x" * 1000]


def test_while_stopped_blocks_are_checked_for_leaks_but_not_profiled(valgrind, scripted):
    steps = ["keep 1 100", "stop", "stop", "keep 1 5000", "leak 333", "start", "start", "keep 1 20", "totals"]
    run = valgrind.memlab(scripted, args=[*steps, "stop", "drop", "totals"])
    assert run.stdout.splitlines() == [
        *("was on: 1", "was on: 0", "was on: 0", "was on: 1", "1: 120 2 120 2 120 2"),
        *("was on: 1", "1: 0 0 120 2 120 2"),
    ]
    assert run.massif.peak.heap == 120
    assert run.log.record(333).kind == "definite"
    assert (total(run.profile, "allocated"), total(run.profile, "definite")) == (120, 333)


@pytest.mark.parametrize("allocator", ["memlab", "program"])
def test_profiling_can_wait_for_the_start_and_realloc_is_an_allocation(valgrind, scripted, allocator):
    steps = ["keep 9 100", "totals", "start", "resize 700", "totals"]
    run = valgrind.memlab(scripted, "--profile-at-start=no", f"--allocator={allocator}", args=steps)
    assert run.stdout == "1: 0 0 0 0 0 0\nwas on: 0\n1: 700 1 700 1 700 1\n"


@pytest.mark.parametrize(
    ("level", "options"),
    [("-O0", []), ("-O2", []), ("-O0", ["--allocator=program"]), ("-O0", ["--pages-as-heap=yes"])],
)
def test_a_scope_finds_just_its_own_lost_blocks(valgrind, build, level, options):
    run = valgrind.memlab(build("checkpoints/scopes.c", level), "--leak-check=no", *options)
    lost = {label: int(count) for label, count in map(str.split, run.stdout.splitlines())}
    assert lost == dict(
        tidy=0, one=1, again=1, kept=0, older=0, pair=2, empty=1, thread=1, unprofiled=1, inner=0, outer=1
    )
    assert [record.bytes for record in run.log.records] == [101, 101, 103, 104, 0, 105, 106, 107]
    assert run.log.record(104).kind == "indirect"
    assert run.log.error_count == 8


def test_a_scopes_leak_is_an_error_unless_it_is_suppressed(valgrind, build, tmp_path):
    program = build("checkpoints/scopes.c", "-O0")
    options = ["-q", "--leak-check=no", "--error-exitcode=3"]
    run = valgrind.memlab(program, *options, args=["one"], status=3)
    assert "Leak scope 'line\\x0abreak %s' lost 101 bytes in 1 block:\n" in run.stderr
    assert run.log.record(101).functions[:3] == ["malloc", "leak", "leak_one"]
    valgrind.memlab(program, *options, "--errors-for-leak-kinds=none", args=["one"], status=0)

    (tmp_path / "known.supp").write_text("{\nknown\nMemcheck:Leak\n...\nfun:leak_one\n}\n")
    run = valgrind.memlab(program, *options, f"--suppressions={tmp_path}/known.supp", args=["one"])
    assert (run.stdout.split()[-1], run.stderr) == ("0", "")


def test_ending_a_scope_twice_is_reported(valgrind, build):
    run = valgrind.memlab(build("checkpoints/scopes.c", "-O0"), "-q", args=["twice"])
    assert "MEMLAB_LEAK_SCOPE_END was given 1, which is not an open scope" in run.stderr
