# SPDX-License-Identifier: GPL-2.0-or-later
"""The optional features in one run tell one story: at a checkpoint and at exit, in a parent and its child."""

import json

import pytest

from support.holders import holders_of
from support.running import load_profile

EVERYTHING = [
    "--call-graph=yes",
    "--track=mmap",
    "--track-alloc=pool_take:size=arg1",
    "--track-free=pool_give:ptr=arg1",
    "--event-log=events.%p",
]
MODES = {
    "memlab's allocator": [],
    "page faults": ["--track=faults", "--holders-at=peak"],
    "pages as heap": ["--pages-as-heap=yes"],
}
LOST_IN_PARENT = {"lose_in_handler": 1001, "lose_in_thread": 1002, "plugin_make": 2 * 1003}
LOST_IN_CHILD = LOST_IN_PARENT | {"lose_in_child": 1004}


@pytest.fixture(scope="module", params=MODES)
def run(request, build, valgrind):
    plugin = build("features/plugin.c", "-shared", "-fPIC", name="plugin.so")
    return valgrind.memlab(build("features/busy_server.c"), *EVERYTHING, *MODES[request.param], args=[plugin])


@pytest.fixture(scope="module")
def profiles(run):
    """Each with the leaks that it should show."""
    loaded = [load_profile(path) for path in run.folder.glob("memlab.out.*")]
    assert sorted(each["ending"].get("label", "exit") for each in loaded) == ["busy", "child", "exit", "exit"]
    return [(each, LOST_IN_PARENT if each["process"]["pid"] == run.pid else LOST_IN_CHILD) for each in loaded]


def stacks_of(profile, heap_name):
    (heap,) = (heap for heap in profile["heaps"] if heap["name"] == heap_name)
    return heap["stacks"]


def total(entries, metric):
    return sum(entry.get(metric, 0) for entry in entries)


def test_each_heap_has_its_own_verdicts(profiles):
    for profile, lost in profiles:
        assert total(stacks_of(profile, "malloc"), "definite") == sum(lost.values())
        pool = stacks_of(profile, "pool")
        assert [total(pool, metric) for metric in ("allocated", "reachable", "definite")] == [903, 300, 302]


def test_holders_cover_the_live_blocks(profiles):
    for profile, _ in profiles:
        stacks = stacks_of(profile, "malloc")
        entries = holders_of(profile).child("global 'g_cache'").child("fill_cache")
        ((stack, size, count),) = entries["stacks"]
        assert (size, count) == (100_000, 500)
        assert profile["frames"][stacks[stack]["frames"][0]]["function"] == "fill_cache"


def test_the_call_graph_has_mallocs_bytes_and_leaks(profiles):
    for profile, lost in profiles:
        functions = profile["call_graph"]["functions"]
        for metric in ("allocated", "allocations"):
            assert total(functions, metric) == total(stacks_of(profile, "malloc"), metric)
        assert {entry["name"]: entry["leaked"] for entry in functions if "leaked" in entry} == lost


def test_the_event_log_leaves_outstanding_what_the_profile_has_live(run):
    heap_of, live = {}, {}
    for line in map(json.loads, run.file("events").read_text().splitlines()):
        if line["event"] == "stack":
            heap_of[line["id"]] = line["heap"]
        elif "address" in line:
            blocks = live.setdefault(heap_of[line["stack"]], {})
            if line["event"] != "alloc":
                del blocks[line.get("old_address", line["address"])]
            if line["event"] != "free":
                blocks[line["address"]] = line["size"]
    logged = [heap for heap in run.profile["heaps"] if heap["name"] != "faults"]
    assert {name: sum(blocks.values()) for name, blocks in live.items()} == {
        heap["name"]: total(heap["stacks"], "live") for heap in logged
    }
