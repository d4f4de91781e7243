# SPDX-License-Identifier: GPL-2.0-or-later
"""Sites and holders' labels name the user's own line, in C, Rust and Go, and agree with each other."""

import re
import subprocess

import pytest

from memlab.analysis.view import View, ViewOptions
from memlab.readers import read_profile
from support.paths import PROGRAMS, find_program
from support.profiles import memlab

THROUGH_LIBC = {"line": "read_line", "folder": "open_folder"}
THROUGH_HELPER = {"history": "record_event", "title": "set_title"}
WRAPPERS = ["buffer_new", "text_copy"]


def view_of(run, *wrappers):
    profile = read_profile(str(run.file("memlab.out")))
    return View(profile, ViewOptions(wrappers=[re.compile(name) for name in wrappers]))


def held_by_globals(view):
    """For each global, the label of its largest blocks."""
    nodes = view.holders.nodes
    return {root.symbol: nodes[root.children[0]].label for root in view.holders.roots if root.symbol}


def functions_held(view, symbols):
    labels = held_by_globals(view)
    return {symbol: labels[symbol].partition(" (")[0] for symbol in symbols}


def live_sites(view):
    return {view.frames[view.stacks[row][0]].function for row, size in enumerate(view.values("live")) if size}


def assert_labels_are_sites(view):
    blocks = [node for node in view.holders.nodes if node.stacks]
    assert blocks
    for node in blocks:
        assert view.frames[node.frame].site == view.frames[view.stacks[node.stacks[0][0]][0]].site


@pytest.fixture(scope="module")
def keeper(build):
    return build("sites/keeper.c", build("sites/helper.c", "-shared", "-fPIC", name="libhelper.so"))


@pytest.fixture(scope="module")
def plain(valgrind, keeper):
    return valgrind.memlab(keeper, "--run-libc-freeres=no", "--threshold=0")


def test_labels_and_sites_look_past_libc(plain):
    view = view_of(plain)
    assert functions_held(view, THROUGH_LIBC) == THROUGH_LIBC
    assert "open_input" in live_sites(view)
    assert functions_held(view, THROUGH_HELPER) == {"history": "take", "title": "text_copy"}
    assert_labels_are_sites(view)


def test_a_massif_file_has_the_same_sites(plain):
    assert live_sites(View(read_profile(str(plain.file("massif.out"))))) == live_sites(view_of(plain))


def test_the_options_of_the_tool_and_of_the_report_move_labels_alike(valgrind, keeper, plain):
    options = [f"--alloc-fn={name}" for name in WRAPPERS]
    by_tool = view_of(valgrind.memlab(keeper, "--run-libc-freeres=no", *options))
    by_report = view_of(plain, *WRAPPERS)

    assert held_by_globals(by_report) == held_by_globals(by_tool)
    assert live_sites(by_report) == live_sites(by_tool)
    for view in (by_tool, by_report):
        assert functions_held(view, THROUGH_HELPER) == THROUGH_HELPER
        assert view.holders.cycles[0].links[0].label.startswith("lose_ring (keeper.c:")
        assert view.holders.interior[0].label.startswith("keep_middle (keeper.c:")
        assert_labels_are_sites(view)


def test_the_tree_of_retained_bytes_follows_the_option(plain):
    command = ["report", plain.file("memlab.out"), "--top-down", "--metric=retained"]
    assert "record_event" not in memlab(*command).stdout
    assert "record_event" in memlab(*command, "--alloc-fn=buffer_new").stdout


def test_a_static_program_without_lines_looks_past_libc(build, valgrind):
    program = build("sites/keeper.c", PROGRAMS / "sites/helper.c", "-static", "-g0")
    view = view_of(valgrind.memlab(program))
    assert functions_held(view, THROUGH_LIBC) == THROUGH_LIBC
    assert "open_input" in live_sites(view)
    assert_labels_are_sites(view)


def test_a_stripped_program_gets_names_and_no_addresses(build, valgrind):
    library = build("sites/helper.c", "-shared", "-fPIC", "-s", name="libhelper.so")
    view = view_of(valgrind.memlab(build("sites/keeper.c", library, "-s"), "--run-libc-freeres=no"))
    assert {"buffer_new", "text_copy", "getdelim"} <= live_sites(view)
    assert "" not in live_sites(view)
    assert_labels_are_sites(view)


@pytest.mark.parametrize("flags", [["-g"], ["-O"]], ids=["debug", "release"])
def test_rust_looks_past_std_and_hashbrown(valgrind, tmp_path, flags):
    source = PROGRAMS / "sites/hoard.rs"
    subprocess.run([find_program("rustc"), *flags, source, "-o", tmp_path / "hoard"], check=True)
    view = view_of(valgrind.memlab(tmp_path / "hoard"))

    large = {
        view.frames[view.stacks[row][0]].function for row, n in enumerate(view.values("live")) if n > 2000
    }
    from_number = "<hoard::Name as core::convert::From<u64>>::from"
    assert large == {"hoard::fill_index", "hoard::fill_names", "hoard::fill_tree", from_number}
    assert any(node.label.startswith(f"{from_number}") for node in view.holders.nodes)
    assert_labels_are_sites(view)


def test_a_cgo_leak_shows_its_go_callers(valgrind, tmp_path):
    source = PROGRAMS / "sites/calls_c.go"
    subprocess.run(
        [find_program("go"), "build", "-o", tmp_path / "calls_c", source], check=True, cwd=tmp_path
    )
    run = valgrind.memlab(tmp_path / "calls_c", "--num-callers=40", "--show-leak-kinds=all")

    def go_callers(size):
        return [name for name in run.log.record(size).functions if re.match(r"main\.[^_]", name)]

    assert go_callers(1001) == ["main.(*server).loseName", "main.main"]
    assert go_callers(1002) == ["main.loseBuffer", "main.main.func1"]
    assert go_callers(1003) == ["main.loseBuffer", *["main.descend"] * 21, "main.main.func1"]
    assert "???" not in run.log.record(1001).functions
    assert {"main.(*server).loseName", "main.loseBuffer"} <= live_sites(view_of(run))
    assert (
        "main.(*server).loseName (calls_c.go:"
        in memlab("report", run.file("memlab.out"), "-m", "live").stdout
    )
