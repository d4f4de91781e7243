# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=mmap: the accounts of mappings, and which of them are lost."""

import pytest

from support.paths import line_of

SOURCE = "residency/mappings.c"
PAGE = 4096


@pytest.fixture(scope="module", params=["memlab -O0", "memlab -O2", "program -O0"])
def run(request, build, valgrind):
    allocator, level = request.param.split()
    options = ["--track=mmap", f"--allocator={allocator}", "--show-leak-kinds=definite,indirect,possible"]
    return valgrind.memlab(build(SOURCE, level), *options)


def totals(run, function, *fields, heap="mmap"):
    (stacks,) = (each["stacks"] for each in run.profile["heaps"] if each["name"] == heap)
    frames = run.profile["frames"]
    own = [each for each in stacks if frames[each["frames"][0]].get("function") == function]
    return tuple(sum(stack.get(field, 0) for stack in own) for field in fields)


def test_partial_unmapping_leaves_the_pieces(run):
    assert totals(run, "cut_mapping", "allocated", "live", "live_blocks") == (100 * PAGE, 45 * PAGE, 2)
    assert totals(run, "cut_mapping", "reachable", "definite") == (20 * PAGE, 25 * PAGE)
    assert totals(run, "map_and_unmap", "allocations", "allocated", "live") == (5, 35 * PAGE, 0)


def test_mremap_is_a_realloc(run):
    assert totals(run, "map_small", "allocated", "live") == (2 * PAGE, 0)
    assert totals(run, "grow_mapping", "live", "reallocs", "reachable") == (3000 * PAGE, 1, 3000 * PAGE)
    assert PAGE <= totals(run, "grow_mapping", "resident")[0] <= 512 * PAGE


def test_break_and_files_count_but_are_never_lost(run):
    assert totals(run, "move_break", "allocated", "live", "reachable") == (50000, 30000, 30000)
    assert totals(run, "map_file", "live", "reachable") == (2 * PAGE, 2 * PAGE)


def test_any_pointer_inside_keeps_a_mapping(run):
    assert totals(run, "keep_by_the_middle", "reachable") == (13 * PAGE,)
    assert totals(run, "keep_in_heap_block", "reachable") == (14 * PAGE,)
    assert totals(run, "commit_reservation", "reachable", "live_blocks") == (1 << 30, 1)


@pytest.mark.parametrize(
    ("function", "pages"),
    [
        ("map_file_into_reservation", 16),
        ("move_into_reservation", 17),
        ("grow_last_page", 18),
        ("shrink_fixed_mapping", 19),
    ],
)
def test_a_change_makes_no_piece_that_needs_a_pointer_of_its_own(run, function, pages):
    assert totals(run, function, "reachable", "live_blocks") == (pages * PAGE, 1)


def test_log_has_the_lost_mappings_and_nothing_else(run):
    assert sorted((each.bytes, each.indirect_bytes, each.kind) for each in run.log.records) == [
        (11 * PAGE, 12 * PAGE, "definite"),
        (12 * PAGE, 0, "indirect"),
        (25 * PAGE, 0, "definite"),
        (1234567, 0, "definite"),
    ]
    *wrapper, caller, main = run.log.record(11 * PAGE).stack
    assert "mmap" in wrapper[-1].function
    assert (caller.function, caller.line) == ("lose_mapping", line_of(SOURCE, "the lost mapping"))
    assert main.function == "main"


def test_malloc_blocks_are_not_counted_again_as_mappings(run):
    (mappings,) = (each for each in run.profile["heaps"] if each["name"] == "mmap")
    functions = {
        run.profile["frames"][i].get("function") for each in mappings["stacks"] for i in each["frames"]
    }

    assert totals(run, "lose_big_block", "definite", heap="malloc") == (1234567,)
    assert "lose_big_block" not in functions


def test_plain_numbers_hide_no_big_leak(build, valgrind):
    log = valgrind.memlab(build("residency/addresses.c"), "--track=mmap", "--allocator=program").log

    assert [(each.bytes, each.kind) for each in log.records] == [(9 << 20, "definite"), (8 << 20, "definite")]


@pytest.mark.parametrize("mode", ["hint", "32-bit", "plenty", "pieces", "growth"])
def test_low_addresses_are_there_for_a_program_that_needs_them(build, valgrind, mode):
    run = valgrind.memlab(build("residency/addresses.c"), "--track=mmap", "--allocator=program", args=[mode])

    assert run.stdout.startswith("true: ")
