# SPDX-License-Identifier: GPL-2.0-or-later
"""Tracked heaps, page faults and resident memory in every command, on profiles written by hand."""

import json
import re

import pytest

from support.graphs import draw
from support.profiles import document, memlab, refusal, stack, write_profile

MIB = 1 << 20


def write(path, frames_lost=3, **top):
    data = document(
        stack("parse @a.c:1", live=8 * MIB, live_blocks=2, reachable=8 * MIB, resident=MIB, peak=8 * MIB),
        stack(
            "frame @gpu.c:2",
            peak=12,
            **dict.fromkeys(("live", "definite"), frames_lost * 4 * MIB),
            definite_blocks=frames_lost,
        ),
        stack("fill @a.c:3", allocations=5, allocated=5 * 4096, live=4096),
        **top,
    )
    [heap] = data["heaps"]
    rows = heap["stacks"]
    data["heaps"] = [
        heap | {"stacks": rows[:1]},
        heap
        | {
            "name": "opencl",
            "kind": "handles",
            "stacks": rows[1:2],
            "unmatched": ["clFoo"],
            "unknown_frees": 2,
        },
        heap | {"name": "faults", "leak_checked": False, "stacks": rows[2:]},
    ]
    path.write_text(json.dumps(data))
    return path


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "p")


def test_the_report_has_every_heap_and_never_adds_them(path):
    head, malloc, opencl, faults = memlab("report", path).stdout.split("== Heap ")
    assert re.search(r"heap +leaked .*\n  malloc +0 B .*\n  opencl +12.0 MiB .*\n  faults +- ", head)
    assert re.search(r"leaked +0 B", malloc) and "gpu.c" not in malloc
    assert re.search(r"leaked +12.0 MiB +in 3 blocks, never released", opencl)
    assert "Never released: 12.0 MiB from 1 site" in opencl and "lost" not in opencl
    assert "No function matched clFoo" in opencl and "Not counted: 2 frees" in opencl
    assert "Page faults: 5 pages from 1 site" in faults and "leaked" not in faults
    report = memlab("report", path, "--json").json
    assert [(each["heap"], each["totals"]["live"]) for each in (report, *report["other_heaps"])] == [
        ("malloc", 8 * MIB),
        ("opencl", 12 * MIB),
        ("faults", 4096),
    ]


def test_one_heap(path):
    text = memlab("report", path, "--heap", "opencl").stdout
    assert "gpu.c:2" in text and "a.c" not in text
    assert "heap 'opencl' has no 'resident'" in refusal("report", path, "--heap", "opencl", "-m", "resident")
    assert "Other heaps, for --heap: opencl, faults" in memlab("report", path, "--flat").stdout


def test_the_metric_faults_finds_its_heap(path):
    assert memlab("export", path, "-f", "folded", "-m", "faults").stdout == "fill 5\n"
    assert memlab("export", path, "-f", "folded", "--heap", "faults").stdout == "fill 5\n"
    assert memlab("report", path, "-m", "faults", "--flat", "--json").json["flat"][0]["self"] == 5
    assert draw(path, "--heap", "faults").title[1] == "Pages first touched: 5"
    assert "heap 'faults' has no 'leaked'" in refusal("report", path, "-m", "leaked", "--heap", "faults")
    assert "heap 'faults' has them" in refusal("report", path, "-m", "faults", "--heap", "malloc")
    assert "--track=faults" in refusal("report", write_profile(path), "-m", "faults")


def test_a_leak_in_any_heap_fails_the_gate(path, tmp_path):
    text = memlab("check", path, "--max-leaked", "0", "--max-peak", "8M", status=1).stdout
    assert re.search(r"FAIL +leaked \(opencl\) +12.0 MiB", text) and "Over 1 of 3 budgets" in text
    memlab("check", path, "--max-leaked", "0", "--heap", "malloc")
    worse = write(tmp_path / "worse", frames_lost=4)
    assert (
        "leaked growth (opencl)"
        in memlab("check", worse, "--base", path, "--max-growth", "0", status=1).stdout
    )


def test_a_diff_has_every_heap(path, tmp_path):
    compared = memlab("diff", path, write(tmp_path / "new", frames_lost=5), "--json").json
    opencl, faults = compared["other_heaps"]
    assert (compared["metrics"]["leaked"]["change"], opencl["metrics"]["leaked"]["change"]) == (0, 8 * MIB)
    assert faults["metrics"]["faults"]["new"] == 5


def test_resident_says_whose_allocator_it_was_measured_under(path, tmp_path):
    assert re.search(
        "resident +1.0 MiB +12.5% of the live bytes, measured under memlab's allocator",
        memlab("report", path).stdout,
    )
    own = write(tmp_path / "own", allocator="program")
    assert "memlab's allocator" not in memlab("report", own, "-m", "resident").stdout


def test_the_split_of_resident_memory(tmp_path):
    pinning = [{"stack": 0, "pages": 700, "pinned": 3 * MIB}]
    rss = {"live": MIB, "allocator": 6 * MIB, "files": MIB, "pinned": 4 * MIB, "pinning": pinning}
    path = write(tmp_path / "p", allocator="program", rss=rss)
    text = memlab("report", path).stdout
    assert "Resident memory: 8.0 MiB" in text and re.search("6.0 MiB +75.0% +held by the allocator", text)
    assert re.search(r"3.0 MiB +75.0% +parse \(a.c:1\)\n +8.0 MiB live in 2 blocks, pinning 700 pages", text)
    found = memlab("report", path, "--json").json["processes"][0]["rss"]
    assert (found["total"], found["pinning"][0]["pages"]) == (8 * MIB, 700)
    pinning[0]["stack"] = 1
    assert "damaged" in refusal("report", write(tmp_path / "bad", rss=rss))
