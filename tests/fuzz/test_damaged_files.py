# SPDX-License-Identifier: GPL-2.0-or-later
"""Input that could pass for something else, or take too long. Each case names its cause."""

import json
import tracemalloc

import pytest

from fuzz.python_targets import no_hang
from memlab.errors import MemlabError
from memlab.readers import parse_profile
from memlab.readers.callgrind import read_callgrind
from memlab.units import parse_duration, parse_size
from support.profiles import document, stack

NATIVE = json.dumps(document(stack("f", "main", peak=9), heap={"timeline": [{"top": [[0, 9]]}]}))
EVENTS = """\
{"event":"start","format":"memlab-events","version":1}
{"event":"stack","id":0,"frames":[{"function":"f"}]}
{"event":"stack","id":1,"frames":[{"function":"g"}]}
{"event":"alloc","address":"0x10","size":5,"stack":0}
{"event":"realloc","address":"0x20","size":9,"stack":0,"old_address":"0x10"}
"""
MASSIF = """\
desc: (none)
cmd: ./app
time_unit: i
snapshot=0
time=7
mem_heap_B=9
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=peak
n2: 9 (heap allocation functions)
 n0: 5 0x1: f (a.c:1)
 n0: 4 0x2: g (in /lib/b.so)
"""
CALLGRIND = """\
creator: callgrind-3.19.0
positions: line
events: Ir Dr
fn=main
3 10 1
cfn=f
calls=1 7
4 20
fn=f
7 20
totals: 30 1
"""


def changed(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.mark.parametrize(
    "text, old, new, cause",
    [
        (NATIVE, '"peak": 9', '"peak": true', "'peak' must be a whole number"),
        (NATIVE, "[0, 1]", "[0, true]", "'frames' must hold indexes"),
        (NATIVE, "[0, 9]", "[false, 9]", "'top' must be a whole number"),
        (NATIVE, '"stacks"', '"stocks"', "a heap has no 'stacks'"),
        (NATIVE, '"heaps": [', '"heaps": [{"name": "malloc", "stacks": []}, ', "the same name"),
        (NATIVE, '{"format"', '```json\n{"format"', "not a memlab profile"),
        (EVENTS, '"id":1', '"id":0', "line 3: an earlier line defines stack 0"),
        (EVENTS, '"address":"0x10"', '"address":"0x10 "', "line 4: 'address' must be text such as"),
        (EVENTS, ',"old_address":"0x10"', "", "line 5: 'old_address' must be text"),
        (EVENTS, '{"event":"start"', '{\n"event":"start"', "not a memlab profile"),
        (MASSIF, "n0: 5", "n0: 50", "line 11: a node's children have more bytes"),
        (MASSIF, "n2: 9", "n2: 90", "line 10: the tree has 90 bytes and its snapshot 9"),
        (MASSIF, "heap_B=9", "heap_B=9.000", "a number on line 6"),
        (MASSIF, "time=7", "time=" + "9" * 20, "a number on line 5"),
        (MASSIF, "n0: 5 ", "n0:\xa05 ", r"found 'n0:\xa05 "),
        (MASSIF, "desc:", "$ cat massif.out\ndesc:", "not a memlab profile"),
    ],
    ids=lambda value: "" if len(value) > 60 else None,
)
def test_a_damaged_profile_is_refused(text, old, new, cause):
    assert parse_profile(text, "p").heap().total("peak") == 9
    with pytest.raises(MemlabError) as refusal:
        parse_profile(changed(text, old, new), "p")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("7 20\n", "", "Ir adds up to 10, and 'totals:' says 30"),
        ("calls=1 7\n", "", "Ir adds up to 50"),
        ("positions: line", "positions: instr line", "Ir adds up to 1,"),
        ("totals: 30 1", "totals: 30", "cut short: Dr adds up to 1"),
        ("Ir Dr", "Ir Ir", "line 3: two events have the same name"),
    ],
)
def test_a_damaged_callgrind_file_is_refused(old, new, cause):
    with pytest.raises(MemlabError, match=cause):
        read_callgrind([changed(CALLGRIND, old, new)])


def test_the_totals_of_a_callgrind_files_parts_add_up():
    functions = read_callgrind([CALLGRIND * 2]).graph.functions
    assert [function.costs["Ir"] for function in functions] == [20, 40]


@pytest.mark.parametrize("unnamed", ["ob=(4)", "ob=(4) ", "ob=", "fl=(2)\nob=(1) ???"])
def test_a_callgrind_files_objects_and_files_need_no_names(unnamed):
    text = changed(changed(CALLGRIND, "cfn=f", "cob=(9)\ncfi=(9)\ncfn=f"), "\nfn=f", f"\n{unnamed}\nfn=f")
    graph = read_callgrind([text]).graph
    assert [(each.frame[:4], each.costs["Ir"]) for each in graph.functions] == [
        (("main", "", 0, ""), 10),
        (("f", "", 0, ""), 20),
    ]
    assert [(call.caller, call.callee) for call in graph.calls] == [(0, 1)]


def test_a_massif_label_of_many_open_brackets():
    name = "g" + " (in x" * 200_000
    with no_hang():
        assert parse_profile(changed(MASSIF, "g (in /lib/b.so)", name), "p").frames[1].function == name


def test_a_deep_massif_tree_takes_memory_in_proportion():
    text = changed(MASSIF, " n0: 5", " n1: 5 0x1: f (a.c:1)\n" * 9999 + " n0: 5")
    tracemalloc.start()
    try:
        assert list(map(len, parse_profile(text, "p").heap().stacks)) == [10_000, 1]
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("parse, text", [(parse_size, ".0005k"), (parse_duration, ".51ms")])
def test_a_quantity_is_not_rounded_to_zero(parse, text):
    with pytest.raises(MemlabError, match=f"'{text}' is less than one"):
        parse(text)
