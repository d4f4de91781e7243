# SPDX-License-Identifier: GPL-2.0-or-later
"""--allocator=program: the split of RSS against the native run's, and verdicts against memcheck's."""

import pytest

from support.running import load_profile

PROGRAM = "--allocator=program"
MIB = 1 << 20
PARTS = ("live", "allocator", "mappings", "stacks", "files")
LINKED_WITH = {
    "glibc": [],
    "static-glibc": ["-static"],
    "jemalloc": ["-ljemalloc"],
    "static-jemalloc": ["-Wl,-Bstatic", "-ljemalloc_pic", "-Wl,-Bdynamic", "-lm"],
}

# By default jemalloc gives pages back by the clock, and a run under Valgrind takes longer.
STEADY = {"MALLOC_CONF": "dirty_decay_ms:0"}


def function_of(profile, stack):
    return profile["frames"][stack["frames"][0]].get("function")


@pytest.fixture(scope="module", params=["glibc", "jemalloc"])
def fragmented(request, build, valgrind):
    program = build("residency/fragments.c", "-O1", *LINKED_WITH[request.param])
    return valgrind.memlab(program, PROGRAM, env=STEADY), int(valgrind.native(program, env=STEADY).stdout)


def test_total_is_within_a_tenth_of_the_native_rss(fragmented):
    run, native_rss = fragmented

    assert run.profile["allocator"] == "program"
    assert native_rss > 20 * MIB
    assert run.profile["rss"]["total"] == pytest.approx(native_rss, rel=0.1)


def test_each_part_has_what_the_program_put_there(fragmented):
    profile = fragmented[0].profile
    rss, stacks = profile["rss"], profile["heaps"][0]["stacks"]
    buffer = next(stack for stack in stacks if function_of(profile, stack) == "reserve_buffer")

    assert rss["total"] == sum(rss[part] for part in PARTS)
    assert rss["live"] == sum(stack.get("resident", 0) for stack in stacks)
    assert rss["live"] == pytest.approx(5000 * 200 + 10000 * 24 + 2 * MIB, rel=0.05)
    assert (buffer["live"], buffer["resident"]) == (64 * MIB, pytest.approx(2 * MIB, rel=0.05))
    assert rss["allocator"] > 18 * MIB
    assert rss["mappings"] == pytest.approx(4 * MIB, rel=0.05)
    assert rss["stacks"] == pytest.approx(MIB, rel=0.05)
    assert MIB // 2 < rss["files"] < 8 * MIB


def test_survivors_that_pin_pages_are_named(fragmented):
    run = fragmented[0]
    rss, stacks = run.profile["rss"], run.profile["heaps"][0]["stacks"]
    first, *others = rss["pinning"]

    assert function_of(run.profile, stacks[first["stack"]]) == "open_session"
    assert 5000 <= first["pages"] <= 5400
    assert first["pinned"] == pytest.approx(first["pages"] * 4096 - 5000 * 200, rel=0.01)
    assert sum(other["pages"] for other in others) < 20
    assert rss["pinned"] == sum(each["pinned"] for each in rss["pinning"]) <= rss["allocator"]
    assert f"RESIDENT MEMORY: {rss['total']:,} bytes" in run.log.text
    (message,) = run.log.messages
    assert message.headline.startswith(
        f"1,000,000 bytes in 5,000 blocks pin {first['pinned']:,} unused bytes"
    )
    assert message.functions == ["malloc", "open_session", "fragment", "main"]


@pytest.fixture(scope="module")
def memchecks_losses(build, valgrind):
    return losses(valgrind.memcheck(build("residency/verdicts.c"), "--show-leak-kinds=all").log)


def losses(log):
    return sorted((each.bytes, each.blocks, each.kind) for each in log.records if each.kind != "reachable")


@pytest.mark.parametrize("allocator", LINKED_WITH)
def test_verdicts_are_memchecks(build, valgrind, memchecks_losses, allocator):
    program = build("residency/verdicts.c", *LINKED_WITH[allocator])
    run = valgrind.memlab(program, PROGRAM, "--show-leak-kinds=all", "--check-unwind=yes")
    # A static glibc is not asked to free its threads' tables at exit.
    ours = [
        loss
        for loss in losses(run.log)
        if loss[2] != "possible" or allocator != "static-glibc" or loss[1] == 1
    ]

    assert run.stdout == valgrind.native(program).stdout
    assert "FALSE" not in run.stdout
    assert ours == memchecks_losses
    assert len(ours) == 15
    assert run.log.record(106).kind == "reachable"
    assert run.log.record(109).functions[-2:] == ["use_each_function", "main"]
    stacks = run.profile["heaps"][0]["stacks"]
    assert sum(each["allocations"] for each in stacks if function_of(run.profile, each) == "churn") == 60000


def test_recycled_blocks_would_hide_leaks_if_left_as_they_are(build, valgrind):
    options = ["--remedies=dead-stack,clear-frames", "--show-leak-kinds=all"]
    log = valgrind.memlab(build("residency/verdicts.c"), PROGRAM, *options).log

    assert log.record(102).kind == log.record(103).kind == "reachable"


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_operator_new_is_followed_through_an_exception(build, valgrind, allocator):
    run = valgrind.memlab(build("residency/operators.cpp", *LINKED_WITH[allocator]), PROGRAM)

    assert run.stdout == "caught\n"
    assert run.log.leaks["definite"] == (403, 2)
    assert run.log.record(201).functions == ["operator new[](unsigned long)", "lose()", "main"]
    assert run.log.record(202).functions == ["operator new(unsigned long)", "lose()", "main"]


def test_the_allocator_itself_gets_true_sizes(build, valgrind):
    run = valgrind.memlab(build("residency/counting_malloc.c", "-fno-builtin"), PROGRAM)

    assert run.stdout == "true: in_use == before\n"


def test_checkpoint_has_the_split_and_leaves_the_last_one_as_it_was(build, valgrind):
    program = build("residency/fragments.c", "-O1")
    plain, run = (valgrind.memlab(program, PROGRAM, *more) for more in ([], ["--checkpoint-growth=30M"]))
    first = load_profile(run.folder / f"memlab.out.{run.pid}.0001")

    assert first["rss"]["live"] == pytest.approx(30 * MIB, rel=0.1)
    assert run.profile["rss"]["total"] == pytest.approx(plain.profile["rss"]["total"], rel=0.01)


def test_pages_as_heap_implies_it(build, valgrind, memchecks_losses):
    run = valgrind.memlab(build("residency/verdicts.c"), "--pages-as-heap=yes", "--show-leak-kinds=all")
    heaps = run.profile["heaps"]

    assert [(heap["name"], heap["leak_checked"]) for heap in heaps] == [("pages", False), ("malloc", True)]
    assert run.profile["rss"]["live"] == sum(stack.get("resident", 0) for stack in heaps[1]["stacks"]) > 0
    assert losses(run.log) == memchecks_losses
    assert run.log.in_use.bytes == sum(stack.get("live", 0) for stack in heaps[1]["stacks"])


def test_default_run_claims_no_rss(build, valgrind):
    run = valgrind.memlab(build("residency/operators.cpp"))

    assert not {"allocator", "rss"} & set(run.profile)
    assert "RESIDENT" not in run.stderr


@pytest.mark.parametrize("option", ["--track=faults", "--pages-as-heap=yes"])
def test_contradiction_is_refused(build, valgrind, option):
    run = valgrind.memlab(build("residency/operators.cpp"), option, "--allocator=memlab", status=1)

    assert f"{option} needs the program's own allocator" in run.stderr
