# SPDX-License-Identifier: GPL-2.0-or-later
"""The requests of memcheck.h and valgrind.h: leak searches, custom blocks and pools."""

import pytest
from comparing import ALL_KINDS, compile_dropin, every_build, same_as_memcheck, verdicts


@every_build
def test_leak_searches_deltas_and_counts(valgrind, build, variant, tmp_path):
    suppressions = tmp_path / "one.supp"
    suppressions.write_text("{\n one\n Memcheck:Leak\n fun:malloc\n fun:lose_suppressed\n}\n")
    program = compile_dropin(build, "leak_requests.c", variant)
    run = same_as_memcheck(valgrind, program, ALL_KINDS, f"--suppressions={suppressions}")

    assert "222 (+111) (200 (+100) direct, 22 (+11) indirect) bytes in 2 (+1) blocks" in run.log.text
    assert "222 (-111) (200 (-100) direct, 22 (-11) indirect) bytes in 2 (-1) blocks" in run.log.text
    assert "bytes: 2083 300 " in run.stderr


def test_requests_search_whatever_leak_check_says(valgrind, build):
    program = compile_dropin(build, "leak_requests.c")
    run = same_as_memcheck(valgrind, program, "--leak-check=no", "--error-exitcode=9", status=9)

    assert any(record.bytes == 5000 for record in run.log.records)


@every_build
def test_custom_blocks_and_pools(valgrind, build, variant):
    run = same_as_memcheck(valgrind, compile_dropin(build, "pools.c", variant), ALL_KINDS)

    assert verdicts(run, 101, 202, 203, 103, 205) == [*["reachable"] * 3, "possible", "indirect"]
    assert verdicts(run, 102, 105, 106, 107, 108, 201, 204, 302, 303, 401, 402, 502, 603) == ["definite"] * 13
    assert not {104, 206, 501, 601, 602, 5000} & {record.bytes for record in run.log.records}


def test_a_trimmed_start_and_a_held_block_inside_a_metapool(valgrind, build):
    run = valgrind.memlab(compile_dropin(build, "pools.c"), ALL_KINDS, args=["more"])

    assert verdicts(run, 301, 302, 303, 603, 604) == [*["definite"] * 4, "reachable"]


def test_custom_blocks_and_pool_chunks_are_in_the_heap_profile(valgrind, build):
    run = valgrind.memlab(compile_dropin(build, "pools.c"), "--threshold=0")
    at_exit = run.massif.snapshots[-1].tree

    assert at_exit.bytes_in("use_custom_blocks") == 101 + 102 + 103 + 105 + 106 + 107 + 108
    assert at_exit.bytes_in("trim_pool") == 302 + 303
    assert at_exit.bytes_in("change_and_move_pool") == 401 + 402
    assert at_exit.bytes_in("destroy_pool") == 502


@pytest.mark.parametrize("variant", ["c-O0", "c++-O2"])
def test_inconsistent_requests_and_bad_frees(valgrind, build, variant):
    program = compile_dropin(build, "bad_requests.c", variant)
    run = same_as_memcheck(valgrind, program, "--keep-stacktraces=alloc-and-free")
    headlines = [message.headline for message in run.log.messages]

    assert headlines.count("Illegal memory pool address") == 6
    assert headlines.count("Invalid free() / delete / delete[] / realloc()") == 10
    assert verdicts(run, 1337) == ["definite"]


def test_requests_on_which_memcheck_panics_are_errors_with_a_stack(valgrind, build):
    run = valgrind.memlab(compile_dropin(build, "bad_requests.c"), args=["fatal"])
    blamed = {message.functions[0] for message in run.log.messages}

    assert {"create_pool_twice", "auto_free_without_metapool", "overlap_blocks"} <= blamed
    assert verdicts(run, 1337) == ["definite"]
