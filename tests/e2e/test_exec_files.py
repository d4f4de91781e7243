# SPDX-License-Identifier: GPL-2.0-or-later
"""exec keeps the process id, and so the names of files. Those of the earlier program must stay."""

import json
import os

import pytest

from support.checkpoints import checkpoints_in, checkpoints_of, total
from support.massif import parse_massif
from support.profiles import memlab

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
    assert sorted(path.suffix for path in run.folder.glob(f"{stem}.{run.pid}.*")) == [".1", ".2", ".3"]


@pytest.mark.parametrize(("pattern", "live"), [("*", 300), (".000[13]", 100), (".000[46]", 200)])
def test_a_report_is_of_the_latest_program_among_its_files(run, pattern, live):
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


def test_a_later_program_runs_although_it_cannot_write_its_file(valgrind, scripted, tmp_path):
    (tmp_path / "only-here").mkdir()
    options = [FOLLOW, "--massif-out-file=only-here/massif", f"--memlab-out-file={tmp_path}/out"]
    run = valgrind.memlab(scripted, *options, args=["leave", "exec", "say 7"], folder=tmp_path)
    assert run.stdout == "7\n"
    assert "/only-here/massif': No such file" in run.stderr


def test_a_variable_that_a_later_program_lacks_gives_its_pid(valgrind, scripted):
    options = [FOLLOW, "--memlab-out-file=out.%q{JOB}"]
    run = valgrind.memlab("/usr/bin/env", *options, args=["-u", "JOB", scripted, "say 7"], env={"JOB": "a"})
    assert run.stdout == "7\n"
    assert [path.name for path in run.folder.glob("out.*")] == [f"out.{run.pid}"]
