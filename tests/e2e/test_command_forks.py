# SPDX-License-Identifier: GPL-2.0-or-later
"""The merged report of a server that forks its workers."""

from support.profiles import memlab


def test_a_block_that_only_workers_lose_leaks_once_beside_all_that_the_parent_keeps(build, valgrind):
    run = valgrind.memlab(build("command/prefork.c"))
    totals = memlab("report", *run.folder.glob("memlab.out.*"), "--json").json["totals"]
    names = ("live", "live_blocks", "leaked", "leaked_blocks", "reachable", "reachable_blocks", "allocations")
    assert [totals[name] for name in names] == [101_000, 101, 1000, 1, 100_000, 100, 105]
    assert totals["peak"] == 23_001_000, "the parent's earlier peak must not hide a worker's"
