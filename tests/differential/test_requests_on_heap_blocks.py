# SPDX-License-Identifier: GPL-2.0-or-later
"""Client requests on malloc's blocks, and malloc's functions on malloc-like blocks."""

import pytest
from comparing import ALL_KINDS, compile_dropin, same_as_memcheck


@pytest.fixture(scope="module")
def program(build):
    return compile_dropin(build, "mixed_requests.c")


def lost_sizes(run):
    return sorted(record.bytes for record in run.log.records)


def test_the_log_is_memchecks(valgrind, program):
    run = same_as_memcheck(valgrind, program, ALL_KINDS, "--keep-stacktraces=alloc-and-free")

    assert lost_sizes(run) == [102, 301, 602, 701]


def test_the_heap_ends_as_in_massif(valgrind, program):
    options = ["--time-unit=B", "--detailed-freq=1"]
    ours, real = (tool(program, *options, args=["requests"]) for tool in (valgrind.memlab, valgrind.massif))

    assert ours.massif.snapshots[-1].tree.bytes == real.massif.snapshots[-1].tree.bytes == 102 + 301


@pytest.mark.parametrize("allocator", ["memlab", "program"])
def test_memory_stays_the_programs_after_the_request(valgrind, program, allocator):
    run = valgrind.memlab(program, ALL_KINDS, f"--allocator={allocator}", args=["keep"])

    assert lost_sizes(run) == [102, 301]
    assert run.log.text.count("Mismatched free") == 2
