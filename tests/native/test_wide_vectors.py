# SPDX-License-Identifier: GPL-2.0-or-later
"""Code with the CPU's widest vectors, AVX-512 included, runs as it is, and those registers are roots."""

SOURCE = "native/wide_vectors.c"


def test_the_result_is_the_same_and_a_block_that_only_a_vector_holds_is_not_lost(build, valgrind, native):
    program = build(SOURCE, "-O2")
    run = native.memlab(program, "--cpu-profile=1000", "--show-leak-kinds=all")
    assert run.stdout == valgrind.native(program).stdout
    assert run.log.leaks["definite"] == (1001, 1) and run.log.record(2002).kind == "reachable"
    assert "registers" in {
        node["kind"] for node in run.profile["holders"]["nodes"] if node["retained"] >= 2002
    }
    assert max(row["allocations"] for row in run.profile["heaps"][0]["stacks"]) == 100_000
