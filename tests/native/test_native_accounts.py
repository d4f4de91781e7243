# SPDX-License-Identifier: GPL-2.0-or-later
"""The native recorder's counts, peaks, samples and tables."""

import collections
import json
import math
import random
import signal
import subprocess

import pytest

from support.native import memlab, start_in_namespaces
from support.paths import MEMLAB_COMMAND
from support.running import environment, load_profile

ALLOCATORS = [(), ("libjemalloc.so.2",), ("libmimalloc.so.2",)]
FIELDS = [
    "allocated",
    "allocations",
    "temporary",
    "peak",
    "peak_blocks",
    "own_peak",
    "own_peak_blocks",
    "live",
    "live_blocks",
    "min_size",
    "max_size",
    "reallocs",
    "realloc_copied",
]
NO_SEARCH = "--leak-check=no"


@pytest.fixture(scope="module")
def accounts(build):
    return build("native/accounts.c", "-fno-builtin")


def own_stacks(profile, heap=0):
    """By the function that allocated, its callers' lines, the allocator, and whether it is inherited."""
    found = {}
    for stack in profile["heaps"][heap]["stacks"]:
        frames = [profile["frames"][index] for index in stack["frames"]]
        if frames and frames[0].get("file", "").endswith("accounts.c"):
            lines = tuple(frame.get("line") for frame in frames)
            found[frames[0]["function"], lines, stack["allocator"], stack.get("inherited", False)] = stack
    return found


def counts(profile, heap=0):
    return {key: {f: stack.get(f, 0) for f in FIELDS} for key, stack in own_stacks(profile, heap).items()}


def total(profile, function, field):
    return sum(stack.get(field, 0) for key, stack in own_stacks(profile).items() if key[0] == function)


def parent_and_child(run):
    (child,) = set(run.folder.glob("memlab.out.*")) - {run.file("memlab.out")}
    return run.profile, load_profile(child)


@pytest.fixture(scope="module")
def reference(valgrind, accounts):
    return parent_and_child(valgrind.memlab(accounts, NO_SEARCH, args=["random"]))


@pytest.mark.parametrize("preload", ALLOCATORS)
def test_every_count_equals_the_valgrind_tools_in_parent_and_child(native, accounts, reference, preload):
    profiles = parent_and_child(native.memlab(accounts, NO_SEARCH, args=["random"], preload=preload))

    for ours, theirs in zip(profiles, reference):
        assert counts(ours) == counts(theirs) != {}
        if not preload:
            assert ours["heaps"][0]["sizes"] == theirs["heaps"][0]["sizes"]
            assert ours["heaps"][0]["threads"] == theirs["heaps"][0]["threads"]
    assert any(stack["own_peak"] for stack in counts(profiles[1]).values())


@pytest.mark.parametrize("unit", ["ms", "B"])
def test_the_timeline_is_in_order_and_has_the_peak(native, accounts, unit):
    run = native.memlab(accounts, f"--time-unit={unit}", "--max-snapshots=40", args=["random"])
    heap = run.profile["heaps"][0]
    points = heap["timeline"]

    assert 4 < len(points) <= 40
    assert [point["ms"] for point in points] == sorted(point["ms"] for point in points)
    (peak,) = (point for point in points if point.get("peak"))
    assert (
        peak["live"]
        == max(point["live"] for point in points)
        == sum(s.get("peak", 0) for s in heap["stacks"])
    )
    assert all(sum(share for _, share in point.get("top", [])) <= point["live"] for point in points)


def test_threads_that_free_each_others_blocks(native, accounts):
    profile = native.memlab(accounts, args=["threads"]).profile
    threads = profile["heaps"][0]["threads"]

    assert (total(profile, "pass_on", "allocations"), total(profile, "pass_on", "live")) == (240_000, 0)
    assert 8_000_000 - 4 * 2 * 65536 - 8000 <= total(profile, "pass_on", "peak") <= 8_000_000
    assert [(thread["allocations"], thread["frees"]) for thread in threads[1:5]] == [(60_000, 60_000)] * 4
    assert [(t["name"], t["allocated"], t["freed"]) for t in threads[5:]] == [("short", 132, 132)] * 30


def test_samples_are_unbiased_whatever_the_pattern(native, accounts):
    profile = native.memlab(accounts, "--sample=4K", NO_SEARCH, args=["patterns"]).profile

    def check(function, field, size, blocks):
        # Six standard deviations: a right sampler fails one of these checks in 50 million runs.
        chance = 1 - math.exp(-size / 4096)
        tolerance = 6 * math.sqrt((1 - chance) / chance / blocks) + 0.003
        expected = blocks * (size if field in ("allocated", "live") else 1)
        assert total(profile, function, field) == pytest.approx(expected, rel=tolerance), (function, field)

    for function, size in (("tiny", 8), ("middling", 1016), ("near_the_interval", 3072)):
        check(function, "allocated", size, 400_000)
        check(function, "allocations", size, 400_000)
        assert total(profile, function, "live") == 0
    check("growing", "reallocs", 2000, 100_000)
    check("staying", "live", 200, 100_000)
    assert total(profile, "growing", "live") == 0
    assert (total(profile, "big", "allocations"), total(profile, "big", "allocated")) == (10, 10 << 20)
    assert profile["heaps"][0]["sample_bytes"] == 4096


@pytest.mark.parametrize("preload", ALLOCATORS[:2])
def test_recycled_blocks_are_cleared_and_untouched_pages_stay_out(native, accounts, preload):
    cleared = native.memlab(accounts, args=["recycle"], preload=preload).stdout
    left = native.memlab(accounts, NO_SEARCH, args=["recycle"], preload=preload).stdout

    assert cleared == "resident: 0\n" + "clear\n" * 8
    assert left.count("stale") >= 6


def test_a_block_over_4_gib(native, accounts):
    profile = native.memlab(accounts, NO_SEARCH, args=["huge"]).profile

    assert (total(profile, "huge", "live"), total(profile, "huge", "peak")) == (2**32 + 7, 2**32 + 7)


def test_the_program_outlives_the_end_of_memory(native, accounts):
    run = native.memlab(accounts, args=["run-out"])

    assert run.stdout == "survived\n" and "definitely lost in" not in run.stderr
    assert total(run.profile, "run_out", "live") == 0 < total(run.profile, "run_out", "peak")


def test_a_hook_that_was_left_by_longjmp_does_not_end_the_recording(native, accounts):
    assert total(native.memlab(accounts, args=["abandon"]).profile, "abandon_a_call", "live") == 4321


def test_a_free_that_was_looked_up_in_libc_itself_is_seen(native, accounts):
    profile = native.memlab(accounts, args=["libc"]).profile

    assert [total(profile, "free_through_libc", field) for field in ("allocated", "live")] == [50_000, 0]


def test_a_child_that_glibc_did_not_fork_leaves_the_parents_tables_alone(native, accounts):
    profile = native.memlab(accounts, args=["clone"]).profile

    assert (total(profile, "clone_unseen", "allocated"), total(profile, "clone_unseen", "live")) == (100, 100)


def test_a_full_disk_costs_only_the_file(native, accounts):
    script = "mkdir small; mount -t tmpfs -o size=1500k none small"
    options = ["--memlab-out-file=small/out", "--massif-out-file=massif", "--time-unit=B"]
    run = start_in_namespaces(
        native, accounts, *options, flags=["-m"], script=script, steps=["stacks"]
    ).finish()

    assert run.status == 0 and "131,072 bytes in 8,192 blocks" in run.stderr


@pytest.fixture(scope="module")
def live_file(native, accounts):
    run = native.memlab(accounts, args=["stacks"], env={"DIE": 1}, status=-signal.SIGKILL)
    (path,) = run.folder.glob("*.live")
    return path


def test_tables_of_several_segments_outlast_a_kill(live_file):
    assert "8,192 blocks" in memlab("report", live_file, folder=live_file.parent)


def test_damaged_tables_are_read_or_refused(live_file, tmp_path):
    with live_file.open("rb") as file:
        whole = file.read(4 << 20)
    generator = random.Random(1)
    statuses = set()
    for attempt in range(6):
        damaged = bytearray(whole[: 50_000 if attempt == 0 else None])
        for _ in range(4**attempt):
            damaged[generator.randrange(16, len(damaged) // 2)] = generator.randrange(256)
        path = tmp_path / f"{attempt}.live"
        path.write_bytes(damaged)
        done = subprocess.run(
            [MEMLAB_COMMAND, "report", path], env=environment(), capture_output=True, text=True
        )
        statuses.add(done.returncode)
        assert done.returncode == 0 or any(cause in done.stderr for cause in ("damaged", "cut short")), (
            done.stderr
        )
    assert statuses == {0, 2}


def test_mappings_are_counted_as_under_valgrind(native, valgrind, accounts):
    run = native.memlab(accounts, "--track=mmap", args=["mappings"])
    theirs = valgrind.memlab(accounts, "--track=mmap", args=["mappings"]).profile

    def without_peaks(profile):
        # The Valgrind tool also sees the loader's mappings, which move the peak.
        return {key: {**fields, "peak": 0, "peak_blocks": 0} for key, fields in counts(profile, 1).items()}

    assert without_peaks(run.profile) == without_peaks(theirs) != {}
    lost = [stack["definite"] for stack in own_stacks(run.profile, 1).values() if "definite" in stack]
    assert lost == [7 * 4096]


def test_the_event_log_replays_to_the_profile(native, accounts):
    run = native.memlab(
        accounts, "--event-log=events.%p", "--track=mmap", args=["threads", "mappings", "random"]
    )
    events = [json.loads(line) for line in run.file("events").read_text().splitlines()]
    heaps = {event["id"]: event["heap"] for event in events if event["event"] == "stack"}
    live = collections.defaultdict(dict)
    for event in (event for event in events if "address" in event):
        blocks = live[heaps[event["stack"]]]
        if event["event"] != "alloc":
            address, size = (event.get(f"old_{key}", event[key]) for key in ("address", "size"))
            assert blocks.pop(address) == size
        if event["event"] != "free":
            assert event["address"] not in blocks
            blocks[event["address"]] = event["size"]

    assert (events[0]["version"], events[-1]["event"]) == (1, "end")
    for heap in run.profile["heaps"]:
        assert sum(live[heap["name"]].values()) == sum(stack.get("live", 0) for stack in heap["stacks"]) > 0
    (child,) = set(run.folder.glob("events.*")) - {run.file("events")}
    assert "churn" in memlab("report", child, folder=run.folder)
