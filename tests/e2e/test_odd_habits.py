# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs whose habits could cost the optional features a file, a name or the run itself."""

import fcntl
import json
import os
import re

import pytest

from support.running import load_profile


@pytest.fixture(scope="module")
def program(build):
    return build("features/odd_habits.c")


def top_holders(profile):
    return {node["label"]: node["retained"] for node in profile["holders"]["nodes"] if "parent" not in node}


def test_file_names_outlast_the_environment(program, valgrind):
    options = [
        "--memlab-out-file=%q{TAG}.profile.%p",
        "--massif-out-file=%q{TAG}%%q.massif",
        "--callgrind-out-file=%q{TAG}.graph",
        "--event-log=%q{TAG}.events",
    ]
    run = valgrind.memlab(program, "--call-graph=yes", *options, args=["environment"], env={"TAG": "~5%p"})
    (child,) = (int(path.suffix[1:]) for path in run.folder.glob("*.events.*"))
    endings = [
        *(f".profile.{run.pid}", f".profile.{run.pid}.0001", f".profile.{child}", "%q.massif"),
        *(".graph", ".graph.1", ".events", f".events.{child}", f".graph.{child}", f"%q.massif.{child}"),
    ]
    assert sorted(os.listdir(run.folder)) == sorted("~5%p" + ending for ending in endings)
    assert load_profile(run.folder / f"~5%p.profile.{run.pid}")["ending"] == {"kind": "exit", "status": 0}


def test_a_pointer_past_the_end_of_a_mapped_file_is_not_followed(program, valgrind):
    holders = top_holders(valgrind.memlab(program, args=["mapped-file"]).profile)
    assert [size for label, size in holders.items() if "'g_kept'" in label] == [1001]


def test_a_late_library_does_not_turn_globals_into_thread_locals(program, build, valgrind):
    plugin = build("features/plugin.c", "-shared", "-fPIC", name="plugin.so")
    holders = top_holders(valgrind.memlab(program, "--run-libc-freeres=no", args=["plugin", plugin]).profile)
    assert any(label.startswith("global '_IO_2_1_stdout_'") for label in holders)
    assert not any("thread-local" in label for label in holders)


def test_the_program_outlives_the_reader_of_a_dump(program, valgrind):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)  # much less than the dump
    options = ["--call-graph=yes", f"--callgrind-out-file=/dev/fd/{writer}"]
    with valgrind.start("memlab", program, *options, args=["dump"], pass_fds=[writer]) as process:
        os.close(writer)
        assert os.read(reader, 1) == b"#"
        os.close(reader)
        run = process.finish()
    assert (run.status, run.stdout) == (0, "still running\n")
    assert f"cannot write '/dev/fd/{writer}': Broken pipe" in run.stderr


def test_dumps_to_a_descriptor_follow_each_other(program, valgrind, tmp_path):
    with open(tmp_path / "graphs", "w") as file:
        options = ["--call-graph=yes", f"--callgrind-out-file=/dev/fd/{file.fileno()}"]
        valgrind.memlab(program, *options, args=["dump"], pass_fds=[file.fileno()])
    triggers = re.findall(r"^desc: Trigger: (.*)", (tmp_path / "graphs").read_text(), re.M)
    assert triggers == ["Client Request", "Program termination"]


def test_a_toggled_function_may_be_called_at_every_level_of_a_deep_recursion(program, valgrind):
    # Searching the stack at each call would outlast the run's time limit many times over.
    run = valgrind.memlab(
        program,
        "--call-graph=yes",
        "--toggle-collect=leaf",
        "--main-stacksize=200000000",
        args=["descend", 2_000_000],
    )
    graph = run.profile["call_graph"]
    (leaf,) = (function for function in graph["functions"] if function.get("instructions"))
    assert leaf["name"] == "leaf"
    assert [call["count"] for call in graph["calls"] if graph["functions"][call["callee"]] == leaf] == [
        2_000_000
    ]


@pytest.fixture(scope="module")
def moved(program, valgrind):
    return valgrind.memlab(program, "--call-graph=yes", "--event-log=events", args=["move"])


def test_the_event_log_follows_chunks_that_requests_move(moved):
    live, changes = {}, []
    for line in map(json.loads, (moved.folder / "events").read_text().splitlines()):
        if line["event"] == "realloc":
            changes.append((live.pop(line["old_address"]), line["old_size"], line["size"]))
        if line["event"] == "free":
            assert live.pop(line["address"]) == line["size"]
        elif "address" in line:
            live[line["address"]] = line["size"]
    assert changes == [(200, 200, 300), (300, 300, 150), (400, 400, 10), (40, 40, 20), (50, 50, 60)]
    assert list(live.values()) == [60]


def test_a_moved_chunk_stays_in_its_leak_scope_and_in_the_call_graph(moved):
    assert moved.stdout == "1 lost\n"
    functions = moved.profile["call_graph"]["functions"]
    assert {entry["name"]: entry["leaked"] for entry in functions if "leaked" in entry} == {
        "lose_moved_chunk": 60
    }
