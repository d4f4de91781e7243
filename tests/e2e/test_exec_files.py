# SPDX-License-Identifier: GPL-2.0-or-later
"""exec keeps the process id, and so the names of files. Those of the earlier program must stay."""

import json
import os
import signal

import pytest

from support.checkpoints import checkpoints_in, checkpoints_of, total
from support.lifetime import is_waiting
from support.massif import parse_massif
from support.profiles import memlab
from support.running import load_profile

FOLLOW = "--trace-children=yes"
LIVES = [100, 200, 300]


@pytest.fixture(scope="module")
def scripted(build):
    return build("checkpoints/scripted.c")


@pytest.fixture(scope="module")
def run(valgrind, scripted):
    """Three programs in one process. Each makes every kind of numbered file."""
    steps = []
    for size in LIVES:
        steps += [f"keep 1 {size}", *["checkpoint"] * 3, "monitor dump", "monitor leak_check xtleak", "exec"]
    steps.pop()
    steps.insert(1, "exec /no/such/program")
    options = [FOLLOW, "--keep-checkpoints=2", "--event-log=events.%p", "--call-graph=yes"]
    return valgrind.memlab(scripted, *options, args=steps)


def events_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def sizes_in(path):
    return [event["size"] for event in events_in(path) if event["event"] == "alloc"]


def test_checkpoints_are_numbered_on_and_each_program_keeps_its_first(run):
    profiles = checkpoints_of(run)
    lives = {number: total(profile, "live") for number, profile in profiles.items()}
    assert lives == {1: 100, 3: 100, 4: 200, 6: 200, 7: 300, 9: 300}
    assert [profile["ending"]["number"] for profile in profiles.values()] == list(profiles)
    assert len({profile["process"]["id"] for profile in profiles.values()}) == 3
    assert profiles[7]["process"] == run.profile["process"]


def test_each_program_has_an_event_log(run):
    logs = [run.folder / f"events.{run.pid}{suffix}" for suffix in ("", ".exec1", ".exec2")]
    assert [sizes_in(log) for log in logs] == [[size] for size in LIVES]
    processes = [checkpoints_of(run)[number]["process"] for number in (1, 4, 7)]
    assert [events_in(log)[0]["process"] for log in logs] == processes


def test_a_massif_file_is_set_aside_under_its_checkpoints_number(run):
    paths = [run.folder / f"massif.out.{run.pid}{suffix}" for suffix in (".0003", ".0006", "")]
    assert [parse_massif(path).snapshots[-1].heap for path in paths] == LIVES
    assert len({parse_massif(path).description for path in paths}) == 1, "only the user's options"


@pytest.mark.parametrize("stem", ["callgrind.out", "xtleak.kcg"])
def test_other_files_are_numbered_on(run, stem):
    assert sorted(path.suffix for path in run.folder.glob(f"{stem}.{run.pid}.[0-9]*")) == [".1", ".2", ".3"]


@pytest.mark.parametrize(
    ("pattern", "live"), [("*", 600), (".0*", 300), (".000[13]", 100), (".000[46]", 200)]
)
def test_a_report_adds_up_the_finished_programs_or_else_shows_the_latest(run, pattern, live):
    report = memlab("report", *run.folder.glob(f"memlab.out.{run.pid}{pattern}"), "--json").json
    assert report["totals"]["live"] == live


def test_a_child_that_calls_exec_leaves_its_parents_files_alone_and_a_rerun_replaces_them(valgrind, scripted):
    options = [FOLLOW, "--memlab-out-file=out", "--event-log=events"]
    child_steps = ["keep 1 50", "checkpoint", "exec", "keep 1 70", "checkpoint"]
    run = valgrind.memlab(scripted, *options, args=["keep 1 100", "checkpoint", "fork 5", *child_steps])
    child = run.stdout.split()[-3]

    def lives(stem):
        return [total(profile, "live") for profile in checkpoints_in(run.folder, stem).values()]

    assert (lives("out"), lives(f"out.{child}")) == ([100], [150, 70])
    logs = ["events", f"events.{child}", f"events.{child}.exec1"]
    assert [sizes_in(run.folder / log) for log in logs] == [[100], [50], [70]]

    before = set(os.listdir(run.folder))
    again = valgrind.memlab(scripted, *options, args=["keep 1 900", "checkpoint"], folder=run.folder)
    assert set(os.listdir(run.folder)) - before <= {f"massif.out.{again.pid}"}
    assert (lives("out"), sizes_in(run.folder / "events")) == ([900], [900])


def test_a_child_that_calls_exec_writes_nothing_to_its_parents_stream(valgrind, scripted):
    steps = ["keep 1 100", "fork 2", "exec", "keep 1 70"]
    run = valgrind.memlab(scripted, FOLLOW, "--event-log=/dev/stdout", args=steps)
    assert (run.stdout.count('"event":"start"'), run.stdout.count('"event":"alloc"')) == (1, 1)


def test_a_later_program_writes_where_the_first_one_started(valgrind, scripted, tmp_path):
    (tmp_path / "only-here").mkdir()
    options = [FOLLOW, "--massif-out-file=only-here/massif", f"--memlab-out-file={tmp_path}/out"]
    run = valgrind.memlab(scripted, *options, args=["leave", "exec", "say 7"], folder=tmp_path)
    assert run.stdout == "7\n"
    assert parse_massif(tmp_path / "only-here/massif").command.endswith("say 7")


def test_a_variable_that_a_later_program_lacks_gives_its_pid(valgrind, scripted):
    options = [FOLLOW, "--memlab-out-file=out.%q{JOB}"]
    run = valgrind.memlab("/usr/bin/env", *options, args=["-u", "JOB", scripted, "say 7"], env={"JOB": "a"})
    assert run.stdout == "7\n"
    assert {path.name for path in run.folder.glob("out.*")} == {f"out.{run.pid}"}


def test_each_earlier_program_leaves_its_own_final_files(run):
    suffixes = (".exec1", ".exec2", "")
    profiles = [load_profile(run.folder / f"memlab.out.{run.pid}{suffix}") for suffix in suffixes]
    assert [total(profile, "reachable") for profile in profiles] == LIVES
    assert [profile["ending"]["kind"] for profile in profiles] == ["exec", "exec", "exit"]
    assert parse_massif(run.folder / f"massif.out.{run.pid}.exec2").snapshots[-1].heap == LIVES[1]
    assert (run.folder / f"callgrind.out.{run.pid}.exec1").exists()


def test_a_leak_before_an_exec_that_is_not_followed_fails_the_gate(valgrind, scripted):
    steps = ["fork 2", "leak 50", "exec /bin/true", "fork 1", "exec /bin/true", "leak 70", "exec /bin/true"]
    options = ["--memlab-out-file=out", "--massif-out-file=/dev/null"]
    # An error at that point would keep the next program from starting.
    run = valgrind.memlab(scripted, *options, "--error-exitcode=7", "--exit-on-first-error=yes", args=steps)
    leaky_child = run.stdout.split()[1]
    assert sorted(os.listdir(run.folder)) == ["out", f"out.{leaky_child}"]
    for name, lost in (("out", 70), (f"out.{leaky_child}", 50)):
        profile = load_profile(run.folder / name)
        assert (profile["ending"], total(profile, "definite")) == ({"kind": "exec"}, lost)
    assert "Lost by then: 70 bytes" in run.log.text
    memlab("check", run.folder / "out", "--max-leaked", "0", status=1)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_that_forks_and_execs_leaves_no_files(valgrind, shell):
    run = valgrind.memlab(shell, args=["-c", "/bin/true; /bin/echo a | /bin/cat; exec env /bin/echo b"])
    assert (run.stdout, os.listdir(run.folder)) == ("a\nb\n", [])


def test_a_signal_that_comes_during_the_report_is_not_lost(valgrind, scripted, tmp_path):
    # The profile is larger than a pipe's buffer, so the report goes on until the test has read all of it.
    os.mkfifo(tmp_path / "pipe")
    steps = ["sites 10", "wait", "exec /bin/sleep", "60"]
    with valgrind.start("memlab", scripted, "--memlab-out-file=pipe", args=steps, folder=tmp_path) as process:
        assert is_waiting(process)
        print(file=process.stdin, flush=True)
        with open(tmp_path / "pipe", "rb") as pipe:
            process.terminate()
            assert len(pipe.read()) > 1 << 16
        assert process.finish().status == -signal.SIGTERM
