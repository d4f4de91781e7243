# SPDX-License-Identifier: GPL-2.0-or-later
"""The native recorder gives the Valgrind tool's counts, verdicts, log and holders."""

import re

import pytest
from compare_recorders import ALLOCATORS, by_stack, judge_graphs, preload_for, score_program
from comparing import ALL_KINDS, assert_same_lines, compile_dropin, transcript
from test_suppression_files import ENTRY, LEAK_ENTRIES, OTHER_KINDS, SUPPRESSED_SIZES, sizes, write_entries

from support.holders import holders_of

LOST = ("definite", "indirect")


def lost(log):
    return {record.bytes // record.blocks for record in log.records if record.kind in LOST}


def total(profile, *fields):
    return sum(stack.get(field, 0) for stack in profile["heaps"][0]["stacks"] for field in fields)


@pytest.fixture(scope="module")
def kinds(build):
    return compile_dropin(build, "kinds.c")


@pytest.fixture(scope="module")
def reference(valgrind, kinds):
    return valgrind.memlab(kinds, ALL_KINDS)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_random_graphs(native, build, allocator):
    score = judge_graphs(native, build, allocator, range(100, 200))

    assert score["false"] == 0
    # The graphs have pointers just past a block's end. Only glibc never has another block start there.
    assert score["found"] >= score["planted"] * (0.99 if allocator == "glibc" else 0.9)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_counts_peak_and_verdicts(native, kinds, reference, allocator):
    run = native.memlab(kinds, preload=preload_for(allocator))
    score = score_program(by_stack(reference.profile), by_stack(run.profile))

    assert (score["allocations"], score["peak"], score["false"]) == (0, 0, 0)
    assert score["planted"] - score["found"] <= (0 if allocator == "glibc" else 1)


def test_the_log_has_the_same_words(native, kinds, reference):
    def lines(run):
        """Without the allocator's frames, which differ with Valgrind's version, and the C library's lines."""
        own = re.compile(r"\S|    .*\(kinds\.c:| +(\w+ lost|still reachable|in use at exit|total heap usage)")
        return [line for line in transcript(run) if own.match(line)]

    assert_same_lines(lines(native.memlab(kinds, ALL_KINDS)), lines(reference))


@pytest.mark.parametrize("ending", ["main-exits", "worker-exits"])
def test_live_and_finished_threads(native, build, ending):
    log = native.memlab(compile_dropin(build, "threads.c"), ALL_KINDS, args=[ending]).log
    held = {record.bytes for record in log.records if record.kind == "reachable"}

    assert held >= {101 + 111, 102 + 112, 103 + 113, 401, 501}
    assert {record.bytes for record in log.records if record.kind in LOST} == {
        104 + 114,
        201 + 211,
        202 + 212,
        *([502] if ending == "main-exits" else []),
    }


@pytest.mark.parametrize("exit_in", ["handler", "coroutine"])
def test_frames_below_another_stack_stay_live(native, build, exit_in):
    log = native.memlab(compile_dropin(build, "contexts.c"), ALL_KINDS, args=[exit_in]).log

    assert log.record(401).kind == log.record(200 + 201 + 202).kind == "reachable"


def test_what_the_libraries_keep_is_no_error(native, build):
    options = ["--errors-for-leak-kinds=all", "--error-exitcode=3"]
    program = compile_dropin(build, "lambdas.cpp", "c++-O2")

    assert native.memlab(program, *options).log.leaks["suppressed"].bytes > 70_000
    native.memlab(program, *options, "--default-suppressions=no", status=3)


@pytest.mark.parametrize("ending", ["stay", "close"])
def test_leaks_from_a_loaded_library(native, build, ending):
    plugin = build("dropin/plugin.c", "-shared", "-fPIC")
    log = native.memlab(compile_dropin(build, "plugin_host.c"), ALL_KINDS, args=[plugin, ending]).log

    assert log.record(601).stack[1].file == "plugin.c"
    assert lost(log) == ({601} if ending == "stay" else {601, 602})
    assert log.leaks["possible"].blocks == 0


def test_holders_have_the_same_paths(native, valgrind, build):
    def paths(run):
        nodes = holders_of(run.profile).walk()
        return {(node["path"], node["label"], node["bytes"]) for node in nodes if node["path"]}

    program = build("types/server.cpp")
    theirs = paths(valgrind.memlab(program, args=["2000"]))

    assert len(theirs) > 20
    assert paths(native.memlab(program, args=["2000"])) >= theirs


def test_the_kernels_pointers(native, build):
    run = native.memlab(build("verdicts/kernel.c", "-O2", "-luring"), ALL_KINDS)
    held = {node["label"]: node["retained"] for node in holders_of(run.profile).children}

    assert held["the kernel, as epoll data"] == 101 + 102 + 103
    assert held["the kernel, as the signal stack of thread 1"] == 70000
    assert held["the kernel, as values of timers"] == 301
    assert "io_uring" in run.profile["gap"]
    assert lost(run.log) == set()


def test_blocks_that_other_threads_held_at_a_fork(native, build):
    plugin = build("verdicts/plugin_variable.c", "-shared", "-fPIC")
    run = native.memlab(build("verdicts/forking.c", "-O2", "-ldl"), ALL_KINDS, args=[plugin])

    assert lost(run.log_of(int(run.stdout.split()[0]))) == set()


def test_a_sampled_run_has_exact_totals_and_counts_nothing_twice(native, kinds):
    whole = native.memlab(kinds).profile
    sampled = native.memlab(kinds, "--sample=1K").profile
    heap = sampled["heaps"][0]
    unrecorded = [stack for stack in heap["stacks"] if stack.get("unrecorded")]
    counts = [f"{kind}_blocks" for kind in (*LOST, "possible", "reachable", "suppressed")]

    assert total(sampled, *counts) == sampled["holders"]["blocks"] == total(whole, "live_blocks")
    assert total(sampled, *counts[:2]) >= total(whole, *counts[:2]) - 2
    assert unrecorded
    assert not any("live" in stack or "allocated" in stack for stack in unrecorded)
    assert {"live", "definite"} <= set(heap["estimated"])
    biggest = max(heap["stacks"], key=lambda stack: stack.get("definite", 0))
    assert sampled["frames"][biggest["frames"][0]]["function"] == "lose_from_each_allocator"


def test_suppression_files_as_people_save_them(native, kinds, tmp_path):
    own_library = ["Memcheck:Leak", "obj:*/vgpreload_memcheck-*.so", "fun:lose_from_*"]
    inside_libc = ["Memcheck:Leak", "fun:malloc", "src:strdup.c"]
    option = write_entries(tmp_path, [*OTHER_KINDS, *LEAK_ENTRIES])
    plain = native.memlab(kinds, ALL_KINDS, option)
    path = tmp_path / "entries.supp"
    text = path.read_bytes().rstrip()

    assert not SUPPRESSED_SIZES & sizes(plain)
    assert {208, 303, 210, 101, 21} <= sizes(plain)
    for line_end in (b" \r\n", b"\r"):
        path.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", line_end))
        assert sizes(native.memlab(kinds, ALL_KINDS, option)) == sizes(plain)
    assert not {101, 21} & sizes(native.memlab(kinds, write_entries(tmp_path, [own_library, inside_libc])))


def test_generated_entries_silence_the_recorder_whichever_tool_wrote_them(native, valgrind, kinds, tmp_path):
    for name, tool in (("ours", native.memlab), ("theirs", valgrind.memcheck)):
        entries = ENTRY.findall(tool(kinds, ALL_KINDS, "--gen-suppressions=all").stderr)
        (tmp_path / name).write_text("".join(entries))

    for name in ("ours", "theirs"):
        log = native.memlab(kinds, ALL_KINDS, f"--suppressions={tmp_path / name}").log
        assert (log.records, log.error_count, log.leaks["suppressed"]) == ([], 0, log.in_use)


def test_an_entry_may_start_at_the_programs_own_operator_new(native, build, tmp_path):
    program = compile_dropin(build, "own_new.cpp", "c++-O0", "-DHEADER=0")
    option = write_entries(tmp_path, [["Memcheck:Leak", "fun:_Zn?m"]])

    assert native.memlab(program).log.records
    assert native.memlab(program, option).log.records == []


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("fun:malloc\n", "near line 1: an entry should start with {"),
        ("{\nname\nLeak\n}", "near line 3: the name should be followed by a tool"),
        ("{\nname\nMemcheck:Leak\nmatch-leak-kinds: lost\n", "near line 4: the kinds of leaks"),
        ("{\nname\nMemcheck:Leak\nfunction:main\n}", "near line 4: a frame should be"),
        ("{\nname\nMemcheck:Leak\n...\n}", "near line 5: the entry needs a frame"),
        ("{\nname\nMemcheck:Leak\nfun:main", "has no closing }"),
        ("{\0", "is not plain text"),
    ],
)
def test_a_malformed_file_is_refused(native, kinds, tmp_path, text, problem):
    (tmp_path / "bad.supp").write_text(text)

    assert problem in native.memlab(kinds, f"--suppressions={tmp_path}/bad.supp", status=1).stderr
