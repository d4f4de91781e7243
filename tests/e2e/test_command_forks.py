# SPDX-License-Identifier: GPL-2.0-or-later
"""The merged report of a server that forks its workers."""

from support.profiles import memlab


def test_a_block_that_only_workers_lose_leaks_once_beside_all_that_the_parent_keeps(build, valgrind):
    run = valgrind.memlab(build("command/prefork.c"))
    totals = memlab("report", *run.folder.glob("memlab.out.*"), "--json").json["totals"]
    names = ("live", "live_blocks", "leaked", "leaked_blocks", "reachable", "reachable_blocks", "allocations")
    assert [totals[name] for name in names] == [101_000, 101, 1000, 1, 100_000, 100, 105]
    assert totals["peak"] == 23_001_000, "the parent's earlier peak must not hide a worker's"


def test_a_child_that_frees_its_inheritance_still_adds_its_own_peak(build, valgrind):
    steps = ["keep 9 1000", "fork 5", "keep 1 100", "drop", "keep 5 1000", "drop", "keep 1 200"]
    run = valgrind.memlab(build("checkpoints/scripted.c"), args=steps)
    paths = list(run.folder.glob("memlab.out.*"))
    report = memlab("report", *paths, "--json").json
    assert (report["totals"]["peak"], report["totals"]["peak_blocks"]) == (14_000, 14)
    assert [process["own_totals"]["peak"] for process in report["processes"]] == [9000, 5000]
    assert sorted(memlab("report", path, "--json").json["totals"]["peak"] for path in paths) == [9000, 9100]
