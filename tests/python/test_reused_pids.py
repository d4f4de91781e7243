# SPDX-License-Identifier: GPL-2.0-or-later
"""Pids wrap and repeat, so they neither order processes nor tell them apart."""

import os
import re
from types import SimpleNamespace

import pytest

from memlab.analysis.view import ViewOptions
from memlab.live import target
from memlab.live.sampling import Sampler
from memlab.readers import read_profile
from support.profiles import memlab, stack, write_profile

SECOND = 1_000_000


def write(path, pid, born, size=1, number=0, **fields):
    """Returns the id. Times are in microseconds."""
    process = {"id": f"{pid}-{born:x}", "pid": pid, "started_ms": born // 1000, **fields}
    ending = {"kind": "checkpoint", "number": number} if number else None
    write_profile(path, stack("f @/a.c:1", live=size, peak=size), process=process, ending=ending)
    return process["id"]


def test_processes_are_listed_by_birth_and_namesakes_are_told_apart(tmp_path):
    parent = write(tmp_path / "z", 32000, SECOND)
    for name, pid, born in (("c", 32767, 2), ("b", 300, 3), ("a", 32767, 4)):
        write(tmp_path / name, pid, born * SECOND, forked_from=parent, started_ms=1000)
    report = memlab("report", *sorted(tmp_path.iterdir())).stdout
    assert re.findall(r"^  app (\S+)", report, re.M) == ["32000", "32767#1", "300", "32767#2"]


def test_a_program_that_a_script_ends_with_names_the_report(tmp_path):
    write(tmp_path / "a", 20, SECOND, parent_pid=500, command=["dirname"])
    write(tmp_path / "b", 500, 2 * SECOND, parent_pid=9, command=["./server"])
    assert memlab("report", *tmp_path.iterdir()).stdout.startswith("./server\n")


@pytest.mark.parametrize("name, old_pid", [("memlab.out.1234", 1234), ("app.json", 77)])
def test_what_an_earlier_program_left_under_the_same_name_is_not_added(tmp_path, name, old_pid):
    for number in (2, 3):
        write(tmp_path / f"{name}.000{number}", old_pid, SECOND, size=500, number=number)
    write(tmp_path / f"{name}.0001", 1234, 2 * SECOND, size=5, number=1)
    write(tmp_path / name, 1234, 2 * SECOND, size=7)
    result = memlab("report", *sorted(tmp_path.iterdir()), "--json")
    assert result.json["totals"]["live"] == 7 and len(result.json["processes"][0]["earlier"]) == 1
    assert f"left out {tmp_path / name}.0002 and 1 more" in result.stderr


def test_names_that_only_look_like_a_series_add_up(tmp_path):
    for pid in (1234, 1235):
        write(tmp_path / f"memlab.out.{pid}", pid, pid * SECOND)
    assert memlab("report", *tmp_path.iterdir(), "--json").json["totals"]["live"] == 2


def test_a_watched_program_is_not_confused_with_the_next_owner_of_its_pid(monkeypatch):
    monkeypatch.setattr(target.channel, "is_listening", lambda pid: True)
    watched = target.Target(os.getpid(), 1000)
    assert watched.is_running
    monkeypatch.setattr(target.processes, "birth", lambda pid: ["later"])
    assert not watched.is_running
    with pytest.raises(target.GoneError):
        watched.checkpoint()


def test_top_starts_afresh_when_its_process_runs_another_program(tmp_path):
    path = tmp_path / "sample"
    program = SimpleNamespace(pid=5, profile=lambda **_: (read_profile(str(path)), 0))
    sampler = Sampler(program, ViewOptions(), with_holders=False)
    for born, size in ((1, 900), (1, 950), (2, 7)):
        write(path, 5, born * SECOND, size)
        sample = sampler.take()
    assert sample.growth.totals == [7]
