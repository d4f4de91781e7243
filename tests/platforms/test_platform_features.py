# SPDX-License-Identifier: GPL-2.0-or-later
"""Holders, call graphs and named allocators on the other CPUs."""

import pytest
import test_call_graph_values as call_graphs
import test_holders as holders
import test_tracked_pools as pools

from support.heap_logs import heap_of, live_sizes
from support.holders import holders_of
from support.paths import VALGRIND_LIB, line_of
from support.platforms import PLATFORMS
from support.profiles import memlab
from support.running import load_profile

shapes = holders.shapes
record = call_graphs.record
scene = pools.scene

test_a_catch_ends_the_calls_that_it_left = call_graphs.test_a_catch_ends_the_calls_that_the_exception_left
test_a_handler_may_jump_out = call_graphs.test_a_handler_may_jump_out


def test_stacks_and_thread_locals_are_named(shapes, platform):
    labels = {node["retained"]: node["label"] for node in holders_of(shapes("roots").profile).children}
    assert labels[8000] == "thread-local 't_buffer' of thread 1"
    # On armhf, the exit may find that thread in a part of libc that has no unwind tables.
    endings = [" in work", ""] if platform.name == "armhf" else [" in work"]
    assert labels[7000] in [f'stack of thread 2 "work?er"{ending}' for ending in endings]
    assert labels[6000] == "thread-local 't_buffer' of thread 2 \"work?er\""
    # On armhf, a stripped libc has no unwind tables for exit.
    assert labels[5000] == "stack of thread 1" + ("" if platform.name == "armhf" else " in roots")


def test_holders_lead_from_a_global_to_the_bytes(shapes, platform, monkeypatch, tmp_path):
    """A board has no analyser, so its names come from `memlab symbolize`."""
    monkeypatch.setenv("VALGRIND_LIB", str(VALGRIND_LIB))
    memlab("symbolize", shapes("cache members").file("memlab.out"), "-o", tmp_path / "named")
    top = holders_of(load_profile(tmp_path / "named"))
    replies = top.child("g_cache").heaviest_path()[-1]
    assert (replies["bytes"], replies["blocks"]) == (2_000_000, 20_000)
    assert replies["path"] == "g_cache[*]->next*->value"
    state = top.child("'g_state'")
    assert state["line"] == line_of(holders.SHAPES, "} g_state")
    assert [node["member"] for node in state.children][:2] == ["names", "slots"]
    assert state.children[0]["offset"] == platform.word_size


def test_calls_are_counted_and_their_costs_add_up(record):
    graph = record("shapes.c", flags=["-O1", "-Wl,-z,lazy"]).callgrind
    callers = {"main", "library", "parse", "jumps", "jumps_over_arguments", "descend", "fibonacci"}
    assert call_graphs.unbalanced(graph) & callers == set()
    assert graph.call_counts["library", "qsort"] == 3
    assert graph.call_counts["parse", "strtol"] + graph.call_counts["parse", "strtoq"] == 50
    assert graph.totals == graph.summed_costs


def test_blocks_are_charged_to_their_own_calls(record):
    call_graphs.test_blocks_are_charged_to_their_own_calls(record, "-O2")


def test_named_allocator_gets_verdicts(scene):
    pools.test_blocks_get_verdicts_wherever_the_arena_is(scene, "malloc", "-O2")


def test_named_allocator_has_stack_arguments_and_tail_calls(scene):
    pools.test_products_out_parameters_success_codes_and_tail_calls(scene, "-O2")


def test_named_allocator_may_be_left_by_longjmp(scene):
    pools.test_calls_that_are_left_or_interrupted(scene, "jumps", [610, 620], "-O2")


def test_named_allocator_may_return_a_struct(scene, platform):
    # arm64 has a register of its own for the hidden pointer.
    fields = "ptr=1,size=arg1" if platform.name == "arm64" else "ptr=*arg1,size=arg2"
    assert live_sizes(heap_of(scene("spans", f"--track-alloc=span_alloc:{fields}"), "pool")) == [750]


@pytest.mark.parametrize("platform", PLATFORMS[:1], ids=["x86"], indirect=True, scope="session")
def test_a_block_at_the_end_of_the_address_space_is_cleared(build, valgrind):
    run = valgrind.memlab(build("platforms/high_block.c", "-fno-builtin"), "--allocator=program")
    assert run.log.in_use == (1 << 16, 1)
