# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab graph` on small files, through the real gprof2dot and dot."""

import gzip
import os
import random
from collections import Counter
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from memlab.errors import MemlabError
from memlab.graph.weights import from_calls, from_stacks
from memlab.model import CallGraph, Frame, GraphCall, GraphFunction
from memlab.readers.callgrind import read_callgrind
from support.graphs import draw, graph_refusal, run_graph
from support.paths import find_program
from support.profiles import refusal, stack, write_profile

CALLGRIND = """\
# callgrind format
version: 1
creator: callgrind-3.19.0
cmd: ./app
positions: instr line
event: Sent : sent bytes
events: Ir Sent Idle

ob=(1) /src/app
fl=(1) /src/main.c
fn=(1) main
0x10 3 100
cfi=(2) /src/a.c
cfn=(2) helper
calls=2 0x40 1
+2 * 896 2048
cfi=(3) /src/b.c
cfn=(3) helper
calls=1 0x80 1
+2 +1 4

fl=(2)
fn=(2)
0x40 1 800 2048
jump=1 +4 2
* *
cfn=(4) helper'2
calls=5 0x40 1
+4 2 96
fn=(4)
0x40 1 96

fl=(3)
fn=(3)
0x80 1 4

totals: 1000 2048 0
"""
VECTOR = "std::vector<int>::reserve(unsigned long) @/usr/include/c++/12/bits/vector.tcc:70"
GROW = "db::Table<int, std::less<int> >::grow(unsigned long) const @/src/table.cpp:4"
STACKS = (
    stack(VECTOR, GROW, "load @/src/a.c:2", "main @/src/a.c:9", peak=6144, allocations=1),
    stack(GROW, "odd @/src/a.c:3", "even @/src/a.c:4", "odd @/src/a.c:3", "main @/src/a.c:8", peak=2048),
    stack("tiny @/src/a.c:5", "main @/src/a.c:7", peak=8, allocations=3),
)


@pytest.fixture
def callgrind(tmp_path):
    (tmp_path / "callgrind.out").write_text(CALLGRIND)
    return tmp_path / "callgrind.out"


@pytest.fixture
def native(tmp_path):
    return write_profile(tmp_path / "native.json", *STACKS)


def test_recursion_levels_join_and_namesakes_stay_apart(callgrind):
    drawing = draw(callgrind)
    assert drawing.title[:3] == ["./app", "Instructions executed: 1,000", "2 of 3 functions shown"]
    assert drawing.nodes == {
        "main": ["main.c", "1,000 (100%)", "self 100 (10.0%)"],
        "helper": ["a.c", "896 (89.6%)", "self 896 (89.6%)", "7 calls"],
    }
    assert drawing.edges == {("main", "helper"): ["896", "2 calls"], ("helper", "helper"): ["5 calls"]}
    assert draw(callgrind, "-n0").count == 3


def test_any_event_can_be_drawn_in_its_own_unit(callgrind):
    assert draw(callgrind, "--metric", "sent").edges["main", "helper"] == ["2.0 KiB", "2 calls"]
    assert graph_refusal(callgrind, "-m", "Idle").endswith(
        "'Idle' is zero everywhere, so there is nothing to draw; try --metric instructions, Sent"
    )
    assert "it has instructions, Sent, Idle" in graph_refusal(callgrind, "-m", "peak")


def test_stacks_give_exact_totals_under_recursion_with_short_names(native):
    drawing = draw(native)
    assert {name: lines[1] for name, lines in drawing.nodes.items()} == {
        "main": "8.0 KiB (100%)",
        "db::Table<>::grow": "8.0 KiB (99.9%)",
        "load": "6.0 KiB (74.9%)",
        "odd": "2.0 KiB (25.0%)",
        "even": "2.0 KiB (25.0%)",
    }
    assert drawing.edges["even", "odd"] == ["2.0 KiB"]
    assert drawing.fills["main"] == "#ff0000" != drawing.fills["odd"]
    assert "std::vector<>::reserve" in draw(native, "--all-frames").nodes
    assert draw(native, "-m", "allocations").nodes["tiny"] == ["a.c", "3 (75.0%)", "self 3 (75.0%)"]


def test_a_root_keeps_only_what_happened_under_it(native):
    drawing = draw(native, "--root", "load")
    assert drawing.edges == {("load", "db::Table<>::grow"): ["6.0 KiB"]}
    assert drawing.nodes["db::Table<>::grow"][1] == "6.0 KiB (74.9%)"
    assert list(draw(native, "--root", "tiny").nodes) == ["tiny"]
    assert "zero under 'odd'" in graph_refusal(native, "--root", "odd", "-m", "allocations")


@pytest.mark.parametrize("name", ["grow", "Table::grow", "db::Table<>::grow", "db::*"])
def test_a_root_can_be_spelled_as_people_do(native, name):
    assert list(draw(native, "--root", name).nodes) == ["db::Table<>::grow"]


def test_an_unknown_root_lists_near_matches(native):
    assert graph_refusal(native, "--root", "gorw").endswith(
        "no function 'gorw'; near matches: 'db::Table<>::grow'"
    )


def test_thresholds_leave_no_function_floating(native):
    assert set(draw(native, "-n", "30%").nodes) == {"main", "load", "db::Table<>::grow"}
    edges = draw(native, "-e", "50").edges
    assert ("odd", "db::Table<>::grow") not in edges and ("main", "odd") in edges
    for root in ([], ["--root", "main"]):
        assert draw(native, "--max-nodes", "2", *root).edges == {("main", "db::Table<>::grow"): []}
    assert "more than 100%" in graph_refusal(native, "-n", "101")


def test_a_native_call_graph_is_used_for_the_metrics_that_it_has(tmp_path, native):
    graph = {
        "functions": [
            {"name": "main", "instructions": 10},
            {"name": "work", "instructions": 30, "allocations": 4},
        ],
        "calls": [{"caller": 0, "callee": 1, "count": 7, "instructions": 30, "allocations": 4}],
    }
    path = write_profile(tmp_path / "calls.json", *STACKS, call_graph=graph)
    assert draw(path).edges == {("main", "work"): ["30", "7 calls"]}
    assert draw(path, "-m", "allocations").edges == {("main", "work"): ["4", "7 calls"]}
    assert "tiny" in draw(path, "-m", "allocations", "--stacks").nodes
    assert "load" in draw(path, "-m", "peak").nodes
    assert "--call-graph=yes" in graph_refusal(native, "-m", "instructions")
    assert "'leaked' is zero everywhere" in graph_refusal(native, "-m", "leaked")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.JPEG", b"\xff\xd8"),
        ("a.png", b"\x89PNG"),
        ("a.svg", b"<?xml"),
        ("a.pdf", b"%PDF"),
        ("a.dot", b"digraph"),
    ],
)
def test_the_extension_chooses_the_format(native, tmp_path, name, start):
    run_graph(native, "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_symbols_stay_text(tmp_path):
    names = [
        'a"]; x [label="',
        "b\\",
        "\\N\\G\\l",
        "&lt;&bad;&#0;",
        "(c)<b>",
        "node",
        "é\x1b[31m",
        "f1 -> f0",
    ]
    path = write_profile(tmp_path / "p.json", stack(*names, peak=1), process={"command": ['"\\']})
    run_graph(path, "-o", tmp_path / "p.svg")
    texts = [text.text for text in ElementTree.parse(tmp_path / "p.svg").findall(".//{*}text")]
    assert {name.replace("\x1b", "\\x1b") for name in names} <= {text.replace("\xa0", " ") for text in texts}
    assert draw(path).count == len(names)


def test_a_missing_program_comes_with_its_install_command(native, tmp_path, monkeypatch):
    gprof2dot = os.path.realpath(find_program("gprof2dot"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    assert "pipx install gprof2dot" in refusal("graph", native, "-o", tmp_path / "a.png")
    (tmp_path / "gprof2dot").symlink_to(gprof2dot)
    assert "apt install graphviz" in refusal("graph", native, "-o", tmp_path / "a.png")
    assert "name the output .jpg, .png" in refusal("graph", native, "-o", tmp_path / "a.bmp")


def test_memlabs_stand_in_for_a_hash_is_read_as_one(callgrind):
    callgrind.write_text(CALLGRIND.replace("(1) main", "(1) {lambda()\uff031}"))
    assert "{lambda#1}" in draw(callgrind).nodes


def test_gzip_crlf_and_a_bom_change_nothing(callgrind, tmp_path):
    (tmp_path / "saved.gz").write_bytes(gzip.compress(CALLGRIND.replace("\n", "\r\n").encode("utf-8-sig")))
    assert draw(tmp_path / "saved.gz") == draw(callgrind)


def test_a_file_cut_anywhere_is_called_truncated():
    for length in range(CALLGRIND.index("cmd:"), CALLGRIND.index("totals:") + len("totals")):
        with pytest.raises(MemlabError, match="truncated"):
            read_callgrind([CALLGRIND[:length]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "line 2: the callgrind file has version 2"),
        ("0x10 3 100", "0x10 3 1o0", "line 12: '1o0' is not a count"),
        ("0x10 3 100", "0x10 3 1 2 3 4", "more costs than events"),
        ("fn=(1) main", "fn=(1)", "never given a name"),
        ("fn=(1) main", "", "costs come before 'fn='"),
        ("+2 +1 4", "", "expected costs"),
        ("fl=(3)\n", "events: Dr\n", "different events"),
        ("fl=(3)\n", "==12== Invalid read\n", "expected a callgrind line"),
    ],
)
def test_a_damaged_file_names_its_line(callgrind, old, new, message):
    callgrind.write_text(CALLGRIND.replace(old, new))
    assert message in graph_refusal(callgrind)


@pytest.mark.parametrize("seed", range(30))
def test_a_total_from_calls_is_exact_or_marked_as_a_true_bound(seed):
    rng = random.Random(seed)
    frames = [Frame(f"f{index}") for index in range(10)]
    samples = [([*rng.choices(range(1, 10), k=rng.randint(0, 4)), 0], rng.randint(1, 99)) for _ in range(6)]
    own, calls = Counter(), []
    for path, value in samples:
        own[path[0]] += value
        calls += [GraphCall(caller, callee, 1, {"x": value}) for callee, caller in pairwise(path)]
    functions = [GraphFunction(frame, {"x": own[index]}) for index, frame in enumerate(frames)]
    recorded, exact = from_calls(CallGraph(functions, calls), "x"), from_stacks(frames, samples)

    pairs = [(recorded.nodes[index], node) for index, node in exact.nodes.items()]
    pairs += [(recorded.edges[link], edge) for link, edge in exact.edges.items() if link[0] != link[1]]
    for got, truth in pairs:
        assert truth.total <= got.total <= own.total() if got.at_most else got.total == truth.total
