# SPDX-License-Identifier: GPL-2.0-or-later
"""Under the native recorder, each entry point of each allocator behaves as natively, and is counted."""

import collections
from pathlib import Path

import pytest

JEMALLOC = "libjemalloc.so.2"


def allocations(profile, source):
    """By the line of the program that allocated, and the allocator's name."""
    found = collections.Counter()
    for stack in profile["heaps"][0]["stacks"]:
        frames = [profile["frames"][index] for index in stack["frames"]]
        if frames and "/tests/programs/" in frames[0].get("file", ""):
            # The Valgrind tool has one name for functions that share their address.
            name = stack["allocator"].replace("aligned_alloc", "memalign")
            name = name.replace("[]", "") if "tcmalloc" in source else name
            for field in ("allocations", "live"):
                found[Path(frames[0]["file"]).name, frames[0]["line"], name, field] += stack.get(field, 0)
    assert any(Path(source).name == key[0] for key in found)
    return found


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("e2e/malloc_contract.c", ""),
        ("e2e/new_contract.cpp", "-std=c++17"),
        ("vendors/jemalloc_calls.c", "-O0 -ljemalloc"),
        ("vendors/mimalloc_calls.c", "-O0 -lmimalloc"),
        ("vendors/tcmalloc_calls.cpp", "-O0 -ltcmalloc"),
    ],
)
def test_answers_are_native_and_counts_are_the_valgrind_tools(native, valgrind, build, source, flags):
    program = build(source, *flags.split())
    run = native.memlab(program)
    theirs = valgrind.memlab(program)

    assert run.stdout == valgrind.native(program).stdout
    ours, reference = (allocations(each.profile, source) for each in (run, theirs))
    assert (ours - reference, reference - ours) == ({}, {})
    # These lose blocks of 20 bytes and of 1001 and a few more, and nothing else.
    for stack in run.profile["heaps"][0]["stacks"]:
        assert "definite" not in stack or stack["max_size"] in (20, *range(1001, 1012))


@pytest.mark.parametrize("preload", [[], [JEMALLOC], ["libtcmalloc_minimal.so.4"], ["libmimalloc.so.2"]])
def test_a_sampled_program_keeps_the_contract_of_new(native, valgrind, build, preload):
    program = build("e2e/new_contract.cpp", "-std=c++17")
    natively = valgrind.run(None, program, env={"LD_PRELOAD": ":".join(preload)}, status=None)
    run = native.memlab(program, "--sample=100", "--leak-check=no", preload=preload, status=natively.status)

    assert run.stdout == natively.stdout


@pytest.mark.parametrize("preload", [[], [JEMALLOC]])
def test_a_probe_finds_only_what_the_program_has(native, valgrind, build, preload):
    program = build("native/accounts.c", "-fno-builtin")
    run = native.memlab(program, args=["probe"], preload=preload)

    assert run.stdout == valgrind.native(program, "probe", env={"LD_PRELOAD": ":".join(preload)}).stdout
    assert any(stack.get("live") == 1234 for stack in run.profile["heaps"][0]["stacks"]) == bool(preload)


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("vendors/tcmalloc_calls.cpp", "-O2 -l:libtcmalloc_minimal.a"),
        ("vendors/namesakes.c", "-Dmallocx=_rjem_mallocx"),
    ],
)
def test_an_allocator_in_the_executable_is_never_clean(native, build, source, flags):
    run = native.memlab(build(source, *flags.split()))

    assert "linked in, which the native recorder cannot see" in run.stderr
    assert "All heap blocks were freed" not in run.stderr and "definitely lost" not in run.stderr
    assert run.profile["heaps"][0]["observed"] is False


def test_a_fork_handler_may_wait_for_a_thread_that_allocates(native, build):
    run = native.memlab(build("native/fork_handlers.c"))

    assert any(stack.get("live") == 1001 for stack in run.profile["heaps"][0]["stacks"])
