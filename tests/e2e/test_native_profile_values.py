# SPDX-License-Identifier: GPL-2.0-or-later
"""The native profile's fields have the values that docs/format.md promises."""

import os
import socket
import time

import pytest

from support.paths import PROGRAMS, line_of

SOURCE = "e2e/metrics.c"
MIB = 1 << 20


@pytest.fixture(scope="module")
def run(build, valgrind):
    return valgrind.memlab(build(SOURCE), args=["one", "two words"], env={"PMI_RANK": "3"}, status=7)


@pytest.fixture(scope="module")
def heap(run):
    return run.profile["heaps"][0]


def frames_of(profile, stack):
    return [profile["frames"][index] for index in stack["frames"]]


def stack_from(profile, function):
    """The one stack whose innermost frame is in that function."""
    [found] = [
        s for s in profile["heaps"][0]["stacks"] if frames_of(profile, s)[0].get("function") == function
    ]
    return found


def total(entries, field):
    return sum(entry.get(field, 0) for entry in entries)


def test_top_level(run, heap):
    assert list(run.profile.items())[:2] == [("format", "memlab"), ("version", 1)]
    assert "memlab" in run.profile["creator"].lower() and "valgrind" in run.profile["creator"].lower()
    assert run.profile["ending"] == {"kind": "exit", "status": 7}
    assert 3_000_000 < run.profile["instructions"] < 30_000_000
    assert 0 < heap["peak_ms"] <= run.profile["elapsed_ms"]
    assert (heap["name"], heap["leak_checked"]) == ("malloc", True)
    assert "call_graph" not in run.profile


def test_process(run, build):
    process = run.profile["process"]
    assert (process["pid"], process["parent_pid"]) == (run.pid, os.getpid())
    assert (process["host"], process["directory"]) == (socket.gethostname(), str(run.folder))
    assert process["command"] == [str(build(SOURCE)), "one", "two words"]
    assert process["rank"] == "3"
    assert 0 < time.time() - process["started_ms"] / 1000 < 3600


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("temporaries", dict(allocated=550, allocations=10, temporary=10, min_size=10, max_size=100, live=0)),
        ("overlapping", dict(allocations=5, temporary=0, live=200, live_blocks=1, peak=200, reachable=200)),
        ("grow", dict(allocated=500, live=0, peak=0, reallocs=0)),
        ("resize", dict(allocator="realloc", allocated=7000, reallocs=3, realloc_copied=3500, live=4000)),
        ("long_lived", dict(allocator="malloc", peak=3 * MIB, peak_blocks=1, live=0, resident=0)),
        ("deep", dict(truncated=True, peak=0, live=77, reachable_blocks=1)),
    ],
)
def test_metrics_of_a_stack(run, function, expected):
    stack = stack_from(run.profile, function)
    assert {field: stack.get(field, 0) for field in expected} == expected


def test_resident_counts_only_touched_pages(run):
    stack = stack_from(run.profile, "half_touched")
    assert stack["live"] == 8 * MIB
    assert 4 * MIB <= stack["resident"] <= 6 * MIB  # a huge page may round it up


def test_mean_lifetime_is_in_instructions(run):
    assert stack_from(run.profile, "temporaries").get("mean_lifetime", 0) < 2000
    loop = stack_from(run.profile, "long_lived")["mean_lifetime"]
    assert 3_000_000 <= loop <= 10_000_000
    assert loop < stack_from(run.profile, "half_touched")["mean_lifetime"] < run.profile["instructions"]


def test_frames(run, build):
    stack = stack_from(run.profile, "temporaries")
    inner, outer = frames_of(run.profile, stack)
    assert (inner["file"], inner["line"]) == (str(PROGRAMS / SOURCE), line_of(SOURCE, "line: temporaries"))
    assert (inner["object"], outer["function"]) == (str(build(SOURCE)), "main")
    assert int(inner["address"], 16) > 0 and not stack.get("truncated")
    assert len(stack_from(run.profile, "deep")["frames"]) == run.profile["depth"]


def test_inlined_frame_shares_its_callers_address(run):
    inlined, caller = frames_of(run.profile, stack_from(run.profile, "inlined_helper"))[:2]
    assert (inlined["inlined"], caller.get("inlined", False), caller["function"]) == (True, False, "worker")
    assert inlined["address"] == caller["address"]


def test_stacks_sizes_and_threads_add_up_to_the_logs_totals(run, heap):
    for entries in (heap["stacks"], heap["sizes"], heap["threads"]):
        assert total(entries, "allocations") == run.log.usage.allocs
        assert total(entries, "allocated") == run.log.usage.bytes
    assert total(heap["threads"], "frees") == run.log.usage.frees
    assert (total(heap["stacks"], "live"), total(heap["stacks"], "live_blocks")) == run.log.in_use


def test_size_histogram(heap):
    bins = {entry["up_to"]: (entry["allocations"], entry["allocated"]) for entry in heap["sizes"]}
    assert (bins[16], bins[32], bins[256]) == ((1, 10), (2, 50), (5, 1000))
    assert (bins[4 * MIB], bins[8 * MIB]) == ((1, 3 * MIB), (1, 8 * MIB))
    assert MIB not in bins


def test_a_free_is_charged_to_the_thread_that_made_it(heap):
    _, worker = heap["threads"]
    expected = dict(name="worker", allocations=1, allocated=33, frees=2, freed=33 + 55)
    assert {field: worker[field] for field in expected} == expected


def test_timeline_marks_the_exact_peak(run, heap):
    clock = [point.get("instructions", 0) for point in heap["timeline"]]
    assert clock == sorted(clock)
    [peak] = [point for point in heap["timeline"] if point.get("peak")]
    assert peak["live"] == total(heap["stacks"], "peak") == 11 * MIB + 4200
    assert (peak["live_blocks"], peak["instructions"]) == (4, heap["peak_instructions"])
    top = {frames_of(run.profile, heap["stacks"][index])[0]["function"]: size for index, size in peak["top"]}
    assert top == {"half_touched": 8 * MIB, "long_lived": 3 * MIB}


def test_bytes_by_verdict(build, valgrind):
    run = valgrind.memlab(build("e2e/leak_kinds.c"))
    stacks = run.profile["heaps"][0]["stacks"]
    assert {
        kind: (total(stacks, kind), total(stacks, f"{kind}_blocks")) for kind in run.log.leaks
    } == run.log.leaks
    assert [stack["live"] for stack in stacks if stack.get("indirect")] == [2002]


def test_profile_says_when_no_leak_search_ran(build, valgrind):
    heap = valgrind.memlab(build("e2e/leak_kinds.c"), "--leak-check=no").profile["heaps"][0]
    assert not heap.get("leak_checked")
    assert total(heap["stacks"], "live") == 10015


def test_any_bytes_in_paths_symbols_and_arguments_give_valid_files(build, valgrind, tmp_path):
    odd = b'q"b\\s\t\xc3\xa9\xff\xc3(\xed\xa0\x80\xc0\xaf'
    folder = tmp_path / os.fsdecode(odd)
    folder.mkdir()
    source = folder / "odd.c"
    source.write_bytes(
        b'#include <stdlib.h>\nvoid* make(void) __asm__("make\\377\\303\\251");\n'
        b"void* make(void) { return malloc(9); }\nint main(void) { return !make(); }\n"
    )
    every_byte = bytes(range(1, 256))
    program = build(source, name=os.fsdecode(odd))
    run = valgrind.memlab(program, "--xtree-memory=full", args=[every_byte, b"\xf0\x9f\x98"], folder=folder)

    def as_text(data):
        return os.fsencode(data).decode(errors="backslashreplace")

    assert run.profile["process"]["command"] == [as_text(program), as_text(every_byte), r"\xf0\x9f\x98"]
    assert run.profile["process"]["directory"] == as_text(folder)
    [frame, _] = frames_of(run.profile, stack_from(run.profile, "make\\xffé"))
    assert (frame["file"], frame["object"]) == (as_text(source), as_text(program))
    assert run.massif.peak.heap == run.xtree.totals["curB"] == 9


def test_a_library_constructors_stack_ends_in_the_loader(valgrind, build):
    # libstdc++ allocates a pool for exceptions before the program starts.
    profile = valgrind.memlab(build("dropin/own_new_array.cpp", "-Wl,--no-as-needed", "-lstdc++")).profile
    stack = profile["heaps"][0]["stacks"][0]

    assert "/ld-" in profile["frames"][stack["frames"][-1]].get("object", "")
    assert not stack.get("truncated")
