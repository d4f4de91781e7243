# SPDX-License-Identifier: GPL-2.0-or-later
"""Allocation stacks are whole and named, through every kind of frame."""

import pytest

from support.paths import line_of

SOURCE = "e2e/stack_shapes.c"
ROUNDS = 4
# By block size: the frames between `lose` and `take`.
DIRECT_ROUTES = {
    101: ["inner_inlined", "outer_inlined", "with_inlining"],
    102: ["with_alloca"],
    103: ["with_realignment"],
    104: ["with_realignment_and_array"],
    105: ["with_huge_frame"],
    106: ["with_many_registers"],
    107: ["with_recursion"] * 4,
    112: ["with_longjmp"],
}
# The frames on either side of libc's.
ROUTES_THROUGH_LIBC = {108: ("compare", "with_callback"), 109: ("on_signal", "with_signal")}
VARIANTS = {
    "O0-checked": (["-O0"], ["--check-unwind=yes"]),
    "O2-checked": (["-O2", "-fomit-frame-pointer"], ["--check-unwind=yes"]),
    "O2-frame-pointers-checked": (["-O2", "-fno-omit-frame-pointer"], ["--check-unwind=yes"]),
    "O2": (["-O2", "-fomit-frame-pointer"], []),
}


def build_plugin(build, entry, frame_bytes, block_bytes):
    defines = [f"-DENTRY={entry}", f"-DFRAME_BYTES={frame_bytes}", f"-DBLOCK_BYTES={block_bytes}"]
    return [build("e2e/plugin.c", "-O2", "-shared", "-fPIC", *defines, name=f"{entry}.so"), entry]


@pytest.fixture(scope="module", params=VARIANTS)
def run(request, build, valgrind):
    flags, options = VARIANTS[request.param]
    plugins = build_plugin(build, "plugin_a", 200, 201) + build_plugin(build, "plugin_b", 3000, 202)
    program = build(SOURCE, *flags, "-ldl")
    return valgrind.memlab(program, "--num-callers=30", "--show-leak-kinds=all", *options, args=plugins)


def stack_of(run, size):
    """The one stack that all rounds of a route must share."""
    records = [record for record in run.log.records if record.bytes == size * record.blocks]
    assert sum(record.blocks for record in records) == ROUNDS
    assert all(record.stack == records[0].stack for record in records)
    return records[0]


@pytest.mark.parametrize("size", DIRECT_ROUTES, ids=[route[-1] for route in DIRECT_ROUTES.values()])
def test_stack_is_exact(run, size):
    assert stack_of(run, size).functions == ["malloc", "lose", *DIRECT_ROUTES[size], "take", "main"]


@pytest.mark.parametrize("size", ROUTES_THROUGH_LIBC, ids=["callback", "signal"])
def test_stack_crosses_libc(run, size):
    inner, outer = ROUTES_THROUGH_LIBC[size]
    functions = stack_of(run, size).functions
    assert functions[:3] == ["malloc", "lose", inner]
    assert functions[-3:] == [outer, "take", "main"]


def test_handler_on_an_alternate_stack(run):
    assert stack_of(run, 110).functions[:3] == ["malloc", "lose", "on_signal"]


def test_thread_has_its_own_stack(run):
    functions = stack_of(run, 111).functions
    assert functions[:4] == ["malloc", "lose", "in_thread", "start_thread"]
    assert "main" not in functions


def test_inlined_frames_have_their_own_lines(run):
    places = [(frame.file, frame.line) for frame in stack_of(run, 101).stack[1:5]]
    markers = ["lose", "inner", "outer", "inlining"]
    assert places == [("stack_shapes.c", line_of(SOURCE, f"line: {marker}")) for marker in markers]


def test_closed_libraries_keep_their_names_at_a_shared_address(run):
    first_address, second_address = run.stdout.split()
    assert first_address == second_address
    for size, entry in ((201, "plugin_a"), (202, "plugin_b")):
        record = run.log.record(size)
        assert record.functions == ["malloc", entry, "with_plugin", "main"]
        assert record.stack[1][1:3] == ("plugin.c", line_of("e2e/plugin.c", "line: plugin"))


def test_closed_libraries_keep_their_names_in_the_files(run):
    at_exit = run.massif.snapshots[-1].tree
    assert (at_exit.bytes_in("plugin_a"), at_exit.bytes_in("plugin_b")) == (201, 202)
    objects = {frame.get("function"): frame.get("object") for frame in run.profile["frames"]}
    assert objects["plugin_a"].endswith("/plugin_a.so") and objects["plugin_b"].endswith("/plugin_b.so")
