# SPDX-License-Identifier: GPL-2.0-or-later
"""--event-log: its lines, its filter, and what is in the file during a run and after a kill."""

import json
import signal
import subprocess
import time

import pytest

from support.paths import find_program, line_of

SOURCE = "residency/events.c"
LOG = "--event-log=events"


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE)


def read(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def blocks(events, low=5000):
    return [event for event in events if event.get("size", 0) >= low]


def outstanding(events):
    """Replays the log, which must be consistent, and gives the sizes that are left in each heap."""
    heap_of, live = {}, {}
    for event in events:
        if event["event"] == "stack":
            assert event["id"] not in heap_of
            heap_of[event["id"]] = event["heap"]
        elif "address" in event:
            heap = live.setdefault(heap_of[event["stack"]], {})
            if event["event"] == "realloc":
                assert heap.pop(event["old_address"]) == event["old_size"]
            if event["event"] == "free":
                assert heap.pop(event["address"]) == event["size"]
            else:
                assert event["address"] not in heap
                heap[event["address"]] = event["size"]
    return {name: sorted(heap.values()) for name, heap in live.items()}


@pytest.mark.parametrize("allocator", ["memlab", "program"])
def test_lines_tell_the_story(valgrind, program, allocator):
    run = valgrind.memlab(program, LOG, f"--allocator={allocator}", args=["story"])
    events = read(run.folder / "events")
    story = blocks(events)

    assert (events[0]["event"], events[0]["format"]) == ("start", "memlab-events")
    assert events[0]["process"] == run.profile["process"]
    assert events[-1] == {"event": "end", "ms": run.profile["elapsed_ms"]}
    assert [(each["event"], each["size"], each.get("old_size"), each["thread"]) for each in story] == [
        ("alloc", 5000, None, 1),
        ("alloc", 5001, None, 1),
        ("realloc", 5002, 5001, 1),
        ("realloc", 9000, 5002, 1),
        ("realloc", 5003, 9000, 1),
        ("free", 5003, None, 1),
        ("alloc", 5004, None, 2),
    ]
    assert story[4]["address"] == story[5]["address"] == run.stdout.strip()
    assert 0 < story[0]["ms"] <= story[-1]["ms"] <= events[-1]["ms"]
    stack = next(each for each in events if each.get("id") == story[1]["stack"])
    assert [frame["function"] for frame in stack["frames"]] == ["story", "main"]
    assert (stack["allocator"], stack["frames"][0]["line"]) == ("malloc", line_of(SOURCE, "the first block"))
    assert sum(outstanding(events)["malloc"]) == run.log.in_use.bytes


def test_size_filter_keeps_the_log_consistent(valgrind, program):
    run = valgrind.memlab(
        program, LOG, "--event-log-min-size=5002", "--event-log-max-size=8K", args=["story"]
    )
    events = read(run.folder / "events")

    assert [(each["event"], each["size"]) for each in blocks(events, 1)] == [
        ("alloc", 5002),
        ("free", 5002),
        ("alloc", 5003),
        ("free", 5003),
        ("alloc", 5004),
    ]
    assert (events[0]["min_size"], events[0]["max_size"]) == (5002, 8192)
    assert outstanding(events) == {"malloc": [5004]}


def test_many_events_survive_a_program_that_closes_every_descriptor(valgrind, program):
    run = valgrind.memlab(program, LOG, args=["close-all"])
    query = 'select(.event == "free") | .size'
    sizes = subprocess.check_output([find_program("jq"), query, run.folder / "events"], text=True).split()

    assert sizes == [str(size) for size in range(1, 20001)]
    assert outstanding(read(run.folder / "events")) == {"malloc": [5000]}


def test_mappings_are_logged_with_their_pieces(valgrind, build):
    run = valgrind.memlab(build("residency/mappings.c"), LOG, "--track=mmap,faults")
    left = outstanding(read(run.folder / "events"))

    assert set(left) == {"malloc", "mmap"}
    for heap in run.profile["heaps"]:
        if heap["name"] in left:
            assert sum(left[heap["name"]]) == sum(stack.get("live", 0) for stack in heap["stacks"])


@pytest.mark.parametrize("mode", ["wait", "spin"])
def test_last_event_is_there_while_the_program_runs_and_after_sigkill(valgrind, program, mode):
    with valgrind.start("memlab", program, LOG, args=[mode]) as process:
        assert process.stdout.readline() == "ready\n"
        path = process.folder / "events"
        deadline = time.monotonic() + 60
        while '"size":5006' not in path.read_text():
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
        process.wait()

    assert outstanding(read(path)) == {"malloc": [5000, 5006]}
    assert read(path)[-1]["event"] == "alloc"


@pytest.mark.parametrize("name", ["events", "events.%p"])
def test_forked_child_has_a_log_of_its_own(valgrind, program, name):
    run = valgrind.memlab(program, f"--event-log={name}", args=["fork"])
    parent = read(run.folder / name.replace("%p", str(run.pid)))
    child = read(run.file("events", int(run.stdout)))

    assert outstanding(parent) == {"malloc": [5000]}
    assert outstanding(child) == {"malloc": [5005]}
    assert child[0]["process"]["forked_from"] == parent[0]["process"]["id"]


def test_second_process_does_not_overwrite_a_log_in_use(valgrind, program):
    with valgrind.start("memlab", program, LOG, args=["wait"]) as first:
        first.stdout.readline()
        second = valgrind.memlab(program, LOG, folder=first.folder)

    assert read(first.folder / "events")[0]["process"]["pid"] == first.pid
    assert outstanding(read(second.file("events"))) == {"malloc": [5000]}


def test_full_disk_is_said_once_and_the_run_goes_on(valgrind, program):
    run = valgrind.memlab(program, "--event-log=/dev/full", args=["flood"])

    assert run.stderr.count("Warning: cannot write '/dev/full': No space left on device") == 1
    assert run.log.usage.allocs == 20001


def test_program_outlives_the_reader_of_a_pipe(valgrind, program):
    with valgrind.start("memlab", program, "--event-log=/dev/stdout", args=["flood"]) as process:
        assert json.loads(process.stdout.readline())["event"] == "start"
        process.stdout.close()
        log = process.stderr.read()

        assert process.wait() == 0
    assert "Warning: cannot write '/dev/stdout': Broken pipe" in log


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--event-log=missing/events"], "No such file or directory"),
        ([LOG, "--event-log-min-size=2K", "--event-log-max-size=1K"], "nothing would be logged"),
        (["--event-log-min-size=1K"], "It needs --event-log"),
        ([LOG, "--memlab-out-file=events"], "is also the file of --memlab-out-file"),
    ],
)
def test_bad_options_are_refused(valgrind, program, options, complaint):
    assert complaint in valgrind.memlab(program, *options, status=1).stderr


@pytest.mark.parametrize("options", [["--holders=0", "--holders-at=peak"], ["--suppressions=missing"]])
def test_a_refused_run_leaves_an_earlier_log_alone(valgrind, program, tmp_path, options):
    (tmp_path / "events").write_text("earlier\n")
    valgrind.memlab(program, LOG, *options, folder=tmp_path, status=1)
    assert (tmp_path / "events").read_text() == "earlier\n"
