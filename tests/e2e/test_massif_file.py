# SPDX-License-Identifier: GPL-2.0-or-later
"""The massif file has the exact peak with its tree, a tree at exit, and the three clocks."""

import pytest

from support.massif import parse_massif
from support.paths import line_of

SOURCE = "e2e/peaks.c"


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE)


@pytest.fixture(scope="module")
def brief(valgrind, program):
    return valgrind.memlab(program, args=["brief"]).massif


def test_header(brief, program):
    assert (brief.command, brief.time_unit) == (f"{program} brief", "i")


def test_peak_is_exact_where_massifs_is_not(valgrind, program, brief):
    assert valgrind.massif(program, args=["brief"]).massif.peak.heap == 1050000
    tree = brief.peak.tree
    assert brief.peak.heap == 1055000
    assert [(node.function, node.bytes) for node in tree.children[:2]] == [
        ("base", 1000000),
        ("spike", 55000),
    ]
    assert tree.children[0].label.endswith(f"(peaks.c:{line_of(SOURCE, 'line: base')})")
    assert tree.bytes_in("main") == 1055000


def test_snapshots_are_few_ordered_and_spread_over_the_run(brief):
    times = [snapshot.time for snapshot in brief.snapshots]
    assert 40 <= len(times) <= 100
    assert times == sorted(times)
    assert (times[0], brief.snapshots[0].heap) == (0, 0)
    assert 0.4 < brief.peak.time / times[-1] < 0.7
    assert max(later - earlier for earlier, later in zip(times[1:], times[2:])) < times[-1] / 5
    assert max(snapshot.total for snapshot in brief.snapshots) == brief.peak.total


def test_every_tree_adds_up(brief):
    detailed = [snapshot for snapshot in brief.snapshots if snapshot.tree]
    assert len(detailed) > 2
    for snapshot in detailed:
        assert snapshot.tree.bytes == snapshot.heap
        for node in snapshot.tree.walk():
            assert not node.children or sum(child.bytes for child in node.children) == node.bytes


def test_last_snapshot_is_detailed(brief):
    assert brief.snapshots[-1].heap == brief.snapshots[-1].tree.bytes_in("base") == 1000000


def test_peak_has_a_tree_though_nothing_is_freed(valgrind, program):
    theirs = valgrind.massif(program, args=["never-freed"]).massif
    assert "peak" not in [snapshot.kind for snapshot in theirs.snapshots]
    ours = valgrind.memlab(program, args=["never-freed"]).massif
    assert ours.peak.tree.bytes_in("crumbs") == ours.snapshots[-1].tree.bytes_in("crumbs") == 7007


def test_marked_peak_counts_overhead_and_the_most_useful_bytes_have_a_tree_too(valgrind, program):
    run = valgrind.memlab(program, args=["two-peaks"])
    assert run.massif.peak.heap == run.massif.peak.tree.bytes_in("crumbs") == 20000
    assert run.massif.peak.total > 100000
    most_useful = max(run.massif.snapshots, key=lambda snapshot: (snapshot.heap, bool(snapshot.tree)))
    assert most_useful.heap == most_useful.tree.bytes_in("spike") == 100000
    assert sum(stack.get("peak", 0) for stack in run.profile["heaps"][0]["stacks"]) == 100000


def test_byte_clock_and_overhead_equal_massifs(valgrind, program):
    ours = valgrind.memlab(program, "--time-unit=B", args=["brief"]).massif
    theirs = valgrind.massif(program, "--time-unit=B", "--peak-inaccuracy=0", args=["brief"]).massif
    assert ours.time_unit == "B"
    assert (ours.peak.time, ours.peak.heap, ours.peak.extra) == (theirs.peak.time, 1055000, theirs.peak.extra)


def test_instruction_clock_is_near_massifs(valgrind, program, brief):
    """Massif also counts the instructions of its own malloc wrappers."""
    theirs = valgrind.massif(program, "--peak-inaccuracy=0", args=["brief"]).massif
    assert 20000 * 10 < brief.peak.time <= theirs.peak.time


def test_millisecond_clock_runs_while_the_program_sleeps(valgrind, program):
    file = valgrind.memlab(program, "--time-unit=ms", args=["sleep"]).massif
    assert file.time_unit == "ms"
    assert 300 <= file.peak.time < 100_000


def test_program_that_never_allocates_gets_a_file(valgrind, program):
    file = valgrind.memlab(program).massif
    assert file.snapshots and all(snapshot.heap == 0 for snapshot in file.snapshots)


def test_file_name_is_expanded(valgrind, program):
    run = valgrind.memlab(program, "--massif-out-file=%q{JOB}.%p", args=["never-freed"], env={"JOB": "night"})
    assert parse_massif(run.file("night")).peak.heap == 7007
    assert f"ms_print night.{run.pid}" in run.log.text.replace(f"{run.folder}/", "")
    assert not list(run.folder.glob("massif.out*"))
