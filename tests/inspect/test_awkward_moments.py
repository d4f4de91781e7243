# SPDX-License-Identifier: GPL-2.0-or-later
"""A process that is stuck, calls exec, locks or lacks memory, or gets two memlabs at once."""

import contextlib
import fcntl
import os
import shutil
import signal
from pathlib import Path

import pytest

from support.inspecting import (
    INSPECTOR,
    Shop,
    inspect,
    run_inspector,
    run_memlab,
    start_memlab,
    status_of,
    wait_until,
)
from support.running import Process, environment, load_profile

NOT_NOW = 4


@pytest.fixture
def shop(build, tmp_path):
    with Shop(build("inspect/shop.cpp"), tmp_path) as running:
        yield running


@contextlib.contextmanager
def one_thread(build, folder, way):
    with Process([build("inspect/one_thread.c"), way, 600_000], folder, environment()) as waiter:
        assert waiter.stdout.readline() == "ready\n"
        wait_until(lambda: status_of(waiter.pid, "State") == "S")
        yield waiter


def test_a_stuck_thread_stops_neither_the_other_threads_nor_a_series(build, tmp_path):
    with (
        one_thread(build, tmp_path, "beside a vfork") as waiter,
        start_memlab(tmp_path, "inspect", waiter.pid, "--every", "50ms", "-o", "series") as command,
    ):
        assert "paused for" in command.stderr.readline()
        print(file=waiter.stdin, flush=True)
        assert any("one inspection is left out: thread" in line for line in command.stderr)
        wait_until(lambda: status_of(waiter.pid, "State") == "S")
        sleeps = status_of(waiter.pid, "voluntary_ctxt_switches")
        assert "left out" in command.stderr.readline()
        assert status_of(waiter.pid, "voluntary_ctxt_switches") == sleeps
        print(file=waiter.stdin, flush=True)
        assert any("paused for" in line for line in command.stderr)
        command.send_signal(signal.SIGINT)
        assert command.finish().status == 0


def test_the_inspector_does_not_wait_for_an_exec(tmp_path):
    """A lease on the interpreter holds the exec up while it has the lock that ptrace needs."""
    shell, script = shutil.copy("/bin/sh", tmp_path), tmp_path / "script"
    script.write_text(f"#!{shell}\necho done\n")
    script.chmod(0o755)
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    with (
        open(shell) as lease,
        Process(["sh", "-c", "read _; exec ./script"], tmp_path, environment()) as program,
    ):
        fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        print(file=program.stdin, flush=True)
        wait_until(lambda: fcntl.fcntl(lease, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        run = run_inspector("process", program.pid)
        lease.close()
        assert run.status == NOT_NOW and "in the middle of an exec" in run.stderr
        assert program.finish().stdout == "done\n"


def test_an_exec_during_an_attach_is_called_so(tmp_path):
    with (
        Process(["sh", "-c", "read _; exec sleep 600"], tmp_path, environment()) as program,
        start_memlab(tmp_path, "attach", program.pid) as command,
    ):
        command.stderr.readline()
        print(file=program.stdin, flush=True)
        assert "has called exec, so the profile shows its last moment" in command.finish().stderr


def test_memlabs_take_turns(shop, tmp_path):
    def waits(pid):
        with contextlib.suppress(OSError):
            return f"/proc/{shop.pid}/task" in [
                os.readlink(each) for each in Path(f"/proc/{pid}/fd").iterdir()
            ]

    turn = os.open(f"/proc/{shop.pid}/task", os.O_RDONLY)
    fcntl.flock(turn, fcntl.LOCK_EX)
    with contextlib.ExitStack() as stack:
        attaches = [stack.enter_context(start_memlab(tmp_path, "attach", shop.pid)) for _ in range(2)]
        words = [INSPECTOR, "process", shop.pid]
        inspector = stack.enter_context(Process(words, tmp_path, environment()))
        wait_until(lambda: waits(inspector.pid) and status_of(inspector.pid, "State") == "S")
        assert shop.tell("hooks") == 0
        os.close(turn)
        assert inspector.finish().status == 0
        first, second = sorted(each.stderr.readline() for each in attaches)
        assert first.startswith("Recording") and "being recorded already" in second


def test_an_attach_counts_the_resident_pages_of_files(shop, tmp_path):
    inspected = inspect("process", shop.pid)["rss"]["files"]
    run_memlab(tmp_path, "attach", shop.pid, "--for", "1ms", "-o", "profile", "--no-report")
    assert load_profile(tmp_path / "profile")["rss"]["files"] >= inspected > 1 << 20


def test_an_attach_does_not_fill_locked_memory(build, tmp_path):
    with one_thread(build, tmp_path, "locked") as waiter:
        run_memlab(tmp_path, "attach", waiter.pid, "--for", "1ms", "--no-report")
        assert int(status_of(waiter.pid, "VmLck")) < 6000


def test_a_cgroup_near_its_limit(build, tmp_path):
    """It has the files of both versions."""
    for name, text in {"max": "max", "high": 1 << 30, "current": 1 << 30}.items():
        (tmp_path / f"memory.{name}").write_text(f"{text}\n")
    (tmp_path / "memory").mkdir()
    for name in ("limit", "usage"):
        (tmp_path / "memory" / f"memory.{name}_in_bytes").write_text(f"{1 << 30}\n")
    script = f'mount --bind {tmp_path} /sys/fs/cgroup && exec "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "-"]
    with Shop(build("inspect/shop.cpp"), tmp_path, launcher) as shop:
        beside = ["nsenter", "--user", "--mount", "--preserve-credentials", "--target", shop.pid]
        assert "cgroup has only 0 B to spare" in run_inspector("process", shop.pid, launcher=beside).stderr
        assert "could not search its heap" in run_memlab(tmp_path, "attach", shop.pid, "--for", "1ms").stderr
