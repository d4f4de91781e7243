# SPDX-License-Identifier: GPL-2.0-or-later
"""Profiles of runs that had not finished, and of programs that called exec."""

import pytest

from support.profiles import memlab, refusal, stack, write_profile

START = 1_700_000_000_000


def write(path, kind, *, pid=7, start=0, ms=0, number=0, live=0, lost=0, searched=True, **process):
    process = {"id": f"{pid}-{start + 1:x}", "pid": pid, "started_ms": START + start, **process}
    return write_profile(
        path,
        stack("f @/a.c:1", live=live + lost, peak=live + lost, definite=lost),
        process=process,
        ending={"kind": kind, "number": number},
        heap={"leak_checked": searched},
        elapsed_ms=ms,
    )


def live(*paths):
    return memlab("report", *paths, "--json").json["totals"]["live"]


def test_the_title_says_that_a_run_had_not_finished_and_as_of_when(tmp_path):
    killed = write(tmp_path / "a", "unfinished", ms=12_300, searched=False)
    title = memlab("report", killed).stdout.splitlines()[2]
    assert (
        "had not finished (killed or still running): figures as of 12.3 s after the start (2023-11-1" in title
    )
    other = write(tmp_path / "b", "exit", pid=8)
    assert "1 of 2 processes had not finished" in memlab("report", killed, other).stdout
    assert "finished" not in memlab("report", other).stdout


@pytest.mark.parametrize(("ms", "latest"), [(2500, 3), (3500, 9)])
def test_an_unfinished_profile_takes_its_place_in_a_series(tmp_path, ms, latest):
    series = [write(tmp_path / f"p.000{n}", "checkpoint", number=n, ms=n * 1000, live=n) for n in (1, 2, 3)]
    killed = write(tmp_path / "p", "unfinished", ms=ms, live=9, searched=False)
    assert live(killed, *series) == latest
    assert ("p.0003 has them" in memlab("report", killed, *series).stdout) == (latest == 9)
    assert "had not finished" in refusal("check", killed, *series, "--max-peak", "1M")
    memlab("check", *series, "--max-peak", "1M")


def test_an_unfinished_profile_shows_growth_but_is_not_called_a_checkpoint(tmp_path):
    for n in (1, 2, 3, 4):
        write(tmp_path / f"p.000{n}", "checkpoint", number=n, ms=n * 1000, live=n << 20)
    write(tmp_path / "p", "unfinished", ms=5000, live=5 << 20)
    assert "from 1.0 MiB to 5.0 MiB over 4 checkpoints in 4.0 s" in memlab("report", tmp_path).stdout


def test_a_gate_refuses_an_unfinished_run_on_either_side(tmp_path):
    killed, whole = write(tmp_path / "a", "unfinished"), write(tmp_path / "b", "exit", pid=8)
    for new, base in ((killed, whole), (whole, killed)):
        call = ("check", new, "--base", base, "--max-growth", "5%")
        assert f"{killed}: the run had not finished" in refusal(*call)
        memlab(*call, "--allow-unfinished")
    memlab("check", killed, write(tmp_path / "final", "exit"), "--max-peak", "1M")


def test_every_program_of_a_process_counts(tmp_path):
    write(tmp_path / "p.0001", "checkpoint", number=1, live=500)
    first = write(tmp_path / "p.exec1", "exec", lost=10, command=["env"])
    write(tmp_path / "p.exec2", "exec", start=100, live=200)
    last = write(tmp_path / "p", "exit", start=200, live=3000, command=["./server"])
    report = memlab("report", *tmp_path.iterdir())
    assert report.stdout.startswith("./server\n") and not report.stderr
    assert live(*tmp_path.iterdir()) == 3210
    assert "replaced by another program (exec)" in memlab("report", first).stdout.splitlines()[1]
    memlab("check", last, "--max-leaked", "0")
    memlab("check", *tmp_path.iterdir(), "--max-leaked", "0", status=1)


def test_two_containers_with_one_pid_are_two_processes(tmp_path):
    assert live(write(tmp_path / "p", "exit", live=1), write(tmp_path / "p-2", "exit", start=5, live=2)) == 3


@pytest.mark.parametrize("old_pid", [3, 7])
def test_the_execs_of_an_earlier_run_are_left_out(tmp_path, old_pid):
    write(tmp_path / "p.exec2", "exec", pid=old_pid, live=500)
    write(tmp_path / "p.exec1", "exec", start=100, live=1)
    write(tmp_path / "p", "exit", start=200, live=2)
    assert live(*tmp_path.iterdir()) == 3


def test_the_children_of_an_earlier_run_are_left_out(tmp_path):
    write(tmp_path / "p.4", "exit", pid=4, forked_from="3-1", parent_pid=3, live=500)
    write(tmp_path / "p.8", "exit", pid=8, start=100, forked_from="7-65", parent_pid=7, live=1)
    write(tmp_path / "p.9", "exit", pid=9, start=200, forked_from="7-c9", parent_pid=7, live=2)
    write(tmp_path / "p", "exit", start=200, live=4)
    assert live(*tmp_path.iterdir()) == 7
