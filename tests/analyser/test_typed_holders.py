# SPDX-License-Identifier: GPL-2.0-or-later
"""Holders named as in the source: while the program runs, and afterwards by `memlab symbolize`."""

import json
import os
import shutil
import subprocess

import pytest
from growers import Case, program_of

from support.checkpoints import checkpoints_of
from support.holders import holders_of
from support.lifetime import start_as_root
from support.paths import PROGRAMS, VALGRIND_LIB, line_of
from support.profiles import memlab, refusal
from support.running import load_profile

SERVER = "types/server.cpp"
QUIET = "0 signals, wait gives -1\n"
PATH_BY_BYTES = {
    2_000_000: "app.store_->by_token_[*].second.history_",
    20_000: "app.store_->by_user_[*].second.history_",
    30_000: "app.store_->recent_[*].history_",
    31_000: "Logger::lines",
    32_000: None,  # behind a union
    33_000: "app.base->name",
    34_000: None,  # beyond the type of the pointer
    35_000: "app.table[*].name",
    36_000: "app.message->parts[*]",
    37_000: "sessions->next*->buffer",
    38_000: "queue[*]",
    39_000: "request->name",
    41_000: "traps.in_use[*]->name",
    42_000: "traps.live[*].name",
    43_000: None,  # in a derived class
    44_000: "traps.hider.Plain::first",
    45_000: "traps.outer.centre",
    11_000: "prices[*].second",
    12_000: "orders[*].second",
    255 * 16: "app.tree->{left,right}*",
}


@pytest.fixture(autouse=True)
def _find_the_analyser(monkeypatch):
    monkeypatch.setenv("VALGRIND_LIB", str(VALGRIND_LIB))


def paths_by_bytes(profile):
    return {node["bytes"]: node.fields.get("path") for node in holders_of(profile).walk()}


@pytest.fixture(scope="module")
def server(build):
    return build(SERVER)


@pytest.fixture(scope="module")
def run(valgrind, server):
    return valgrind.memlab(server, args=["2000"])


@pytest.mark.parametrize("compiler, flags", [("g++", ""), ("g++", "-O2 -gdwarf-5"), ("clang++", "-O2")])
def test_each_path_is_the_one_in_the_source(build, valgrind, compiler, flags):
    run = valgrind.memlab(build(SERVER, "-std=c++17", *flags.split(), compiler=compiler), args=["2000"])
    assert run.stdout == QUIET
    assert paths_by_bytes(checkpoints_of(run)[1]).items() >= PATH_BY_BYTES.items()
    [cycle] = run.profile["holders"]["cycles"]
    assert sorted(cycle["path"].split(" -> ")) == ["Child::parent_", "Parent::children_[*]"]


def test_the_log_and_the_report_show_a_container_as_one_step(run):
    place = f"(server.cpp:{line_of(SERVER, 'declares by_token_')})"
    line = f"-> app.store_->by_token_ {place}: std::unordered_map<int, Session>, 2,000 elements\n"
    report = memlab("report", run.file("memlab.out")).stdout
    for text in (run.log.text, report):
        assert line in text
        assert "Parent::children_[*]" in text


def test_a_container_keeps_what_others_point_into(run):
    nodes = {node["path"]: node for node in holders_of(run.profile).walk()}
    assert nodes["app.store_->by_token_"]["blocks"] == 2000 + 1
    assert (nodes["app.store_->recent_"]["blocks"], nodes["app.store_->index_"].children) == (30, [])


def test_diffs_and_exports_name_the_member(run, valgrind, server):
    files = valgrind.memlab(server, args=["100"]).file("memlab.out"), run.file("memlab.out")
    changes = memlab("diff", "--metric", "retained", *files).stdout
    assert "by_token_" in changes and "by_user_" not in changes
    folded = memlab("export", "--format", "folded", "--metric", "retained", files[1]).stdout
    assert f";{PATH_BY_BYTES[2_000_000]}: fill" in folded


@pytest.mark.parametrize("compiler, flags, first", [("g++", "-O0", 0), ("clang++", "-O2 -stdlib=libc++", 4)])
def test_the_planted_grower_of_generated_programs(build, valgrind, tmp_path, compiler, flags, first):
    cases = [Case(seed) for seed in range(first, first + 4)]
    (tmp_path / "growers.cpp").write_text(program_of(cases))
    program = build(tmp_path / "growers.cpp", "-std=c++17", *flags.split(), compiler=compiler)
    nodes = valgrind.memlab(program).profile["holders"]["nodes"]
    assert [case.verdict(nodes) for case in cases] == ["right"] * 4


def test_rust(valgrind, tmp_path):
    subprocess.run(["rustc", "-g", PROGRAMS / "types/hoard.rs", "-o", tmp_path / "hoard"], check=True)
    paths = paths_by_bytes(valgrind.memlab(tmp_path / "hoard").profile)
    members = [
        "text",
        "items[*].bytes",
        "boxed->bytes",
        "maybe->bytes",
        "shared->bytes",
        "by_name[*].1.bytes",
    ]
    assert [paths[10_000 * n] for n in range(1, 7)] == [f"hoard::STORE->{member}" for member in members]


def test_a_confined_program_gets_its_names(valgrind, server, tmp_path):
    run = start_as_root(valgrind, server, steps=["2000", tmp_path]).finish()
    assert run.stdout == QUIET
    assert paths_by_bytes(run.profile).items() >= PATH_BY_BYTES.items()


@pytest.mark.parametrize(
    "script", [None, "#!/bin/sh\nread line; kill -SEGV $$\n"], ids=["missing", "crashing"]
)
def test_without_the_analyser_members_are_still_apart(valgrind, server, tmp_path, script):
    for file in VALGRIND_LIB.iterdir():
        if file.name.endswith("-linux") and file.name.startswith("memlab-"):
            shutil.copy(file, tmp_path)
        elif file.name != "memlab-analyser":
            os.symlink(file, tmp_path / file.name)
    if script:
        (tmp_path / "memlab-analyser").write_text(script)
        (tmp_path / "memlab-analyser").chmod(0o755)
    run = valgrind.memlab(server, args=["2000"], env={"VALGRIND_LIB": tmp_path})
    paths = paths_by_bytes(run.profile)
    assert run.stdout == QUIET
    assert set(paths.values()) == {None} and paths.keys() >= {20_000, 11_000, 12_000, 35_000, 36_000, 37_000}

    memlab("symbolize", run.file("memlab.out"), "-o", tmp_path / "named")
    named = load_profile(tmp_path / "named")
    assert paths_by_bytes(named)[37_000] == PATH_BY_BYTES[37_000]
    assert {"app.store_->by_user_", "app.store_->by_token_"} <= set(paths_by_bytes(named).values())


@pytest.fixture(scope="module")
def stripped(valgrind, server, tmp_path_factory):
    """A profile of the stripped program, and a folder that has its debug file under another name."""
    folder = tmp_path_factory.mktemp("stripped")
    (folder / "debug/deep").mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", server, folder / "debug/deep/symbols"], check=True)
    subprocess.run(["strip", server, "-o", folder / "server"], check=True)
    return valgrind.memlab(folder / "server", args=["2000"]).file("memlab.out"), folder / "debug"


def test_symbolize_gives_the_names_of_a_run_with_debug_information(stripped, run, tmp_path):
    path, debug = stripped
    before = path.read_bytes()
    memlab("symbolize", path, "--debug-dir", debug)
    assert path.read_bytes() == before
    named = load_profile(path.with_name(f"named-{path.name}"))
    paths = paths_by_bytes(named)
    for size in (20_000, 31_000, 32_000, 33_000, 34_000, 35_000, 36_000, 37_000, 11_000, 12_000, 255 * 16):
        assert paths[size] == PATH_BY_BYTES[size]
    true_paths = {node["path"] for node in holders_of(run.profile).walk()}
    assert {node["path"] for node in holders_of(named).walk()} - true_paths <= {
        "app.current",
        "traps.spare[*]",  # beyond its size, which only the run could have seen
        "traps.spare[*]->name",
        "app.current->history_",
    }

    def lines_of_stacks(profile):
        frames = [(frame.get("file"), frame.get("line")) for frame in profile["frames"]]
        return {
            tuple(frames[at] for at in stack["frames"])
            for stack in profile["heaps"][0]["stacks"]
            if stack.get("live", 0) > 9999
        }

    assert lines_of_stacks(named) == lines_of_stacks(run.profile)
    site = f"fill (server.cpp:{line_of(SERVER, 'allocates histories')})"
    assert site in {node["label"] for node in holders_of(named).walk()}


def test_symbolize_refuses_another_build_and_bad_input(stripped, build, tmp_path):
    path, _ = stripped
    shutil.copy(build(SERVER, "-std=c++17", "-O2", "-gdwarf-5", compiler="g++"), tmp_path / "server")
    output = ("-o", tmp_path / "named")
    assert "another build" in refusal("symbolize", path, "--debug-dir", tmp_path, *output)
    assert "found no debug information for server" in refusal("symbolize", path, *output)
    assert "not a folder" in refusal("symbolize", path, "--debug-dir", path, *output)
    assert "also an input" in refusal("symbolize", path, "--debug-dir", stripped[1], "-o", path)
    profile = load_profile(path)
    del profile["objects"]
    (tmp_path / "old").write_text(json.dumps(profile))
    assert "no build ids" in refusal("symbolize", tmp_path / "old", *output)
    assert not (tmp_path / "named").exists()


def test_a_thread_local_variable_of_a_stripped_program(build, valgrind, tmp_path):
    shapes = build("holders/shapes.c")
    subprocess.run(["strip", shapes, "-o", tmp_path / "app"], check=True)
    profile = valgrind.memlab(tmp_path / "app", args=["roots"]).file("memlab.out")
    memlab("symbolize", profile, "--debug-dir", shapes.parent, "-o", tmp_path / "named")
    assert paths_by_bytes(load_profile(tmp_path / "named"))[8000] == "t_buffer"

    subprocess.run(["objcopy", "--only-keep-debug", shapes, tmp_path / "app.debug"], check=True)
    assert paths_by_bytes(valgrind.memlab(tmp_path / "app", args=["roots"]).profile)[8000] == "t_buffer"
