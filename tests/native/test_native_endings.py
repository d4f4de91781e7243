# SPDX-License-Identifier: GPL-2.0-or-later
"""However a natively recorded program ends, it ends as it would have, and leaves its results."""

import contextlib
import json
import os
import resource
import signal
import subprocess

import pytest

from memlab.live.target import Target
from support.checkpoints import checkpoints_in, total
from support.kills import kill_once
from support.lifetime import eventually, is_waiting
from support.native import LIFE, children_of, has_ended, memlab
from support.running import load_profile

NAMES = ["--memlab-out-file=out", "--massif-out-file=massif"]


@pytest.fixture(scope="module")
def life(build):
    return build(LIFE)


def test_the_report_comes_after_the_destructors_and_sets_the_status(native, life):
    steps = ["free-at-last 500", "leak 70", "grow 3", "close 2"]
    run = native.memlab(life, "--error-exitcode=9", "--xtree-memory=allocs", args=steps, status=9)
    assert run.log.record(70).kind == "definite" and run.log.error_count == 1
    assert [total(run.profile, name) for name in ("live", "definite", "reachable")] == [214, 70, 144]
    assert run.profile["ending"] == {"kind": "exit", "status": 0} and run.profile["recorder"] == "native"
    assert run.massif.snapshots[-1].heap == 214
    assert set(os.listdir(run.folder)) == {
        f"{stem}.{run.pid}" for stem in ("memlab.out", "massif.out", "xtmemory.kcg")
    }


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        (["_exit 3"], 3),
        (["quick_exit 4"], 4),
        (["fault"], -signal.SIGSEGV),
        (["abort"], -signal.SIGABRT),
        ([f"handle {signal.SIGINT:d}", f"raise {signal.SIGINT:d}"], -signal.SIGINT),
    ],
    ids=str,
)
def test_an_abrupt_end_has_verdicts(native, life, steps, status):
    run = native.memlab(life, args=["leak 70", "busy-thread", *steps], status=status)
    expected = {"kind": "exit", "status": status} if status > 0 else {"kind": "signal", "signal": -status}
    assert run.profile["ending"] == expected and total(run.profile, "definite") == 70
    assert run.stdout == "handled\n" * (len(steps) - 1)


def test_a_signal_to_the_group_that_finds_the_program_in_the_allocator(native, life):
    for _ in range(3):
        with native.start(life, args=["leak 70", "say ready", "churn"]) as process:
            assert process.stdout.readline() == "ready\n"
            [companion] = children_of(process.pid)
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()
            assert not os.path.exists(f"/proc/{companion}")
            run = process.finish()
        assert run.status == -signal.SIGTERM and total(run.profile, "definite") == 70


def test_a_core_dump_shows_the_fault(native, life):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    run = native.memlab(life, args=["fault"], status=-signal.SIGSEGV, preexec_fn=allow_cores)
    assert run.profile["ending"]["kind"] == "signal"
    for core in run.folder.glob("core*"):
        command = ["gdb", "-batch", "-ex", "bt", "-ex", "p $_siginfo._sifields._sigfault.si_addr", life, core]
        seen = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert "#0  end (" in seen and "signal handler" not in seen and "(void *) 0x8" in seen


def test_the_heap_limit_ends_the_program(native, life):
    run = native.memlab(life, *NAMES, "--heap-limit=1M", args=["leak 70", "grow 100000", "say on"], status=87)
    profile = load_profile(run.folder / "out")
    assert run.stdout == "" and profile["ending"]["kind"] == "heap-limit"
    assert 1 << 20 < total(profile, "live") <= (1 << 20) + 48
    assert total(checkpoints_in(run.folder, "out")[1], "definite") == 70


@pytest.mark.parametrize(
    ("step", "status"), [("overflow", -signal.SIGSEGV), ("strict 5", 5), ("forbid-sendmsg", 0)]
)
def test_an_end_that_leaves_no_time_keeps_the_live_bytes(native, life, step, status):
    run = native.memlab(life, *NAMES, args=["grow 1000", step], status=status)
    assert os.listdir(run.folder) == ["out.live"]
    assert "46.9 KiB" in memlab("report", "out", folder=run.folder)
    assert "had not finished" in memlab("check", "--max-peak=1G", "out", folder=run.folder, status=2)


def test_sigkill_leaves_the_last_instant_beside_the_last_holders(native, life):
    with native.start(life, *NAMES, args=["grow 1000", "checkpoint", "grow 1000", "wait"]) as process:
        assert is_waiting(process)
        [companion] = children_of(process.pid)
        for pid in (companion, process.pid):
            os.kill(pid, signal.SIGKILL)
    report = memlab("report", "out", folder=process.folder)
    assert "had not finished" in report and "93.8 KiB" in report and "grow" in report
    assert "cache" in report.partition("Holders as of")[2]
    assert json.loads(memlab("report", "--json", ".", folder=process.folder))
    os.truncate(process.folder / "out.live", 100)
    assert "out.live: " in memlab("report", "out", folder=process.folder, status=2)


@pytest.mark.parametrize("seed", range(3))
def test_a_kill_at_any_instant(life, tmp_path, seed):
    kill_once(life, tmp_path, seed)


def test_the_companion_ends_with_a_killed_program_and_is_not_needed(native, life):
    with native.start(life, args=["wait"]) as process:
        assert is_waiting(process)
        [companion] = children_of(process.pid)
        process.kill()
        eventually(lambda: has_ended(companion))
    with native.start(life, args=["leak 70", "wait"]) as process:
        assert is_waiting(process)
        os.kill(children_of(process.pid)[0], signal.SIGKILL)
        run = process.finish("\n")
    assert run.status == 0 and total(run.profile, "definite") == run.log.leaks["definite"].bytes == 70


def test_a_signal_stack_with_no_room_is_not_used(native, life):
    with native.start(life, *NAMES, args=["tiny-signal-stack", "leak 70", "wait"]) as process:
        assert is_waiting(process)
        assert Target(process.pid, 60_000).checkpoint().number == 1
        process.terminate()
        process.wait()
        run = process.finish()
    assert run.status == -signal.SIGTERM and total(load_profile(run.folder / "out"), "definite") == 70


def test_the_program_reports_by_itself_if_the_companion_is_killed_in_the_last_report(native, life, tmp_path):
    # The report cannot end before somebody reads this pipe.
    os.mkfifo(tmp_path / "massif")
    reader = os.open(tmp_path / "massif", os.O_RDWR | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while os.write(reader, bytes(4096)):
            pass
    with native.start(life, *NAMES, args=["leak 70", "wait"], folder=tmp_path) as process:
        assert is_waiting(process)
        [companion] = children_of(process.pid)
        print(file=process.stdin, flush=True)
        eventually(lambda: children_of(companion))
        os.kill(companion, signal.SIGKILL)
        os.read(reader, 1 << 20)
        run = process.finish()
    os.close(reader)
    assert run.status == 0 and total(load_profile(tmp_path / "out"), "definite") == 70


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--no-such", "no such option"),
        ("--call-graph=yes", "needs Valgrind"),
        ("--checkpoint-every=soon", "a time"),
        ("--memlab-out-file=/no/such/folder", "Cannot write"),
        ("--memlab-out-file=%x", "After %"),
        ("--suppressions=missing", "missing"),
    ],
)
def test_a_bad_option_is_refused_before_main(native, life, option, cause):
    run = native.memlab(life, option, args=["say started"], status=1)
    assert cause in run.stderr and run.stdout == "" and os.listdir(run.folder) == []
