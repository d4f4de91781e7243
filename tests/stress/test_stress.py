# SPDX-License-Identifier: GPL-2.0-or-later
"""Extreme programs get the right totals, with no crash and no hang."""

import os
import resource
import tempfile
from pathlib import Path

import pytest

from support.log import Amount

ONLY_LEAK = Amount(1337, 1)


@pytest.fixture(scope="module")
def concurrency(build):
    return build("stress/concurrency.c", "-O2")


@pytest.fixture(scope="module")
def extremes(build):
    return build("stress/extremes.c", "-O2", "-ldl")


@pytest.fixture(scope="module")
def hostile(build):
    return build("stress/hostile.c")


def blocks_of_size(run, size):
    stacks = run.profile["heaps"][0]["stacks"]
    return sum(stack["allocations"] for stack in stacks if stack.get("max_size") == size)


def test_400_threads_free_each_others_blocks(valgrind, concurrency):
    run = valgrind.memlab(concurrency, args=["threads"])
    threads = run.profile["heaps"][0]["threads"]

    assert run.log.in_use == run.log.leaks["definite"] == ONLY_LEAK
    assert blocks_of_size(run, 100) == 400 * 500
    assert [thread["allocations"] for thread in threads[1:]] == [500] * 400


def test_fork_in_a_threaded_program(valgrind, concurrency):
    run = valgrind.memlab(concurrency, "--fair-sched=try", args=["forks"])
    children = [int(pid) for pid in run.stdout.split()]

    assert run.log.in_use == run.log.leaks["definite"] == ONLY_LEAK
    assert len(children) == 20
    for pid in children:
        assert run.log_of(pid).record(777).kind == "definite"
        assert run.file("memlab.out", pid).stat().st_size > 0


def test_a_storm_of_signals_during_allocation(valgrind, concurrency):
    run = valgrind.memlab(concurrency, args=["signals"])

    assert run.log.in_use == run.log.leaks["definite"] == ONLY_LEAK
    assert (blocks_of_size(run, 55), blocks_of_size(run, 100)) == (3000, int(run.stdout))


def test_10000_rounds_of_dlopen_and_dlclose(valgrind, build, extremes):
    plugin = build("stress/plugin.c", "-shared", "-fPIC", name="plugin.so")
    run = valgrind.memlab(extremes, args=["reload", 10000, plugin])

    assert run.log.leaks["definite"] == Amount(1337 + 100000, 10001)
    assert run.log.record(100000).functions[:2] == ["malloc", "plugin_lose"]
    assert len(run.profile["heaps"][0]["stacks"]) < 100


def test_a_million_distinct_stacks(valgrind, extremes):
    run = valgrind.memlab(extremes, args=["stacks", 20])
    with run.file("memlab.out").open() as profile:
        n_stacks = sum(line.count('"max_size":8,') for line in profile)
    run.file("memlab.out").unlink()

    assert n_stacks == 2**20
    assert run.log.in_use == ONLY_LEAK
    assert run.log.usage.allocs == 2**20 + 1


def test_a_stack_10000_frames_deep(valgrind, extremes):
    run = valgrind.memlab(extremes, "--num-callers=500", "--depth=200", args=["deep", 10000])
    [stack] = run.profile["heaps"][0]["stacks"]

    assert run.log.record(1337).functions == ["malloc", "lose"] + ["descend"] * 498
    assert (len(stack["frames"]), stack["truncated"]) == (200, True)


def test_100_million_allocations_in_flat_memory(valgrind, extremes):
    run = valgrind.memlab(extremes, args=["churn", 100_000_000])
    after_a_tenth, at_the_end = map(int, run.stdout.split())

    assert blocks_of_size(run, 215) == 100_000_000
    assert run.log.in_use == ONLY_LEAK
    assert at_the_end < after_a_tenth * 1.1


def test_blocks_over_4_gb(valgrind, extremes):
    run = valgrind.memlab(extremes, args=["huge"])
    size = 5 << 30

    # Some stray word may well lie within so wide a range.
    assert run.log.record(size + 1).kind in ("definite", "possible")
    assert run.log.leaks["reachable"] == Amount(size + 99, 2)
    assert run.massif.peak.heap == 2 * size + 1 + 99 + 1337


def test_allocation_fails_cleanly_under_a_limit_on_address_space(valgrind, extremes):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    run = valgrind.memlab(extremes, args=["exhaust"], preexec_fn=limit)
    rounds = [tuple(map(int, line.split())) for line in run.stdout.splitlines()]

    assert [saw_enomem for _, saw_enomem in rounds] == [1, 1, 1]
    assert all(mebibytes > 400 for mebibytes, _ in rounds)
    assert run.log.in_use == run.log.leaks["definite"] == ONLY_LEAK
    assert run.profile["ending"] == {"kind": "exit", "status": 0}


@pytest.mark.parametrize("mode", ["close", "descriptors", "chdir", "scribble"])
def test_a_program_that_wrecks_its_surroundings(valgrind, hostile, mode):
    run = valgrind.memlab(hostile, args=[mode])

    assert run.log.in_use == run.log.leaks["definite"] == ONLY_LEAK
    assert run.log.messages == []
    assert run.massif.snapshots[-1].heap == 1337
    assert run.profile["heaps"][0]["stacks"][-1]["definite"] == 1337


def test_a_program_that_drops_its_privileges(valgrind, hostile):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        run = valgrind.memlab(hostile, "--vgdb=no", args=["privileges"], folder=Path(folder))

        assert run.log.leaks["definite"] == ONLY_LEAK
        assert run.massif.snapshots[-1].heap == 1337
