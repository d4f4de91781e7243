# SPDX-License-Identifier: GPL-2.0-or-later
"""Deep stacks keep their outer callers by default, and every output marks a stack that is cut."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from support.callgrind import parse_callgrind
from support.paths import find_program
from support.profiles import memlab
from support.running import environment

MARK = "(outer callers cut)"
CUT_BYTES = 5000


@pytest.fixture(scope="module")
def run(build, valgrind):
    return valgrind.memlab(build("sites/deep.c"), "--xtree-memory=allocs", "--event-log=events")


def test_callers_100_frames_out_stay_apart(run):
    tree = run.massif.snapshots[-1].tree
    assert (tree.bytes_in("from_left"), tree.bytes_in("from_right")) == (1009 + 1010 + 2000, 3000)


def test_the_profile_and_the_event_log_flag_the_cut_stack(run):
    assert [row["live"] for row in run.profile["heaps"][0]["stacks"] if row.get("truncated")] == [CUT_BYTES]
    events = map(json.loads, (run.folder / "events").read_text().splitlines())
    assert [len(event["frames"]) for event in events if event.get("truncated")] == [run.profile["depth"]]


def test_the_massif_and_xtree_files_mark_it(run):
    printed = subprocess.check_output([find_program("ms_print"), run.file("massif.out")], text=True)
    assert set(re.findall(rf"\(([\d,]+)B\) 0x0: {re.escape(MARK)}", printed)) == {f"{CUT_BYTES:,}"}
    assert run.xtree.inclusive(MARK)["curB"] == CUT_BYTES


@pytest.mark.parametrize("name", ["memlab.out", "massif.out"])
def test_reports_and_exports_mark_it(run, name):
    folded = memlab("export", "--format=folded", "--metric=peak", "-o", "-", run.file(name)).stdout
    assert [line.split()[-1] for line in folded.splitlines() if line.startswith(MARK)] == [str(CUT_BYTES)]
    assert MARK in memlab("report", "--top-down", run.file(name)).stdout
    assert f"< {MARK}" in memlab("report", "--full-stacks", run.file(name)).stdout


def test_the_graph_marks_it(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", environment()["PATH"])
    memlab("graph", run.file("memlab.out"), "-o", tmp_path / "heap.dot")
    assert MARK in (tmp_path / "heap.dot").read_text()


def test_the_log_marks_what_num_callers_cuts(run):
    records = re.findall(r"^([\d,]+) bytes in .*\n(?:   (?:at|by) .*\n)+(.*)", run.log.text, re.M)
    assert dict(records) == {
        "1,009": "",
        "1,010": "   (outer callers cut at --num-callers=12)",
        "10,000": "   (outer callers cut at --num-callers=12)",
    }


def test_xml_and_the_leak_xtree_mark_it_too(build, valgrind):
    run = valgrind.memlab(build("sites/deep.c"), "--xml=yes", "--xml-file=log.xml")
    errors = ElementTree.parse(run.folder / "log.xml").findall("error")
    marked = {each.findtext("xwhat/leakedbytes"): each.find("auxwhat") is not None for each in errors}
    assert marked == {"1009": False, "1010": True, "10000": True}

    run = valgrind.memlab(build("sites/deep.c"), "--xtree-leak=yes")
    assert parse_callgrind(run.file("xtleak.kcg")).inclusive(MARK)["DB"] == 11_010
