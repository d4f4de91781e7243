# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs written for gperftools' heap profiler, against the real library and the real pprof."""

import signal
import subprocess

import pytest

from support.paths import find_program, line_of

MIB = 1 << 20
SOURCE = "checkpoints/heap_profiler.c"


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, "-O2", "-ltcmalloc")


@pytest.fixture(scope="module")
def runs(valgrind, program):
    """Natively, and under memlab."""
    return valgrind.native(program, "functions"), valgrind.memlab(program, args=["functions"])


def heads(run):
    """The first line of each heap file, which has its totals."""
    return {path.name: path.read_text().partition("\n")[0] for path in run.folder.glob("*.heap")}


def live_mib(run):
    return [int(head.split(":")[2].split("[")[0]) // MIB for _, head in sorted(heads(run).items())]


def pprof(program, run, *arguments):
    """The program's own rows: for each, its own and its cumulative value."""
    command = [
        find_program("google-pprof"),
        "--text",
        "--show_bytes",
        *arguments[:-1],
        program,
        arguments[-1],
    ]
    text = subprocess.run(command, cwd=run.folder, capture_output=True, text=True, check=True).stdout
    rows = (line.split(maxsplit=5) for line in text.splitlines()[1:])
    return {row[5]: (int(row[0]), int(row[3])) for row in rows if not row[5].startswith("_")}


def test_the_program_sees_and_leaves_what_it_does_natively(runs):
    native, ours = runs
    assert ours.stdout == native.stdout
    assert "[heap profile:] queue=1 maps=1\nrunning=0\n[] queue=0 maps=0\n" in ours.stdout
    assert heads(ours) == heads(native)
    assert sorted(heads(ours)) == ["first.0001.heap", "first.0002.heap", "second.0003.heap"]
    assert "Dumping heap profile to first.0002.heap (two)" in ours.stderr
    assert ours.log.messages == []


def test_dumps_are_numbered_on_after_exec(valgrind, program):
    run = valgrind.memlab(program, "--trace-children=yes", args=["exec"])
    assert sorted(heads(run)) == ["first.0001.heap", "first.0002.heap", "first.0003.heap", "second.0004.heap"]
    assert live_mib(run)[:2] == [5, 3]


def test_pprof_compares_two_dumps_as_it_does_the_real_ones(program, runs):
    native, ours = (pprof(program, run, "--base=first.0001.heap", "first.0002.heap") for run in runs)
    assert ours == native
    assert (ours["fill_queue"], ours["fill_cache"]) == ((5 * MIB, 5 * MIB), (3 * MIB, 3 * MIB))
    assert ours["main"] == (0, 8 * MIB)


def test_pprof_finds_the_lines_of_what_was_freed_again(program, runs):
    rows = pprof(program, runs[1], "--alloc_space", "--lines", "first.0001.heap")
    by_line = {int(name.rpartition(":")[2]): values for name, values in rows.items()}
    assert by_line[line_of(SOURCE, "realloc(block")] == (2 * MIB, 2 * MIB)
    assert by_line[line_of(SOURCE, "free(blocks[0])") - 1] == (0, 3 * MIB)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [8]),
        ({"HEAP_PROFILE_INUSE_INTERVAL": 2 * MIB - 1000}, [2, 4, 8, 8]),
        ({"HEAP_PROFILE_ALLOCATION_INTERVAL": 3 * MIB}, [3, 5, 8, 8]),
        ({"HEAP_PROFILE_DEALLOCATION_INTERVAL": 3 * MIB}, [3, 8]),
        ({"HEAPPROFILESIGNAL": int(signal.SIGUSR1)}, [3, 8]),
    ],
)
def test_the_variables_turn_it_on_and_bring_dumps_about(valgrind, program, tmp_path, variables, expected):
    env = {"HEAPPROFILE": tmp_path / "app", **variables}
    args = ["signal" if "HEAPPROFILESIGNAL" in variables else "plain"]
    run = valgrind.memlab(program, args=args, env=env, folder=tmp_path)
    assert run.stdout == "running=1\n"
    assert live_mib(run) == expected


def test_the_time_interval_brings_a_dump_about(valgrind, program, tmp_path):
    env = {"HEAPPROFILE": tmp_path / "app", "HEAP_PROFILE_TIME_INTERVAL": 3}
    run = valgrind.memlab(program, args=["slow"], env=env, folder=tmp_path)
    assert "app.0001.heap (time interval)" in run.stderr


@pytest.mark.parametrize("option", ["--soname-synonyms=somalloc=NONE", "--allocator=program"])
def test_a_tcmalloc_that_is_left_to_run_keeps_its_own_profiler(valgrind, program, runs, option):
    run = valgrind.memlab(program, option, args=["functions"])
    assert heads(run) == heads(runs[0])


def test_a_static_tcmalloc_is_found_too(valgrind, build, runs):
    program = build(SOURCE, "-O2", "-l:libtcmalloc.a", "-lstdc++", "-lm", "-lunwind")
    assert heads(valgrind.memlab(program, args=["functions"])) == heads(runs[0])


def test_a_forked_child_does_not_overwrite_its_parents_dumps(valgrind, program):
    run = valgrind.memlab(program, args=["fork"])
    assert sorted(heads(run)) == ["family.0001.heap", f"family_{run.stdout.strip()}.0001.heap"]
    assert live_mib(run) == [0, 5]


def test_a_dump_that_cannot_be_written_is_reported(valgrind, program):
    run = valgrind.memlab(program, "-q", args=["unwritable"])
    assert "cannot write 'missing/prefix.0001.heap': No such file or directory" in run.stderr
