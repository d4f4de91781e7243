# SPDX-License-Identifier: GPL-2.0-or-later
"""Every allocator is tracked, and behaves for the program as it does natively."""

import mmap
import resource

import pytest

from support.log import Amount

# By size: the names that the first frame may have. libc and the Valgrind versions differ in which of these
# functions are aliases or wrappers of another.
C_ALLOCATORS = {
    0: {"malloc"},
    1001: {"malloc"},
    1002: {"calloc"},
    1003: {"realloc"},
    1004: {"reallocarray", "realloc"},
    1005: {"memalign"},
    1006: {"posix_memalign", "memalign"},
    1024: {"aligned_alloc", "memalign"},
    1008: {"valloc", "memalign"},
    mmap.PAGESIZE: {"pvalloc", "memalign"},
}
OPERATORS = {
    2001: "operator new(unsigned long)",
    2002: "operator new[](unsigned long)",
    2003: "operator new(unsigned long, std::nothrow_t const&)",
    2004: "operator new[](unsigned long, std::nothrow_t const&)",
    2005: "operator new(unsigned long, std::align_val_t)",
    2048: "operator new(unsigned long, std::align_val_t)",
    2304: "operator new[](unsigned long, std::align_val_t)",
    2560: "operator new(unsigned long, std::align_val_t, std::nothrow_t const&)",
    2816: "operator new[](unsigned long, std::align_val_t, std::nothrow_t const&)",
}


@pytest.fixture(scope="module")
def c_log(build, valgrind):
    return valgrind.memlab(build("e2e/allocators.c")).log


@pytest.fixture(scope="module")
def cpp_log(build, valgrind):
    return valgrind.memlab(build("e2e/operators.cpp", "-std=c++17")).log


@pytest.mark.parametrize("size", C_ALLOCATORS)
def test_c_allocator_is_tracked(c_log, size):
    record = c_log.record(size)
    assert (record.kind, record.blocks) == ("definite", 1)
    assert record.functions[0] in C_ALLOCATORS[size]
    assert record.functions[-2:] == ["allocate_each", "main"]


def test_free_takes_the_blocks_of_every_c_allocator(c_log):
    assert c_log.messages == []
    assert c_log.in_use == Amount(sum(C_ALLOCATORS), len(C_ALLOCATORS))
    # Two rounds, each with two 8-byte blocks that a realloc replaces.
    assert c_log.usage == (24, 14, 2 * (sum(C_ALLOCATORS) + 16))


@pytest.mark.parametrize("size", OPERATORS)
def test_operator_new_is_tracked_under_its_own_name(cpp_log, size):
    assert cpp_log.record(size).functions == [OPERATORS[size], "lose_each()", "main"]


def test_every_operator_delete_frees(cpp_log):
    assert cpp_log.messages == []
    assert cpp_log.in_use == Amount(sum(OPERATORS), len(OPERATORS))


@pytest.mark.parametrize(
    ("source", "flags", "options"),
    [
        ("malloc_contract.c", [], []),
        ("malloc_contract.c", [], ["--freelist-vol=0", "--remedies=none"]),
        ("malloc_contract.c", ["-static"], []),
        ("new_contract.cpp", ["-std=c++17"], []),
        ("new_contract.cpp", ["-std=c++17", "-static"], []),
    ],
    ids=["c", "c-prompt-reuse", "c-static", "c++", "c++-static"],
)
def test_program_behaves_as_natively(build, valgrind, source, flags, options):
    program = build(f"e2e/{source}", "-O1", "-fno-builtin", *flags)
    native = valgrind.native(program).stdout.splitlines()
    assert len(native) >= 15 and all(line.startswith("true: ") for line in native), native

    run = valgrind.memlab(program, *options)
    assert run.stdout.splitlines() == native
    assert run.log.usage.allocs > 10
    assert run.log.usage.bytes < 2**32, "a failed request was counted"
    assert run.log.leaks["definite"] == (0, 0)
    assert not [message for message in run.log.messages if "free" in message.headline]


@pytest.fixture(scope="module")
def growth_mib(build, valgrind):
    lines = valgrind.memlab(build("e2e/reuse.c")).stdout.splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def test_fresh_pages_stay_untouched(growth_mib):
    assert growth_mib["untouched"] < 32  # of 256 allocated


def test_large_block_goes_back_to_the_system(growth_mib):
    assert growth_mib["large_live"] >= 120
    assert growth_mib["large_freed"] < 32


def test_freed_memory_is_reused_across_sizes(growth_mib):
    assert growth_mib["sixteen_phases"] < 128  # 512 without reuse


def test_survivors_do_not_keep_the_free_pages_around_them(growth_mib):
    assert growth_mib["big_survivors"] < 64  # of 128, an eighth of which is live


def test_side_tables_go_back_to_the_system(growth_mib):
    assert growth_mib["small_survivors"] < 45  # the records of 8 million blocks took 64


def test_a_held_block_makes_room_for_a_mapping(build, valgrind):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    run = valgrind.memlab(build("e2e/free_then_map.c"), preexec_fn=limit)
    assert [line.split(":")[0] for line in run.stdout.splitlines()] == ["true", "true"]
