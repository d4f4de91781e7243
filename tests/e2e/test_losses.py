# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=losses on programs that lose their blocks on known lines, in every output."""

import os
import subprocess
import xml.etree.ElementTree as ET
from collections import Counter

import pytest

from losses import planted
from support.callgrind import parse_callgrind
from support.heap_logs import heap_of
from support.paths import PROGRAMS, line_of
from support.profiles import memlab
from support.running import load_profile

WAYS, OBJECTS, RETURNS = "losses/ways.c", "losses/objects.c", "losses/returns.c"
OFFER = "To see where the last pointer to each leak was lost, rerun with: --track=losses"
EXPECTED = {
    101: [(5, "overwritten", "conn->name", "// renamed"), (2, "freed", "conn->name", "// closed")],
    102: [(1, "overwritten", "owner->current->name", "// two steps")],
    103: [(1, "overwritten", "connections[*].name", "// in an array")],
    104: [(1, "out-of-scope", "name", "// early return")],
    105: [(2999, "overwritten", "line", "// each round")],
    106: [(1, "overwritten", "list", "// head dropped")],
    107: [(1, "last-seen", None, "// smudged")],
    108: [(1, "overwritten", "wide_to[*]", "// wide store")],
    109: [(1, "overwritten", "shared", "// swapped")],
    110: [(1, "overwritten", "aligned", "// was aligned")],
    111: [(1, "overwritten", "table[*]", "// cleared")],
    112: [(1, "unmapped", None, "// unmapped")],
    113: [(1, "thread-ended", "scratch", "// thread's variable")],
    114: [(1, "out-of-scope", "result", "// joined")],
}


def own_line(profile, record):
    frames = (profile["frames"][index] for index in record["frames"])
    return next((frame["line"] for frame in frames if "/losses/" in frame.get("file", "")), None)


def ways_by_size(profile):
    heap, ways = profile["heaps"][0], {}
    for loss in heap["losses"]:
        way = loss["blocks"], loss["manner"], loss.get("pointer"), own_line(profile, loss)
        ways.setdefault(heap["stacks"][loss["stack"]]["max_size"], []).append(way)
    return ways


def expected_ways():
    return {size: [(*way[:3], line_of(WAYS, way[3])) for way in ways] for size, ways in EXPECTED.items()}


@pytest.fixture(scope="module")
def run(build, valgrind):
    """It also takes a checkpoint and forks."""
    return valgrind.memlab(build(WAYS), "--track=losses", args=["fork"])


def test_each_way_has_its_count_manner_pointer_and_line(run):
    assert ways_by_size(run.profile) == expected_ways()


def test_a_checkpoint_has_them_too(run):
    (checkpoint,) = run.folder.glob(f"memlab.out.{run.pid}.*")
    assert ways_by_size(load_profile(checkpoint)) == expected_ways()


def test_the_log_has_a_paragraph_for_each_way(run):
    places = {each.headline: each.stack for each in run.log.messages}
    assert (
        places["The last pointer, in conn->name, was overwritten (5 of 7 blocks)"][0].function == "set_name"
    )
    freed = places["The last pointer, in conn->name, went when its block was freed (2 of 7 blocks)"]
    assert [frame.function for frame in freed] == ["free", "close_connection", "two_ways", "main"]
    earlier = places["Before that, a pointer in connections[*].name was overwritten"]
    assert earlier[0].line == line_of(WAYS, "// taken")
    assert "A pointer was last seen" in places
    assert OFFER not in run.log.text


def test_the_report_counts_what_a_child_inherits_once(run):
    files = [path for path in run.folder.glob("memlab.out.*") if path.name.count(".") == 2]
    assert len(files) == 2
    text = memlab("report", *files, "--metric", "leaked", "--top", "0").stdout
    assert "The last pointer, in conn->name, was overwritten (5 of 7 blocks)" in text
    assert "| return -1; // early return" in text
    (leaks,) = memlab("report", *files, "--metric", "leaked", "--top", "0", "--json").json["findings"]
    (site,) = [site for site in leaks["sites"] if site["value"] == 707]
    assert [(loss["blocks"], loss["manner"], loss["stack"][0]["function"]) for loss in site["losses"]] == [
        (5, "overwritten", "set_name"),
        (2, "freed", "close_connection"),
    ]


def test_xml_and_other_features_at_once(build, valgrind):
    options = "--track=losses,use,mmap", "--call-graph=yes", "--holders=0", "--xml=yes", "--xml-file=log.xml"
    run = valgrind.memlab(build(WAYS), *options)
    assert ways_by_size(run.profile) == expected_ways()
    (error,) = [
        each
        for each in ET.parse(run.folder / "log.xml").iter("error")
        if each.findtext("*/leakedbytes") == "102"
    ]
    assert error.findtext("auxwhat") == "The last pointer, in owner->current->name, was overwritten"
    assert [stack.findtext("frame/fn") for stack in error.iter("stack")] == ["malloc", "reset"]


def test_the_xtree_charges_certain_losses_to_their_stacks(build, valgrind):
    run = valgrind.memlab(build(WAYS), "--track=losses", "--xtree-leak=yes")
    totals = parse_callgrind(run.file("xtleak.kcg")).totals
    assert (totals["LBk"], totals["LB"]) == (totals["DBk"] - 1, totals["DB"] - totals["DIB"] - 107)


def test_without_lines_nothing_is_certain(build, valgrind):
    run = valgrind.memlab(build(WAYS, "-g0"), "--track=losses")
    assert {way[1] for size, ways in ways_by_size(run.profile).items() for way in ways if size != 113} == {
        "last-seen"
    }
    assert any(each.functions[:2] == ["free", "close_connection"] for each in run.log.messages)


def test_a_default_run_offers_it_only_for_a_definite_leak(build, valgrind):
    leaky = valgrind.memlab(build(WAYS))
    assert leaky.log.text.splitlines()[-3] == OFFER
    assert "losses" not in leaky.profile["heaps"][0]
    assert OFFER not in valgrind.memlab(build(WAYS), "-q").stderr
    assert OFFER not in valgrind.memlab(build("e2e/tidy.c")).stderr


def test_it_needs_a_leak_search(valgrind):
    run = valgrind.memlab("true", "--track=losses", "--leak-check=no", status=1)
    assert "--leak-check=no turns the search for them off" in run.stderr


@pytest.mark.parametrize(("compiler", "level", "least"), [("g++", "-O0", 0.95), ("gcc", "-O2", 0.85)])
def test_generated_cases_get_their_lines(valgrind, tmp_path, compiler, level, least):
    _, _, scores = planted.run(valgrind, tmp_path, compiler, [level], 54, 7)
    outcomes = Counter(outcome for outcome, _ in scores.values())
    assert outcomes["right"] >= least * len(scores)
    assert outcomes["wrong"] == 0


def returns_by_size(profile):
    heap = profile["heaps"][0]
    return {
        heap["stacks"][loss["stack"]]["max_size"]: loss.get("return_line")
        or (None if loss.get("after") else profile["frames"][loss["frames"][0]]["line"])
        for loss in heap["losses"]
    }


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_return_without_an_instruction_is_named_only_if_it_is_certain(valgrind, tmp_path, line_end):
    source, program = tmp_path / "returns.c", tmp_path / "returns"
    source.write_text((PROGRAMS / RETURNS).read_text(), newline=line_end)
    subprocess.run(["gcc", "-O2", "-gdwarf-4", source, "-o", program], check=True)
    run = valgrind.memlab(program, "--track=losses")
    found = returns_by_size(run.profile)
    true_lines = {201: "// guarded", 202: "// after a call", 203: "// in a macro"}
    true_lines |= {205: "// second of two", 206: "// first of two"}
    for size, marker in true_lines.items():
        assert found[size] in (None, line_of(RETURNS, marker))
    assert found[204] is found[207] is None
    assert found[208] == line_of(RETURNS, "// ignored")
    sentence = f"in text, went out of scope at the return on line {line_of(RETURNS, '// after a call')},"
    assert sentence in run.log.text
    report = memlab("report", run.folder / f"memlab.out.{run.pid}", "--metric", "leaked", "--top", "0")
    assert sentence in report.stdout

    # A source that was edited after the build may have its lines elsewhere.
    os.utime(source, (0, program.stat().st_mtime + 10))
    assert returns_by_size(valgrind.memlab(program, "--track=losses").profile)[202] is None


def test_gobject_references_have_the_unbalanced_one_first(build, valgrind):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "gobject-2.0"], text=True).split()
    run = valgrind.memlab(build(OBJECTS, *flags), "--track=losses,gobject")
    heap = heap_of(run, "gobject")
    assert "Warning" not in run.log.text
    # 41 documents with a child each, and one plain object.
    assert sum(stack["allocations"] for stack in heap["stacks"]) == 83
    by_stack = {}
    for each in heap["references"]:
        row = each["kind"], each["count"], each.get("unbalanced", 0), own_line(run.profile, each)
        by_stack.setdefault(heap["stacks"][each["stack"]]["definite_blocks"], []).append(row)
    assert by_stack[4][0] == ("retained", 4, 4, line_of(OBJECTS, "// held for printing"))
    assert by_stack[1][0] == ("allocated", 1, 1, line_of(OBJECTS, "// forgotten"))
    assert [row[2] for rows in by_stack.values() for row in rows[1:]] == [0] * 10
    assert ("retained", 4, 0, line_of(OBJECTS, "// cached")) in by_stack[4]
    first = next(
        each for each in run.log.messages if each.headline.startswith("Unbalanced: retained 4 times,")
    )
    assert first.stack[2].line == line_of(OBJECTS, "// may fail")
    assert "Unbalanced: retained 4 times, with no release" in memlab("report", run.file("memlab.out")).stdout
