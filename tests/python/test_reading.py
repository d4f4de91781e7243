# SPDX-License-Identifier: GPL-2.0-or-later
"""Input as people have it: packed, re-saved, cut short, damaged or of another kind."""

import codecs
import copy
import gzip
import json

import pytest

from memlab.errors import MemlabError
from memlab.readers import parse_profile
from support.paths import ROOT
from support.profiles import document, memlab, refusal, stack, write_profile

SAMPLES = ROOT / "tests" / "samples"
FULL = document(
    stack(
        "né @/src/a.c:3", "main @/src/a.c:9", allocations=2, allocated=9, peak=9, peak_blocks=1, definite=4
    ),
    heap={
        "unmatched": ["f"],
        "sizes": [{"up_to": 8, "allocations": 2, "allocated": 9}],
        "threads": [{"id": 1, "name": "t", "allocations": 2}],
        "timeline": [{"ms": 1, "live": 9, "peak": True, "top": [[0, 9]]}],
    },
    holders={
        "nodes": [
            {"id": "1", "kind": "shared", "label": "shared", "retained": 4, "holders": ["a"]},
            {"parent": 0, "bytes": 4, "retained": 4, "offset": 8, "frame": 0, "stacks": [[0, 4, 1]]},
        ],
        "cycles": [{"count": 1, "links": [{"label": "a", "repeats": 2}]}],
        "interior": [{"label": "a", "source": "b", "offset": 3}],
    },
    rss={"live": 4, "pinned": 2, "pinning": [{"stack": 0, "pages": 1, "pinned": 2}]},
    call_graph={"functions": [{"name": "main", "instructions": 5}], "calls": [{"caller": 0, "callee": 0}]},
)
RESAVED = {
    "gzip": gzip.compress,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "no final newline": bytes.rstrip,
    "all at once": lambda data: gzip.compress(codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n")),
}


@pytest.mark.parametrize("sample", ["shop.massif", "shop.v1.json"])
@pytest.mark.parametrize("how", RESAVED)
def test_a_resaved_file_reads_the_same(tmp_path, sample, how):
    path, data = tmp_path / "profile", (SAMPLES / sample).read_bytes()
    path.write_bytes(data)
    expected = memlab("report", path, "--json").json
    path.write_bytes(RESAVED[how](data))
    assert memlab("report", path, "--json").json == expected
    assert expected["totals"]["peak"] > 32 * 65536


def test_version_1_stays_readable():
    report = memlab("report", SAMPLES / "shop.v1.json", "--json").json
    first = {finding["metric"]: finding["sites"][0] for finding in report["findings"]}
    assert (first["leaked"]["value"], first["leaked"]["blocks"]) == (5 * 1337, 5)
    assert first["peak"]["value"] >= 32 * 65536
    assert first["temporary"]["value"] == 5000
    assert first["temporary"]["stack"][0]["function"] == "shop::price_of(int)"


def test_sorted_keys_and_unknown_fields_are_accepted():
    newer = copy.deepcopy(FULL) | {"future": [1]}
    newer["heaps"][0]["stacks"][0]["faults"] = "many"
    assert parse_profile(json.dumps(newer, sort_keys=True, indent=4), "p").heap().total("leaked") == 4


@pytest.mark.parametrize("indent", [None, 1])
def test_a_profile_cut_anywhere_is_called_truncated(indent):
    text = json.dumps(FULL, indent=indent)
    for length in range(1, len(text)):
        with pytest.raises(MemlabError, match="^p: the profile is truncated$"):
            parse_profile(text[:length], "p")


def test_a_massif_file_cut_inside_a_snapshot_is_called_truncated():
    text = (SAMPLES / "shop.massif").read_text()
    start = text.rindex("#-----------\nsnapshot=", 0, text.index("heap_tree=peak"))
    tree = text.index("heap_tree=peak")
    for length in [*range(6, text.index("mem_heap_B")), *range(start + 1, tree + 400, 7)]:
        with pytest.raises(MemlabError, match="truncated"):
            parse_profile(text[:length], "p")


def places(value, path=()):
    yield path
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("wrong", [None, -1, 0.0, 7, 1 << 70, "\ud800", [], [[]], {}])
def test_any_field_of_any_wrong_type_gives_a_report_or_one_line(tmp_path, wrong):
    path, refused = tmp_path / "p.json", 0
    for *parents, key in list(places(FULL))[1:]:
        damaged = holder = copy.deepcopy(FULL)
        for parent in parents:
            holder = holder[parent]
        holder[key] = wrong
        path.write_text(json.dumps(damaged))
        try:
            parse_profile(path.read_text(), "p")
        except MemlabError:
            refused += 1
        else:
            assert "allocated" in memlab("report", path).stdout
    assert refused > 20


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "the file is empty"),
        (b" \r\n", "the file is empty"),
        (b"hello", "not a memlab profile"),
        (b'{"name": "x"}', "not a memlab profile"),
        (b"\x7fELF\x02\x01\xff\xfe", "not a memlab profile"),
        (bytes(5000), "not a memlab profile"),
        (b'{"format":"memlab","version":2,"heaps":7}', "version 2 and this memlab reads 1"),
        (b'{"format":"memlab","version":1,"x":' + b"[" * 100_000, "nested too deeply"),
        (b'{"format":"memlab","version":1}\n{"format":"memlab"}', "more text follows its end, on line 2"),
        (b'{"format":"memlab",\n"version" 1, "heaps": []}', "bad JSON on line 2"),
        (gzip.compress(json.dumps(FULL).encode())[:-20], "the gzip file is truncated"),
        (b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 30, "the gzip file is damaged"),
        (b"desc: x\ncmd: a\ntime_unit: i\nsnapshot=0\ntime=soon\nx\n", "expected a number on line 5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "input"
    path.write_bytes(content)
    line = refusal("report", path)
    assert line.startswith(f"memlab: {path}: ") and cause in line


def test_a_missing_file_and_a_folder(tmp_path):
    assert "No such file" in refusal("report", tmp_path / "absent")
    assert "Is a directory" in refusal("report", tmp_path)


def test_the_depth_limit(tmp_path):
    path = write_profile(tmp_path / "p", stack(*["f", "g"] * 5000, peak=1))
    assert len(memlab("report", path, "--top-down", "--json").json["tree"]) == 10_001
    write_profile(path, stack(*["f"] * 10_001, peak=1))
    assert "limit of 10,000 frames" in refusal("report", path)


def test_the_number_sign_in_memlabs_massif_files_is_restored():
    text = (SAMPLES / "shop.massif").read_text().replace("main (", "{lambda()\uff031} (")
    assert "{lambda()#1}" in [frame.function for frame in parse_profile(text, "p").frames]


def test_heaptracks_trees_are_read_by_their_indentation():
    text = """desc: heaptrack
cmd: ./app
time_unit: s
snapshot=0
time=1.25
mem_heap_B=30
mem_heap_extra_B=0
mem_stacks_B=0
heap_tree=detailed
n5: 30 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.
 n3: 20 0x10: grow(int) (/usr/lib/libx.so)
  n0: 20 0x20: main (/src/app.c:7)
 n0: 10 0x30: ??? (???)
"""
    read = parse_profile(text, "p")
    heap = read.heap()
    assert [[read.frames[index][:4] for index in each] for each in heap.stacks] == [
        [("grow(int)", "", 0, "/usr/lib/libx.so"), ("main", "/src/app.c", 7, "")],
        [("", "", 0, "")],
    ]
    assert (heap.columns["peak"], heap.peak_time) == ([20, 10], 1250)
