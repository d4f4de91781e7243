# SPDX-License-Identifier: GPL-2.0-or-later
"""Every massif option gives massif's trees."""

import subprocess

import pytest
from comparing import assert_same_lines, compile_dropin, every_build, every_cxx_build
from massif_trees import states, tree_lines

from support.callgrind import parse_callgrind
from support.paths import find_program

# With massif's default depth, which is less than memlab's.
EVERY_EVENT = [
    "--time-unit=B",
    "--detailed-freq=1",
    "--max-snapshots=1000",
    "--peak-inaccuracy=0",
    "--depth=30",
]
MIB = 1 << 20
PEAK_BYTES = 357_504
PEAK_BLOCKS = 12


@pytest.fixture(scope="module")
def shape(build):
    return compile_dropin(build, "heap_shape.c")


def both(valgrind, program, *options, **how):
    return [tool(program, *options, **how).massif for tool in (valgrind.memlab, valgrind.massif)]


def same_as_massif(valgrind, program, *options):
    """Requires the same tree after every allocation and at the peak, and returns memlab's peak."""
    ours, theirs = both(valgrind, program, *EVERY_EVENT, "--run-cxx-freeres=no", *options)
    assert_same_lines(tree_lines(ours.peak.tree), tree_lines(theirs.peak.tree))
    assert_same_lines(states(ours), states(theirs))
    return ours.peak


def callers(peak):
    return {child.function for child in peak.tree.children}


def height(node):
    return max((1 + height(child) for child in node.children), default=0)


@every_build
def test_the_same_trees(valgrind, build, variant):
    peak = same_as_massif(valgrind, compile_dropin(build, "heap_shape.c", variant))

    assert peak.tree.bytes_in("load_tables") == 128_000
    assert peak.tree.bytes_in("grow_buffer") == 44_800
    assert {"inlined_wrapper", "wrap_inner", "spike"} <= callers(peak)


@pytest.mark.parametrize(("depth", "levels"), [(1, 3), (3, 4), (200, 42)])
def test_depth(valgrind, shape, depth, levels):
    """The mark of a cut stack is a level."""
    assert height(same_as_massif(valgrind, shape, f"--depth={depth}").tree) == levels


@pytest.mark.parametrize(("threshold", "small_things"), [("0", 5504), ("1.2", 5120), ("30", 0)])
def test_threshold(valgrind, shape, threshold, small_things):
    peak = same_as_massif(valgrind, shape, f"--threshold={threshold}")

    assert peak.tree.bytes_in("add_small_things") == small_things


@pytest.mark.parametrize(
    ("names", "gone", "present"),
    [
        ("wrap_inner wrap_outer", "wrap_outer", "load_tables"),
        ("wrap_outer", "main", "wrap_inner"),
        ("descend", "descend", "main"),
    ],
)
def test_alloc_fn(valgrind, shape, names, gone, present):
    peak = same_as_massif(valgrind, shape, *(f"--alloc-fn={name}" for name in names.split()))

    assert peak.heap == PEAK_BYTES
    assert gone not in callers(peak)
    assert present in callers(peak)


def test_alloc_fn_names_an_inlined_function(valgrind, shape):
    peak = valgrind.memlab(shape, "--alloc-fn=inlined_wrapper").massif.peak

    assert "inlined_wrapper" not in callers(peak)
    assert peak.tree.bytes_in("load_tables") == 128_000


@pytest.mark.parametrize(
    ("options", "ignored_bytes"),
    [
        ("--ignore-fn=wrap_inner --ignore-fn=wrap_outer", 96_000),
        ("--alloc-fn=wrap_inner --ignore-fn=wrap_outer", 64_000),
    ],
)
def test_ignore_fn(valgrind, shape, options, ignored_bytes):
    assert same_as_massif(valgrind, shape, *options.split()).heap == PEAK_BYTES - ignored_bytes


def test_an_ignored_block_stays_ignored_after_realloc(valgrind, shape):
    assert valgrind.memlab(shape, "--ignore-fn=scratch_buffer").massif.peak.heap == PEAK_BYTES - 44_800


def test_wildcards_act_as_the_names_that_they_match(valgrind, shape):
    patterns = ["--alloc-fn=wrap_*", "--ignore-fn=de?cend"]
    names = ["--alloc-fn=wrap_inner", "--alloc-fn=wrap_outer", "--ignore-fn=descend"]
    ours = valgrind.memlab(shape, *EVERY_EVENT, *patterns)

    assert_same_lines(states(ours.massif), states(valgrind.massif(shape, *EVERY_EVENT, *names).massif))
    assert ours.massif.peak.heap == PEAK_BYTES - 2 * 25_600


@pytest.mark.parametrize("admin", [0, 8, 1024])
def test_heap_admin_and_time_in_bytes(valgrind, shape, admin):
    ours, theirs = both(valgrind, shape, *EVERY_EVENT, f"--heap-admin={admin}")

    assert ours.peak.extra == theirs.peak.extra == admin * PEAK_BLOCKS
    assert ours.snapshots[-1].time == theirs.snapshots[-1].time


def test_heap_no(valgrind, shape):
    for massif in both(valgrind, shape, "--heap=no"):
        assert {(snapshot.heap, snapshot.extra) for snapshot in massif.snapshots} == {(0, 0)}


@pytest.mark.parametrize("frequency", [3, 7])
def test_detailed_freq(valgrind, shape, frequency):
    files = both(valgrind, shape, "--time-unit=B", f"--detailed-freq={frequency}")
    ours, theirs = ([(each.heap, each.kind) for each in massif.snapshots[:11]] for massif in files)

    assert ours == theirs
    assert ours[frequency - 1][1] == "detailed"


@pytest.mark.parametrize(("limit", "unit"), [(10, "B"), (100, "i"), (40, "ms")])
def test_max_snapshots_and_time_units(valgrind, shape, limit, unit):
    options = [f"--max-snapshots={limit}", f"--time-unit={unit}"]
    ours, theirs = both(valgrind, shape, *options, args=[20_000])
    times = [snapshot.time for snapshot in ours.snapshots]

    assert ours.time_unit == theirs.time_unit == unit
    assert ours.peak.heap == theirs.peak.heap == PEAK_BYTES
    assert times == sorted(times)
    assert len(times) <= limit
    if unit != "ms":
        # Thinning leaves about half, spread over all the time, and none fall in the quiet start-up.
        busy_share = 1 - times[1] / times[-1]
        assert len(times) >= 0.45 * limit * busy_share > 2
        assert max(later - earlier for earlier, later in zip(times, times[1:])) < times[-1] / 2


@pytest.mark.parametrize("variant", ["c-O0", "c-O2"])
def test_stacks(valgrind, build, variant):
    ours, theirs = both(valgrind, compile_dropin(build, "deep_stack.c", variant), "--stacks=yes")

    assert ours.peak.heap == theirs.peak.heap == 64_000
    assert 1_010_000 < theirs.peak.stacks < 1_030_000
    assert ours.peak.stacks == pytest.approx(theirs.peak.stacks, rel=0.01)
    assert ours.snapshots[-1].stacks < 10_000


@pytest.mark.parametrize("variant", ["c-O0", "c++-O2"])
def test_pages_as_heap(valgrind, build, variant):
    program = compile_dropin(build, "pages.c", variant)
    ours, theirs = both(valgrind, program, "--pages-as-heap=yes", "--threshold=0", "--peak-inaccuracy=0")

    for function in ("map_region", "grow_region", "move_break", "use_malloc"):
        assert ours.peak.tree.bytes_in(function) == theirs.peak.tree.bytes_in(function), function
    assert ours.peak.tree.bytes_in("map_region") == 35 * MIB
    assert 20 * MIB < ours.peak.tree.bytes_in("malloc") < 22 * MIB
    # Massif counts the pages twice that the dynamic linker first reserves and then maps a library over.
    ours_once, theirs_once = (
        each.peak.heap - each.peak.tree.bytes_in("_dl_map_segment") for each in (ours, theirs)
    )
    assert ours_once == pytest.approx(theirs_once, abs=MIB // 16)
    assert ours.peak.extra == 0
    assert ours.peak.tree.label == theirs.peak.tree.label


@pytest.mark.parametrize(
    "options",
    ["--heap-admin=1025", "--depth=0", "--threshold=101", "--max-snapshots=9", "--time-unit=s"],
)
def test_what_massif_refuses_is_refused(valgrind, shape, options):
    for tool in (valgrind.massif, valgrind.memlab):
        assert options.partition("=")[0] in tool(shape, *options.split(), status=1).stderr


def test_pages_as_heap_with_stacks_is_refused(valgrind, shape):
    assert "--stacks=yes" in valgrind.memlab(shape, "--pages-as-heap=yes", "--stacks=yes", status=1).stderr


@every_cxx_build
def test_lambda_names_survive_ms_print(valgrind, build, variant):
    run = valgrind.memlab(compile_dropin(build, "lambdas.cpp", variant), "--massif-out-file=heap.%p")
    printed = subprocess.check_output([find_program("ms_print"), run.file("heap")], text=True)
    lambdas = [line for line in printed.splitlines() if ": main::{lambda()" in line]

    for size, number in (("640,000B", "1"), ("320,000B", "2")):
        assert any(
            size in line and f"{number}}}::operator()() const (lambdas.cpp:" in line for line in lambdas
        )


@pytest.mark.parametrize("mode", ["allocs", "full"])
def test_xtree_memory(valgrind, build, mode):
    program = compile_dropin(build, "heap_shape.c", "c-O0")
    options = [f"--xtree-memory={mode}", "--xtree-memory-file=tree.%p", "--num-callers=50"]
    ours, theirs = (
        parse_callgrind(tool(program, *options).file("tree")) for tool in (valgrind.memlab, valgrind.memcheck)
    )

    assert ours.events[: len(theirs.events)] == theirs.events
    assert ours.totals["curB"] == 96_000
    for event in theirs.events:
        assert ours.totals[event] == theirs.totals[event], event
        for function in ("wrap_outer", "load_tables", "grow_buffer", "spike", "main"):
            assert ours.inclusive(function)[event] == theirs.inclusive(function)[event], (function, event)
