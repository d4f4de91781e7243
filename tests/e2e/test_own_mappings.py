# SPDX-License-Identifier: GPL-2.0-or-later
"""Under default options, the log, the profile and the report tell of the program's own anonymous memory."""

import pytest

from support.profiles import memlab

MIB = 1 << 20
AT_EXIT = {
    "commit_part_of_reservation": 8 * MIB,
    "grow_by_mremap": 3 * MIB,
    "share": 2 * MIB,
    "raise_break": MIB,
}
AT_PEAK = AT_EXIT | {"use_and_unmap": 20 * MIB}


@pytest.fixture(scope="module")
def program(build):
    return build("residency/own_memory.c", "-O1", "-pthread")


@pytest.fixture(scope="module")
def run(valgrind, program):
    return valgrind.memlab(program, "--max-stackframe=8000000")


def large_callers(run, moment):
    frames = run.profile["frames"]
    return {
        next(frames[i]["function"] for i in stack["frames"] if not frames[i].get("inlined")): stack[
            "resident"
        ]
        for stack in run.profile["own_mappings"][moment]["stacks"]
        if stack["resident"] > MIB // 10
    }


def test_the_profile_has_the_touched_bytes_of_each_call(run):
    assert large_callers(run, "now") == AT_EXIT
    assert large_callers(run, "peak") == AT_PEAK


def test_the_log_names_the_largest_calls(run):
    mappings = run.profile["own_mappings"]
    first, second, _ = (each for each in run.log.messages if "in memory at the peak" in each.headline)

    assert f"in memory at exit: {mappings['now']['resident']:,} bytes" in run.log.text
    assert f"at their peak: {mappings['peak']['resident']:,} bytes" in run.log.text
    assert "use_and_unmap" in first.functions
    assert second.headline == "8,388,608 bytes were in memory at the peak, of 1,073,741,824 mapped"


def test_the_report_has_them_too(run):
    text = memlab("report", run.file("memlab.out")).stdout.partition("Anonymous mappings")[2]
    (process,) = memlab("report", "--json", run.file("memlab.out")).json["processes"]

    assert "34.0 MiB in memory at their peak, 14.0 MiB at the end" in text
    assert "use_and_unmap" in text
    assert process["own_mappings"]["peak"]["total"] == run.profile["own_mappings"]["peak"]["resident"]
    assert process["own_mappings"]["live"]["total"] == run.profile["own_mappings"]["now"]["resident"]


@pytest.mark.parametrize(
    ("mode", "options"), [("none", []), ("none", ["--allocator=program"]), ("big-heap", [])], ids=str
)
def test_stacks_variables_mallocs_memory_and_a_small_share_go_unmentioned(valgrind, program, mode, options):
    run = valgrind.memlab(program, "--max-stackframe=8000000", *options, args=[mode])

    assert "ANONYMOUS MAPPINGS" not in run.log.text
    assert "own_mappings" not in run.profile


def test_the_arenas_that_python_frees_before_it_exits_are_in_the_peak(valgrind):
    script = "kept = [float(i) for i in range(500_000)]"  # each takes 32 bytes
    run = valgrind.memlab("/usr/bin/python3", "--leak-check=no", args=["-S", "-c", script])

    assert 15_000_000 < run.profile["own_mappings"]["peak"]["resident"] < 20_000_000
