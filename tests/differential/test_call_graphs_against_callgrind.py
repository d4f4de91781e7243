# SPDX-License-Identifier: GPL-2.0-or-later
"""Call counts and instructions must be callgrind's, for the functions of the program itself."""

import subprocess
from collections import Counter

import pytest

from support.callgrind import parse_callgrind


def own_functions(exe):
    listing = subprocess.run(["nm", "-CS", "--defined-only", exe], capture_output=True, text=True, check=True)
    rows = [line.split(maxsplit=3) for line in listing.stdout.splitlines()]
    return {row[3] for row in rows if len(row) == 4 and row[2] in ("t", "T", "W")} - {"_start"}


def both(valgrind, exe, *options, args=()):
    theirs = valgrind.callgrind(exe, "--separate-recs=1", *options, args=args)
    return valgrind.memlab(exe, "--call-graph=yes", *options, args=args), theirs


def own_calls(graph, own):
    return {edge: count for edge, count in graph.call_counts.items() if set(edge) <= own and count}


def own_instructions(graph, own):
    """Once f.cold has jumped back into f, callgrind goes on charging f.cold. So the two count as one."""
    sums = Counter()
    for name in own & set(graph.self_costs):
        sums[name.removesuffix(".cold")] += graph.self_costs[name]["Ir"]
    return dict(+sums)


def assert_same(ours, theirs, own):
    assert len(own_calls(theirs, own)) > 1
    assert own_calls(ours, own) == own_calls(theirs, own)
    assert own_instructions(ours, own) == pytest.approx(own_instructions(theirs, own), rel=0.01)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", ["-O0"]), ("gcc", ["-O2"]), ("gcc", ["-O2", "-no-pie", "-Wl,-z,now"]), ("clang", ["-O2"])],
)
def test_calls_in_one_flow(valgrind, build, compiler, flags):
    exe = build("calls/shapes.c", *flags, compiler=compiler)
    ours, theirs = (run.callgrind for run in both(valgrind, exe))
    assert_same(ours, theirs, own_functions(exe))
    for edge in [
        ("main", "recursion"),
        ("fibonacci", "fibonacci"),
        ("pointers", "large"),
        ("jumps", "after_jump"),
    ]:
        assert ours.call_costs[edge]["Ir"] == theirs.call_costs[edge]["Ir"] > 0


def test_instructions_by_line(valgrind, build):
    runs = both(valgrind, build("calls/shapes.c", "-O2", "-Wl,-z,now"))
    ours, theirs = (
        {at: cost["Ir"] for at, cost in run.callgrind.line_costs.items() if "programs/calls/" in at[0]}
        for run in runs
    )
    assert len(theirs) > 50
    assert ours == theirs


def test_exceptions(valgrind, build):
    exe = build("calls/exceptions.cpp")
    ours, theirs = both(valgrind, exe)
    assert_same(ours.callgrind, theirs.callgrind, own_functions(exe))


@pytest.mark.parametrize("case", ["threads", "signals"])
def test_other_flows(valgrind, build, case):
    exe = build("calls/flows.c", "-O2")
    ours, theirs = (run.callgrind for run in both(valgrind, exe, args=[case]))
    assert_same(ours, theirs, own_functions(exe))


def test_a_forked_child_goes_on_from_its_parents_counts(valgrind, build):
    exe = build("calls/flows.c")
    runs = both(valgrind, exe, args=["forks"])
    own = own_functions(exe)
    assert_same(runs[0].callgrind, runs[1].callgrind, own)
    ours, theirs = (parse_callgrind(run.file("callgrind.out", pid=int(run.stdout))) for run in runs)
    assert_same(ours, theirs, own)
    assert ours.call_counts["forks", "in_child"] == 1
    assert "in_child" not in runs[0].callgrind.self_costs


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("plain", ["--toggle-collect=handle_req*"]),
        ("plain", ["--toggle-collect=serve", "--toggle-collect=write_log"]),
        ("zero", []),
        ("toggle", ["--collect-atstart=no"]),
        ("start_and_stop", ["--instr-atstart=no"]),
    ],
)
def test_start_up_is_left_out(valgrind, build, case, options):
    exe = build("calls/requests.c", "-O1")
    ours, theirs = (run.callgrind for run in both(valgrind, exe, *options, args=[case]))
    own = {"start_up", "serve", "handle_request", "write_log", "work"}
    assert own_instructions(ours, own) == pytest.approx(own_instructions(theirs, own), rel=0.01)
    assert "start_up" not in ours.self_costs
    assert ours.call_counts["serve", "handle_request"] == 4
    assert ours.call_counts["main", case] == 1
    assert (ours.totals["AllocB"], ours.totals["AllocN"], ours.totals["LeakB"]) == (80, 8, 80)
