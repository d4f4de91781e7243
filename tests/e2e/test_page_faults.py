# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=faults, against known numbers of pages and against the kernel's own count."""

import collections
import re
import signal
import subprocess

import pytest

from support.paths import find_program, line_of

SOURCE = "residency/touches.c"
OWN_TOUCHES = {
    "write_pages": 300,
    "write_again": 0,
    "read_pages": 70,
    "write_after_discard": 40,
    "write_after_move": 25,
    "add_atomically": 9,
    "write_shared": 22,
    "use_part_of_block": 33,
}


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def program(request, build):
    return build(SOURCE, request.param, "-Wl,-z,now")


@pytest.fixture(scope="module")
def run(valgrind, program):
    return valgrind.memlab(program, "--track=faults")


def stacks(run, heap="faults"):
    """Each stack's entry, with its frames."""
    (entries,) = (each["stacks"] for each in run.profile["heaps"] if each["name"] == heap)
    return [(entry, [run.profile["frames"][index] for index in entry["frames"]]) for entry in entries]


def faults(run, function, depth=None):
    return sum(
        entry["allocations"]
        for entry, frames in stacks(run)
        if function in [frame.get("function") for frame in frames[:depth]]
    )


def test_first_touches_are_charged_to_their_functions(run):
    assert {function: faults(run, function, depth=1) for function in OWN_TOUCHES} == OWN_TOUCHES


def test_libc_and_the_kernel_touch_on_the_callers_behalf(run):
    assert faults(run, "set_with_libc") == 51
    assert faults(run, "fill_by_system_call") == 12
    assert (faults(run, "populate"), faults(run, "populate", depth=1)) == (17, 0)


def test_counts_are_those_of_perf(run, program, tmp_path):
    perf = find_program("perf")
    record = [perf, "record", "-q", "-N", "-e", "page-faults:u", "-c", "1", "-o", "perf.data", program]
    subprocess.run(record, cwd=tmp_path, check=True)
    samples = subprocess.check_output(
        [perf, "script", "-i", "perf.data", "-F", "ip,sym"], cwd=tmp_path, text=True
    )
    by_perf = collections.Counter(line.split()[-1] for line in samples.splitlines())

    for function in OWN_TOUCHES:
        assert faults(run, function, depth=1) == by_perf[function], function
    # How much of the stack is in use before depends on the environment.
    assert faults(run, "recurse", depth=1) == pytest.approx(by_perf["recurse"], abs=3)
    assert by_perf["recurse"] > 30


def test_stacks_start_at_the_touching_line(run):
    (frames,) = (frames for _, frames in stacks(run) if frames[0].get("function") == "write_pages")
    largest = run.log.messages[0]

    assert [frame["function"] for frame in frames] == ["write_pages", "main"]
    assert frames[0]["line"] == line_of(SOURCE, "the first touch")
    assert largest.headline == "1,228,800 bytes in 300 pages were first touched"
    assert largest.functions == ["write_pages", "main"]


def test_a_push_that_touches_a_page_has_its_true_stack(run):
    growing = [frames for _, frames in stacks(run) if frames[0].get("function") == "recurse"]

    assert growing
    for frames in growing:
        functions = [frame.get("function") for frame in frames]
        assert set(functions[:-1]) == {"recurse"}
        assert functions[-1] == ("recurse" if len(frames) == run.profile["depth"] else "main")


def test_a_frame_beyond_the_grown_stack_has_its_caller(run):
    found = [frames for _, frames in stacks(run) if frames[0].get("function") == "fill_big_frame"]

    assert {tuple(frame["function"] for frame in frames) for frames in found} == {("fill_big_frame", "main")}
    assert 100 < faults(run, "fill_big_frame") <= 250


def test_resident_shows_what_was_never_used(run):
    (block,) = (
        entry for entry, frames in stacks(run, "malloc") if frames[0].get("function") == "use_part_of_block"
    )

    assert run.profile["allocator"] == "program"
    assert block["live"] == 5000 * 4096
    assert 33 * 4096 <= block["resident"] <= 34 * 4096
    assert not next(heap for heap in run.profile["heaps"] if heap["name"] == "faults")["leak_checked"]


def test_an_access_to_the_last_page_crashes_as_it_does_natively(valgrind, build):
    program = build(SOURCE, "-O2", "-Wl,-z,now")
    valgrind.memlab(program, "--track=faults", args=["below-null"], status=-signal.SIGSEGV)


def test_the_code_of_a_call_graph_is_not_checked_for_faults(valgrind, build):
    def code_size(*options):
        run = valgrind.memlab(build(SOURCE, "-O2", "-Wl,-z,now"), "--stats=yes", *options)
        return int(re.search(r"transtab: new .* -> ([\d,]+);", run.stderr)[1].replace(",", ""))

    faults, graph = "--track=faults", "--call-graph=yes"
    assert code_size(faults, graph) - code_size(faults) < 1.2 * (code_size(graph) - code_size())
