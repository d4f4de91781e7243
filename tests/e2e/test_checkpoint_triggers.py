# SPDX-License-Identifier: GPL-2.0-or-later
"""What brings a checkpoint about, and what it then holds."""

import re
from xml.etree import ElementTree

import pytest

from support.checkpoints import checkpoints_of, monitor, total
from support.massif import parse_massif
from support.running import load_profile

HEAP_LIMIT_STATUS = 87


@pytest.fixture(scope="module")
def scripted(build):
    return build("checkpoints/scripted.c")


def live_bytes(run, pid=None):
    return [total(profile, "live") for profile in checkpoints_of(run, pid).values()]


def test_a_checkpoint_is_a_whole_profile_and_leaves_the_exit_report_alone(valgrind, scripted):
    steps = ["keep 10 100", "leak 333", 'checkpoint warm "é"\n', "keep 5 100", "checkpoint", "drop"]
    run = valgrind.memlab(scripted, args=steps)
    first, second = checkpoints_of(run).values()
    assert run.stdout == "checkpoint 1\ncheckpoint 2\n"
    assert first["ending"] == dict(kind="checkpoint", number=1, trigger="request", label='warm "é"\n')
    assert second["ending"] == dict(kind="checkpoint", number=2, trigger="request")
    assert first["process"] == second["process"] == run.profile["process"]
    assert 0 < first["instructions"] < second["instructions"] < run.profile["instructions"]
    verdicts = [(total(each, "reachable"), total(each, "definite")) for each in (first, second, run.profile)]
    assert verdicts == [(1000, 333), (1500, 333), (0, 333)]
    assert (len(run.log.summaries), run.log.error_count) == (1, 1)
    line = rf"Checkpoint 2 \(request\): 1.8 KiB in 16 blocks, paused \d+ ms: memlab.out.{run.pid}.0002\n"
    assert re.search(line, run.stderr)


def test_none_is_written_unasked_and_quiet_logs_none(valgrind, scripted):
    run = valgrind.memlab(scripted, "-q", args=["keep 300 1000000", "checkpoint"])
    assert (list(checkpoints_of(run)), run.stderr) == ([1], "")


def test_without_a_leak_check_a_checkpoint_has_no_verdicts(valgrind, scripted):
    profile = checkpoints_of(valgrind.memlab(scripted, "--leak-check=no", args=["leak 333", "checkpoint"]))[1]
    assert not profile["heaps"][0]["leak_checked"]
    assert total(profile, "live") == 333


@pytest.mark.parametrize("option", ["--allocator=program", "--pages-as-heap=yes"])
def test_a_checkpoint_has_verdicts_under_the_programs_allocator(valgrind, scripted, option):
    profile = checkpoints_of(valgrind.memlab(scripted, option, args=["leak 333", "checkpoint"]))[1]
    (heap,) = (heap for heap in profile["heaps"] if heap["name"] == "malloc")
    assert [stack["definite"] for stack in heap["stacks"] if "definite" in stack] == [333]


def test_a_timed_checkpoint_waits_for_a_real_realloc_to_return(valgrind, build):
    run = valgrind.memlab(
        build("checkpoints/slow_realloc.c"), "--allocator=program", "--checkpoint-every=1ms"
    )
    profiles = checkpoints_of(run).values()
    assert [total(profile, "definite") for profile in profiles] == [0] * len(profiles)
    assert any(total(profile, "reachable") == 2000 + 333 for profile in profiles)


def test_time_reaches_a_program_that_does_not_allocate(valgrind, scripted):
    run = valgrind.memlab(scripted, "--checkpoint-every=100ms", args=["keep 1 500", "spin 1000"])
    profiles = list(checkpoints_of(run).values())
    times = [0] + [profile["elapsed_ms"] for profile in profiles]
    assert all(later - earlier >= 100 for earlier, later in zip(times, times[1:], strict=False))
    assert {profile["ending"]["trigger"] for profile in profiles} == {"time"}
    assert live_bytes(run).count(500) >= 2


@pytest.mark.parametrize("stacks", ["--stacks=no", "--stacks=yes"])
def test_the_first_timed_checkpoint_waits_for_the_first_block(valgrind, scripted, stacks):
    steps = ["spin 5", "keep 1 500", "spin 5", "spin 5"]
    assert live_bytes(valgrind.memlab(scripted, "--checkpoint-every=1ms", stacks, args=steps))[0] == 500


def test_time_reaches_a_program_that_has_only_mappings_once_it_is_loaded(valgrind, scripted):
    steps = ["spin 5", "spin 5"]
    run = valgrind.memlab(scripted, "--checkpoint-every=1ms", "--track=mmap", args=steps)
    first, last = (profile["heaps"][1] for profile in (checkpoints_of(run)[1], run.profile))
    assert first["name"] == "mmap"
    assert first["sizes"] == last["sizes"]


def test_growth_counts_from_the_last_checkpoint_of_any_kind_and_is_exact(valgrind, scripted):
    steps = ["keep 250 1024", "checkpoint", "keep 110 1024", "drop", "keep 449 1024", "drop", "keep 1 999999"]
    run = valgrind.memlab(scripted, "--checkpoint-growth=100K", args=steps)
    assert live_bytes(run) == [100 << 10, 200 << 10, 250 << 10, 350 << 10, 999999]
    profiles = checkpoints_of(run).values()
    assert [each["ending"]["trigger"] for each in profiles] == [*["growth"] * 2, "request", *["growth"] * 2]
    # The block that passed the mark has only just been handed to the program.
    assert [total(each, "reachable") for each in profiles] == live_bytes(run)


def test_the_monitor_command_wakes_an_idle_process(valgrind, scripted):
    with valgrind.start("memlab", scripted, args=["keep 3 1000", "leak 333", "wait", "say 7"]) as process:
        assert process.stdout.readline() == "waiting\n"
        path = process.folder / f"memlab.out.{process.pid}.0001"
        reply = monitor(process, "checkpoint", "after", "lunch")
        assert re.fullmatch(rf"checkpoint 1: 3333 bytes in 4 blocks, paused \d+ ms\nfile: {path}\n", reply)
        profile = load_profile(path)
        assert profile["ending"] == dict(kind="checkpoint", number=1, trigger="monitor", label="after lunch")
        assert (total(profile, "reachable"), total(profile, "definite")) == (3000, 333)
        assert parse_massif(process.folder / f"massif.out.{process.pid}").snapshots[-1].heap == 3333
        assert monitor(process, "checkpoint").startswith("checkpoint 2: ")
        run = process.finish("\n")
    assert (run.status, run.stdout) == (0, "7\n")


def test_the_profile_command_writes_outside_the_series(valgrind, scripted):
    commands = ["profile full a b%p", "profile quick fast", "profile", "profile full", "profile full no/x"]
    steps = ["leak 333", *(f"monitor {command}" for command in commands), "checkpoint"]
    run = valgrind.memlab(scripted, args=steps)
    full, quick = load_profile(run.folder / "a b%p"), load_profile(run.folder / "fast")
    assert full["ending"] == quick["ending"] == dict(kind="checkpoint", trigger="monitor")
    assert (total(full, "definite"), total(quick, "live")) == (333, 333)
    assert not quick["heaps"][0]["leak_checked"]
    assert re.search(r"profile: 333 bytes in 1 block, paused \d+ ms\nfile: fast\n", run.stderr)
    assert run.stderr.count("profile needs full or quick, and a file name\n") == 2
    assert "no/x': No such file or directory\nprofile failed\n" in run.stderr
    assert run.stdout == "checkpoint 1\n"


def test_the_options_can_change_while_the_program_runs(valgrind, scripted):
    steps = ["keep 5 1024", "monitor v.clo --checkpoint-growth=10K --heap-limit=25K", "keep 99 1024"]
    run = valgrind.memlab(scripted, args=steps, status=HEAP_LIMIT_STATUS)
    assert live_bytes(run) == [10 << 10, 20 << 10, 26 << 10]


@pytest.mark.parametrize(
    "option",
    [
        *("--checkpoint-every=soon", "--checkpoint-every=-1s", "--checkpoint-every=0.1ms"),
        *("--checkpoint-growth=1X", "--heap-limit=", "--keep-checkpoints=1", "--keep-checkpoints=3x"),
    ],
)
def test_a_bad_value_is_refused_with_what_is_needed(valgrind, scripted, option):
    run = valgrind.memlab(scripted, option, args=["say 1"], status=1)
    assert f"{option.partition('=')[0]} needs a" in run.stderr
    assert run.stdout == ""


def test_the_limit_ends_the_program_at_the_block_that_passes_it(valgrind, scripted):
    steps = ["leak 1024", "checkpoint", "keep 1023 1024", "say 1", "keep 9 1024", "say 2"]
    run = valgrind.memlab(scripted, "--heap-limit=1M", args=steps, status=HEAP_LIMIT_STATUS)
    assert run.stdout == "checkpoint 1\n1\n"
    assert "Heap limit exceeded: 1,049,600 bytes are live, and --heap-limit is 1,048,576" in run.stderr
    assert run.stderr.endswith("The program was ended by --heap-limit.\n")
    for profile in checkpoints_of(run)[2], run.profile:
        assert profile["ending"] == {"kind": "heap-limit", "limit": 1 << 20, "number": 2}
        assert (total(profile, "reachable"), total(profile, "definite")) == (1 << 20, 1024)
    assert run.massif.peak.heap == 1025 << 10
    assert run.log.record(1024).kind == "definite"


def test_the_limit_counts_what_the_profile_leaves_out_and_speaks_when_quiet(valgrind, scripted):
    steps = ["keep 70 1024", "stop", "keep 99 1024"]
    run = valgrind.memlab(scripted, "-q", "--heap-limit=100K", args=steps, status=HEAP_LIMIT_STATUS)
    assert "Heap limit exceeded: 103,424 bytes are live" in run.stderr


def test_the_limit_leaves_whole_xml(valgrind, scripted):
    options = ["--heap-limit=1K", "--xml=yes", "--xml-file=log.xml"]
    run = valgrind.memlab(scripted, *options, args=["leak 333", "keep 1 5000"], status=HEAP_LIMIT_STATUS)
    root = ElementTree.parse(run.folder / "log.xml").getroot()
    assert [state.text for state in root.findall("status/state")] == ["RUNNING", "FINISHED"]
    assert root.findtext("error/xwhat/leakedbytes") == "333"


def test_a_forked_child_counts_growth_from_the_fork_and_has_its_own_limit(valgrind, scripted):
    steps = ["keep 15 1024", "fork 1", "keep 99 1024", "keep 5 1024"]
    run = valgrind.memlab(scripted, "--checkpoint-growth=10K", "--heap-limit=30K", args=steps)
    _, child, _, status = run.stdout.split()
    assert int(status) == HEAP_LIMIT_STATUS
    assert live_bytes(run) == [10 << 10, 20 << 10]
    assert live_bytes(run, child) == [25 << 10, 31 << 10]
    assert checkpoints_of(run, child)[1]["process"]["forked_from"] == run.profile["process"]["id"]


def test_no_thread_causes_a_false_leak_wherever_it_was_stopped(valgrind, build):
    program = build("checkpoints/busy_threads.c", "-O2")
    run = valgrind.memlab(program, "--checkpoint-every=5ms", "--fair-sched=yes")
    profiles = list(checkpoints_of(run).values())
    assert {profile["ending"]["trigger"] for profile in profiles} == {"time", "request"}
    for profile in profiles:
        stacks = profile["heaps"][0]["stacks"]
        assert [stack["max_size"] for stack in stacks if "definite" in stack or "indirect" in stack] == []
    held = [stack["reachable"] for stack in stacks if 1001 <= stack["max_size"] <= 1007]
    assert sum(held) == sum(range(1001, 1008))


def test_the_limit_can_count_pages(valgrind, scripted):
    options = ["--pages-as-heap=yes", "--heap-limit=200M"]
    steps = ["keep 1 100000000", "say 1", "keep 1 200000000", "say 2"]
    run = valgrind.memlab(scripted, *options, args=steps, status=HEAP_LIMIT_STATUS)
    assert run.stdout == "1\n"
    assert total(checkpoints_of(run)[1], "live") > 300_000_000
