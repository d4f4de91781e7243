# SPDX-License-Identifier: GPL-2.0-or-later
"""Several files in one report: processes add up, a series does not, inherited blocks count once."""

import itertools
import random
import re

import pytest

from memlab.analysis.merge import merge
from memlab.metrics import LEAK_KINDS
from support.paths import ROOT
from support.profiles import memlab, profile, refusal, stack, write_profile

CONFIG, WORK = "config @/a.c:1", "work @/a.c:2"


def held(frame, size, verdict="reachable", **fields):
    counts = dict(allocations=1, allocated=size, peak=size, live=size, min_size=size, max_size=size)
    return stack(frame, **counts, **{verdict: size}, **fields)


def process(name, parent, *stacks):
    return profile(*stacks, process={"id": name, "forked_from": parent, "pid": ord(name)})


def totals(*profiles):
    """(allocated, live, leaked, reachable), which must not depend on the order of the files."""
    heaps = (merge(order).heap() for order in itertools.permutations(profiles))
    [result] = {tuple(map(heap.total, ("allocated", "live", "leaked", "reachable"))) for heap in heaps}
    return result


PARENT = process("p", "", held(CONFIG, 1000))
CHILDREN = [
    process(name, "p", held(CONFIG, 1000, inherited=True), held(WORK, 10, "definite")) for name in "ab"
]


def test_unrelated_processes_add_up_on_one_stack():
    merged = merge([PARENT, process("q", "", held(WORK, 1), held(CONFIG, 500))]).heap()
    assert merged.columns["live"] == [1500, 1]
    assert (merged.columns["min_size"][0], merged.columns["max_size"][0]) == (500, 1000)


def test_inherited_blocks_count_once():
    assert totals(PARENT, *CHILDREN) == (1020, 1020, 20, 1000)


def test_inherited_blocks_count_once_without_the_parents_file():
    assert totals(*CHILDREN) == (1020, 1020, 20, 1000)


def test_each_family_counts_its_own_inheritance():
    cousin = process("c", "other", held(CONFIG, 1000, inherited=True))
    assert totals(PARENT, CHILDREN[0], cousin) == (2010, 2010, 10, 2000)


def test_an_inherited_block_that_only_children_lose_is_one_leak():
    losers = [process(name, "p", held(CONFIG, 1000, "definite", inherited=True)) for name in "ab"]
    assert totals(PARENT, *losers) == (1000, 1000, 1000, 0)


def test_a_block_that_a_child_loses_does_not_hide_the_parents_others():
    parent = process("p", "", held(CONFIG, 9000))
    loser = process("a", "p", held(CONFIG, 1000, "definite", inherited=True))
    assert totals(parent, loser) == (9000, 9000, 1000, 8000)


@pytest.mark.parametrize("seed", range(10))
def test_inherited_verdicts_add_up_to_live_and_no_process_had_more(seed):
    rng = random.Random(seed)

    def blocks(**fields):
        sizes = {kind: rng.choice((0, rng.randint(1, 99))) for kind in LEAK_KINDS}
        return stack(CONFIG, live=sum(sizes.values()), **sizes, **fields)

    family = [process("p", "", blocks()), *(process(name, "p", blocks(inherited=True)) for name in "ab")]
    merged = merge(family).heap()
    for name in ("definite", "leaked", "live"):
        assert merged.total(name) == max(each.heap().total(name) for each in family)
    assert merged.total("leaked") == merged.total("definite") + merged.total("indirect")
    assert merged.total("live") == sum(map(merged.total, LEAK_KINDS))
    assert min(map(merged.total, LEAK_KINDS)) >= 0


def test_the_table_of_processes_adds_up_to_the_totals(tmp_path):
    parent = write_profile(tmp_path / "p", held(CONFIG, 900), process={"id": "p"})
    lost = held(CONFIG, 100, "definite", inherited=True)
    child = write_profile(tmp_path / "c", lost, process={"id": "c", "forked_from": "p"})
    assert re.search(r"\n  inherited +100 B +0 B +0 B +0 ", memlab("report", parent, child).stdout)


def test_a_grandchild_adds_nothing_that_its_ancestors_made():
    grandchild = process(
        "g", "a", held(CONFIG, 1000, inherited=True), held(WORK, 10, "definite", inherited=True)
    )
    assert totals(PARENT, CHILDREN[0], grandchild) == (1010, 1010, 10, 1000)


def test_a_grandchild_finds_its_family_when_the_file_between_is_missing():
    # A daemon forks twice, and the process in the middle may leave no profile.
    run = {"started_ms": 5000, "host": "box"}
    parent = profile(held(CONFIG, 1000), process={"id": "p", **run})
    daemon = profile(held(CONFIG, 1000, inherited=True), process={"id": "g", "forked_from": "gone", **run})
    assert totals(parent, daemon) == (1000, 1000, 0, 1000)


def test_a_leak_search_missing_in_one_process_makes_the_total_unknown():
    unchecked = profile(held(WORK, 1), process={"id": "u"}, heap={"leak_checked": False})
    assert not merge([PARENT, unchecked]).heap().leak_checked


def test_files_of_one_process_are_a_series(tmp_path):
    paths = [
        write_profile(
            tmp_path / str(number), held(WORK, number), ending={"kind": "checkpoint", "number": number}
        )
        for number in (10, 2)
    ]
    assert memlab("report", *paths, "--json").json["totals"]["live"] == 10
    final = write_profile(tmp_path / "final", held(WORK, 7))
    assert memlab("report", final, *paths, final, "--json").json["totals"]["live"] == 7
    text = memlab("report", final, *paths).stdout
    assert re.search(
        r"Series.*\n.*\n.* 2 B .*checkpoint 2\n.* 10 B .*checkpoint 10\n.* 7 B .*exit status 0", text
    )


def test_ranks_are_listed_in_order(tmp_path):
    paths = [
        write_profile(tmp_path / rank, held(WORK, int(rank), "definite"), process={"id": rank, "rank": rank})
        for rank in ("10", "2")
    ]
    assert re.search(r"rank 2: app 100 +2 B.*\n  rank 10: app 100 +10 B", memlab("report", *paths).stdout)


def test_massif_files(tmp_path):
    sample = ROOT / "tests/samples/shop.massif"
    other = tmp_path / "other"
    other.write_bytes(sample.read_bytes())
    once = memlab("report", sample, "--json").json["totals"]["peak"]
    assert memlab("report", sample, other, "--json").json["totals"]["peak"] == 2 * once
    assert (
        memlab("report", sample, f"{sample.parent}/./{sample.name}", "--json").json["totals"]["peak"] == once
    )
    assert "cannot be merged" in refusal("report", sample, write_profile(tmp_path / "native"))
