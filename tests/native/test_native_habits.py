# SPDX-License-Identifier: GPL-2.0-or-later
"""Habits of servers that the native recorder must neither disturb nor misjudge."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

from memlab.errors import MemlabError
from memlab.live.target import Target
from memlab.running import recorders
from support.checkpoints import total
from support.lifetime import eventually, is_waiting
from support.native import LIBRARY, LIFE, children_of, has_ended, memlab, start_in_namespaces
from support.running import load_profile

NAMES = ["--memlab-out-file=out", "--massif-out-file=/dev/null"]


@pytest.fixture(scope="module")
def habits(build):
    return build("native/habits.c")


def lost_in(run, name):
    profile = load_profile(run.folder / name)
    return total(profile, "definite"), total(profile, "possible")


def test_mlockall_counts_only_the_programs_memory(native, habits):
    run = native.memlab(habits, *NAMES, args=["lock"])
    assert run.stdout.count("true") == 4, run.stdout
    assert lost_in(run, "out.0001") == lost_in(run, "out") == (70, 0)


def test_a_filter_after_mlockall_may_forbid_munlock(native, build):
    run = native.memlab(build(LIFE), *NAMES, args=["lock-future", "forbid-extras", "grow 100", "checkpoint"])
    assert total(load_profile(run.folder / "out"), "live") == 4800


def test_a_log_that_cannot_be_written_does_not_end_the_program(native, build, tmp_path):
    def break_pipe():
        reading, writing = os.pipe()
        os.close(reading)
        os.dup2(writing, 2)

    def limit_file():
        os.dup2(os.open(tmp_path / "log", os.O_WRONLY | os.O_CREAT), 2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    for obstacle in (break_pipe, limit_file):
        assert native.memlab(build(LIFE), args=["say done"], preexec_fn=obstacle).stdout == "done\n"


def test_a_thread_may_use_all_of_a_small_stack(native, habits):
    assert native.memlab(habits, args=["small-stack"]).stdout.startswith("true")


def test_a_checkpoint_does_not_disturb_a_wait_for_signals(native, habits):
    with native.start(habits, *NAMES, args=["signals"]) as process:
        for _ in range(5):
            while (line := process.stdout.readline()) != "waiting\n":
                assert line.startswith("true")
            eventually(lambda: ") S" in Path(f"/proc/{process.pid}/stat").read_text())
            Target(process.pid, 60_000).checkpoint()
            eventually(lambda: ") S" in Path(f"/proc/{process.pid}/stat").read_text())
            os.kill(process.pid, signal.SIGUSR1)
        assert process.stdout.readline().startswith("true") and process.wait() == 0


def test_no_block_is_called_lost_while_shared_memory_changes(native, habits):
    run = native.memlab(habits, *NAMES, args=["share"])
    assert run.stdout.startswith("true")
    assert lost_in(run, "out.0001") == (0, 70) and lost_in(run, "out") == (70, 0)
    assert "too big to copy" in memlab("report", "out.0001", folder=run.folder)


def test_hidden_epoll_data_makes_no_block_lost(native, habits):
    script = 'exec setpriv --bounding-set=-all --inh-caps=-all env "$@"'
    run = start_in_namespaces(native, habits, *NAMES, script=script, steps=["hide"]).finish()
    assert lost_in(run, "out.0001") == (70, 0) and lost_in(run, "out") == (0, 403)
    assert "not dumpable" in run.stderr


def test_epoll_data_is_found_after_the_main_thread_has_left(native, habits):
    assert lost_in(native.memlab(habits, *NAMES, args=["outlive"]), "out")[0] == 0


def test_a_sampled_familys_leak_counts_once(native, build):
    steps = ["leak 5000", "fork 1", "say one", "fork 1", "say two"]
    run = native.memlab(build(LIFE), "--sample=1G", "--massif-out-file=/dev/null", args=steps)
    report = json.loads(memlab("report", "--json", ".", folder=run.folder))
    assert len(report["processes"]) == 3 and 5000 <= report["totals"]["definite"] < 5100


def test_the_companion_ends_with_a_program_that_dies_with_our_locks(native, habits):
    with native.start(habits, *NAMES, "--event-log=events", args=["die-in-fork"]) as process:
        assert is_waiting(process)
        [companion] = children_of(process.pid)
        process.stdin.close()
        assert process.wait() == -signal.SIGSYS
        eventually(lambda: has_ended(companion))


def test_a_second_exit_waits_for_the_report(native, habits):
    run = native.memlab(habits, *NAMES, "--error-exitcode=9", args=["exit-twice"], status=9)
    assert lost_in(run, "out")[0] == 70


@pytest.mark.parametrize("flags", [[], ["--pid", "--fork", "--mount-proc"]], ids=["orphan", "pid 1"])
def test_a_wait_for_all_kinds_of_children_finds_none(native, habits, flags):
    with start_in_namespaces(native, habits, *NAMES, flags=flags, steps=["wait-for-all"]) as process:
        assert process.stdout.readline().startswith("true") and is_waiting(process)
        if not flags:
            assert Target(process.pid, 60_000).checkpoint().number == 2
        run = process.finish("\n")
    assert run.status == 0 and lost_in(run, "out.0001") == lost_in(run, "out") == (70, 0)


def test_what_pidof_gives_can_be_signalled_and_asked(native, build):
    with native.start(build(LIFE), *NAMES, args=["wait"]) as process:
        assert is_waiting(process)
        [companion] = children_of(process.pid)
        for number in (signal.SIGHUP, signal.SIGUSR1, signal.SIGTERM):
            os.kill(companion, number)
        assert "checkpoint 1" in memlab("checkpoint", companion, folder=process.folder)
        assert process.finish("\n").status == 0


def test_a_library_that_the_loader_cannot_name_is_refused(tmp_path, monkeypatch):
    (folder := tmp_path / "my tools").mkdir()
    shutil.copy(LIBRARY, folder)
    monkeypatch.setattr(recorders.installation.current, "valgrind_lib", str(folder))
    with pytest.raises(MemlabError, match="has a space"):
        recorders.NativeRecorder().find()
