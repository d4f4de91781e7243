# SPDX-License-Identifier: GPL-2.0-or-later
"""Under a fixed name, a gate counts every file of this run, and never passes on an earlier run's."""

import os

import pytest

from support.profiles import memlab, refusal, stack, write_profile

GATE = ("--max-leaked", "0")


def write(path, pid, started, leaked=0, ending=None, **fields):
    process = {"id": f"{pid}-{started * 1000:x}", "pid": pid, "started_ms": started, **fields}
    return write_profile(path, stack("f @/a.c:1", definite=leaked), process=process, ending=ending)


def checkpoint(number):
    return {"kind": "checkpoint", "number": number}


def leaked(folder):
    return memlab("report", folder, "--json").json["totals"]["leaked"]


def test_a_worker_counts_although_the_script_that_started_it_called_exec_later(tmp_path):
    write(tmp_path / "out.1001", 1001, 20, parent_pid=1000)
    write(tmp_path / "out.1002", 1002, 20, leaked=5, parent_pid=1001, forked_from="1001-4e20")
    write(tmp_path / "out", 1000, 30)
    assert leaked(tmp_path) == 5


@pytest.mark.parametrize("name", ["out.1234", "out.1234-2"])
def test_an_earlier_runs_child_is_left_out(tmp_path, name):
    write(tmp_path / name, 1234, 10, leaked=5, parent_pid=1233, forked_from="1233-2710")
    write(tmp_path / "out.0001", 2000, 30, ending=checkpoint(1))
    write(tmp_path / "out.2001", 2001, 30, leaked=7, parent_pid=2000, forked_from="2000-7530")
    write(tmp_path / "out", 2000, 30)
    assert leaked(tmp_path) == 7


@pytest.mark.parametrize(
    "name, ending", [("out.0001", checkpoint(1)), ("out.exec1", {"kind": "exec"}), ("out.1234", None)]
)
def test_what_remains_when_a_run_writes_nothing_does_not_pass(tmp_path, name, ending):
    write(tmp_path / name, 1234, 10, ending=ending)
    memlab("check", tmp_path, *GATE)
    write(tmp_path / ".memlab-earlier-out", 1233, 10)
    assert f"has not written {tmp_path / 'out'}" in refusal("check", tmp_path, *GATE)
    memlab("check", tmp_path, *GATE, "--allow-unfinished")


def test_an_earlier_runs_checkpoints_do_not_pass_but_those_before_an_exec_do(tmp_path):
    old = write(tmp_path / "out.0001", 7, 10, ending=checkpoint(1))
    write(tmp_path / "out", 7, 20)
    assert "from an earlier run than" in refusal("check", old, *GATE)
    memlab("report", old)
    write(tmp_path / "out.exec1", 7, 10, ending={"kind": "exec"})
    memlab("check", old, *GATE)


def test_a_folders_unreadable_file_is_not_passed_over(tmp_path, monkeypatch):
    write(tmp_path / "mine", 7, 10)
    (tmp_path / "theirs").touch()
    memlab("check", tmp_path, *GATE)
    monkeypatch.setattr(
        os, "access", lambda path, mode: not path.endswith("theirs")
    )  # root can read anything
    assert "theirs" in refusal("check", tmp_path, *GATE)
