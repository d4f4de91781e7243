# SPDX-License-Identifier: GPL-2.0-or-later
"""Every block of random heap graphs gets the verdict that it was built to have."""

from collections import Counter

import pytest
from heap_graphs import DEAD_PLACES, GRAPHS_PER_PROCESS, ROOTS, Graph, judge


def seeds_of(process):
    return range(process * GRAPHS_PER_PROCESS, (process + 1) * GRAPHS_PER_PROCESS)


@pytest.mark.parametrize("process", range(4))
def test_memlab_agrees_with_the_construction(valgrind, build, process):
    assert judge(valgrind, build, "memlab", seeds_of(process))[1] == []


def test_memlabs_own_rules_hide_no_lost_block(valgrind, build):
    graphs, disagreements = judge(valgrind, build, "memlab", seeds_of(1), has_own_rules=True)

    assert disagreements == []
    assert sum(graph.n_explained for graph in graphs) > 0


def test_memcheck_agrees_with_the_construction(valgrind, build):
    assert judge(valgrind, build, "memcheck", seeds_of(1))[1] == []


def test_the_graphs_hold_every_verdict_place_and_shape():
    graphs = [Graph(seed, 0) for seed in seeds_of(0)]
    verdicts = Counter(block.verdict for graph in graphs for block in graph.blocks)
    places = Counter(place for graph in graphs for place, _, _ in graph.outside_pointers)

    assert all(verdicts[verdict] >= 100 for verdict in ("reachable", "possible", "ring", "indirect"))
    assert all(places[place] >= 20 for place in ROOTS + DEAD_PLACES)
    assert any(len(ring) > 2 for graph in graphs for ring, _ in graph.cliques)
    assert any(graph.shared and len(graph.cliques) > 1 for graph in graphs)


def test_a_missing_record_is_a_disagreement():
    graph = Graph(0, 0)

    assert len(graph.disagreements({})) == len(graph.blocks)
