# SPDX-License-Identifier: GPL-2.0-or-later
"""The xtree file has Valgrind's events, and callgrind_annotate and gprof2dot get right totals from it."""

import re

import pytest

from support.callgrind import parse_callgrind
from support.paths import find_program, line_of

SOURCE = "e2e/call_tree.c"
LIVE_SELF = {"make_node": 8000, "descend": 2000}
LIVE_INCLUSIVE = {"main": 10000, "make_node": 8000, "build_cache": 5000, "build_index": 3000, "descend": 2000}
TOTALS = {"curB": 10000, "curBk": 14, "totB": 50000, "totBk": 15, "totFdB": 40000, "totFdBk": 1}


@pytest.fixture(scope="module")
def full(build, valgrind):
    return valgrind.memlab(build(SOURCE), "--xtree-memory=full")


def test_events_and_totals_are_valgrinds(build, valgrind, full):
    theirs = valgrind.memcheck(build(SOURCE), "--xtree-memory=full").xtree
    assert full.xtree.events == theirs.events == list(TOTALS)
    assert full.xtree.totals == full.xtree.summed_costs == theirs.totals == TOTALS
    assert full.file("xtmemory.kcg").name in full.log.text


def test_costs_are_on_the_allocating_line_and_frees_on_the_freeing_stack(full):
    [line] = [cost for (_, n), cost in full.xtree.line_costs.items() if n == line_of(SOURCE, "line: node")]
    assert (line["curB"], line["curBk"]) == (8000, 13)
    assert +full.xtree.self_costs["make_scratch"] == {"totB": 40000, "totBk": 1}
    assert +full.xtree.self_costs["drop_scratch"] == {"totFdB": 40000, "totFdBk": 1}


def test_allocs_has_the_two_live_events_and_takes_a_file_name(build, valgrind):
    run = valgrind.memlab(build(SOURCE), "--xtree-memory=allocs", "--xtree-memory-file=tree.%p")
    file = parse_callgrind(run.file("tree"))
    assert file.events == ["curB", "curBk"]
    assert file.totals == {"curB": 10000, "curBk": 14}


def annotate(valgrind, run, *options):
    """Live bytes by function, as callgrind_annotate prints them."""
    words = ["--show=curB", "--threshold=100", "--auto=no", *options, run.file("xtmemory.kcg")]
    printed = valgrind.native(find_program("callgrind_annotate"), *words)
    assert printed.stderr == ""
    rows = re.findall(r"^ *([\d,]+) (?:\(.*?%\))? +(?:\S+:(\w+)|(PROGRAM TOTALS))", printed.stdout, re.M)
    return {function or totals: int(size.replace(",", "")) for size, function, totals in rows if size != "0"}


def test_callgrind_annotate_shows_self_bytes(valgrind, full):
    assert annotate(valgrind, full) == {"PROGRAM TOTALS": 10000, **LIVE_SELF}


def test_callgrind_annotate_counts_a_recursion_once(valgrind, full):
    assert annotate(valgrind, full, "--inclusive=yes") == {"PROGRAM TOTALS": 10000, **LIVE_INCLUSIVE}


def test_gprof2dot_shows_each_functions_share(valgrind, full):
    words = ["-f", "callgrind", "-e0", "-n0", full.file("xtmemory.kcg")]
    graph = valgrind.native(find_program("gprof2dot"), *words)
    assert graph.stderr == ""
    nodes = re.findall(r'label="(?:[^"]*\\n)?(\w+)\\n([\d.]+)%\\n\(([\d.]+)%\)', graph.stdout)
    assert {name: float(share) * 100 for name, share, _ in nodes if float(share)} == LIVE_INCLUSIVE
    assert {name: float(own) * 100 for name, _, own in nodes if float(own)} == LIVE_SELF
    assert "build_cache" in valgrind.native(find_program("dot"), "-Tsvg", stdin=graph.stdout).stdout


def test_empty_tree_is_readable(build, valgrind):
    run = valgrind.memlab(build(SOURCE), "--xtree-memory=allocs", args=["free-all"])
    assert run.xtree.totals == {"curB": 0, "curBk": 0}
    assert annotate(valgrind, run) == {}
