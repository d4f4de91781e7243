# SPDX-License-Identifier: GPL-2.0-or-later
"""--ignore-fn leaves out what massif leaves out, and changes none of memcheck's figures."""

import pytest
from massif_trees import tree_lines

OPTIONS = [f"--ignore-fn={name}" for name in ("ignored", "ignored_resize", "buffer_new")]


@pytest.fixture(scope="module")
def program(build):
    # Stripped, so that the function which calls calloc has no name.
    library = build(
        "sites/helper.c", "-shared", "-fPIC", "-s", "-Dalways_inline=noinline", name="libhelper.so"
    )
    return build("sites/ignoring.c", library)


@pytest.fixture(scope="module")
def run(valgrind, program):
    return valgrind.memlab(program, "--threshold=0", *OPTIONS)


def test_the_peak_is_massifs(valgrind, program, run):
    theirs = valgrind.massif(program, "--threshold=0", "--peak-inaccuracy=0", *OPTIONS).massif.peak
    assert tree_lines(run.massif.peak.tree) == tree_lines(theirs.tree)
    assert run.massif.peak.heap == 640_000 + 6400


def test_the_totals_are_memchecks(valgrind, program, run):
    theirs = valgrind.memcheck(program).log
    assert (run.log.in_use, run.log.usage, run.log.leaks) == (theirs.in_use, theirs.usage, theirs.leaks)


def test_a_block_that_an_ignored_function_resized_counts_until_it_is_freed(valgrind, program, run):
    assert run.massif.snapshots[-1].heap == 6400
    last = valgrind.memlab(program, *OPTIONS, args=["free"]).massif.snapshots[-1]
    assert (last.heap, last.extra) == (0, 0)
