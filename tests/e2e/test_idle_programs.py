# SPDX-License-Identifier: GPL-2.0-or-later
"""What memlab does while a program waits or is killed, and that the program does not notice."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from memlab.live import channel
from support.checkpoints import checkpoints_in, checkpoints_of, monitor, total
from support.lifetime import DAEMON, eventually, is_waiting, start_as_root
from support.paths import MEMLAB_COMMAND
from support.profiles import memlab, refusal
from support.running import load_profile

OUT = ["--memlab-out-file=out", "--massif-out-file=/dev/null"]
SOON = "--unfinished-after=50ms"


@pytest.fixture(scope="module")
def daemon(build):
    return build(DAEMON)


def profile_with(path, metric, amount):
    return path.exists() and total(profile := load_profile(path), metric) == amount and profile


def test_waits_are_not_cut_short(valgrind, daemon):
    steps = ["keep 100", "wait-in-every-way", "wait"]
    with valgrind.start("memlab", daemon, *OUT, "--checkpoint-every=20ms", args=steps) as process:
        facts = [process.stdout.readline() for _ in range(6)]
        assert is_waiting(process)
        number = max(checkpoints_in(process.folder, "out"), default=0) + 2
        eventually(lambda: profile_with(process.folder / f"out.{number:04}", "reachable", 100))
        assert process.finish("\n").status == 0
    assert all(fact.startswith("true: ") for fact in facts), facts


@pytest.mark.parametrize("namespaces", [[], ["--pid", "--fork", "--mount-proc"]], ids=["plain", "as pid 1"])
def test_the_program_finds_no_thread_child_signal_or_descriptor_of_memlabs(valgrind, daemon, namespaces):
    run = start_as_root(valgrind, daemon, steps=["look-for-strangers"], namespaces=namespaces).finish()
    assert [line.partition(":")[0] for line in run.stdout.splitlines()] == ["true"] * 5, run.stdout


def test_the_idle_thread_leaves_also_while_it_is_at_work(valgrind, daemon):
    options = ["-q", "--checkpoint-every=1ms", "--keep-checkpoints=2"]
    assert checkpoints_of(valgrind.memlab(daemon, *options, args=["keep 100", "count-threads 200"]))


def test_vgdb_and_the_idle_thread_take_turns(valgrind, daemon):
    options = ["--log-file=log", "--checkpoint-every=1ms", "--keep-checkpoints=2"]
    with valgrind.start("memlab", daemon, *options, args=["keep 100", "wait"]) as process:
        assert is_waiting(process)
        for _ in range(3):
            assert "still reachable: 100 " in monitor(process, "leak_check", "summary", "any")
        assert memlab("checkpoint", process.pid).stdout
        assert process.finish("\n").status == 0


@pytest.mark.parametrize("step", ["wait", "spin-until never"])
def test_sigkill_leaves_an_unfinished_profile_with_holders(valgrind, daemon, step):
    with valgrind.start("memlab", daemon, *OUT, SOON, args=["keep 100", "leak 70", step]) as process:
        path = process.folder / "out"
        eventually(lambda: profile_with(path, "definite", 70))
        process.kill()
        process.finish()
    profile = load_profile(path)
    assert profile["ending"] == {"kind": "unfinished"}
    assert any("'kept'" in node["label"] for node in profile["holders"]["nodes"])
    assert "--allow-unfinished" in refusal("check", path, "--max-peak", "1G")
    memlab("check", path, "--max-peak", "1G", "--allow-unfinished")


def test_the_unfinished_profile_is_refreshed_and_exit_replaces_it(valgrind, daemon):
    with valgrind.start(
        "memlab", daemon, *OUT, SOON, args=["keep 100", "wait", "keep 50", "wait"]
    ) as process:
        eventually(lambda: profile_with(process.folder / "out", "live", 100))
        print(file=process.stdin, flush=True)
        eventually(lambda: profile_with(process.folder / "out", "live", 150))
        process.finish("\n")
    assert os.listdir(process.folder) == ["out"]
    assert load_profile(process.folder / "out")["ending"] == {"kind": "exit", "status": 0}


def test_a_seccomp_filter_sees_no_call_of_memlabs_own(valgrind, daemon):
    steps = ["keep 100", "seccomp", "spin-until go", "wait"]
    with valgrind.start("memlab", daemon, *OUT, SOON, args=steps) as process:
        assert process.stdout.readline() == "spinning\n"
        (process.folder / "go").touch()
        assert is_waiting(process)
        eventually(lambda: profile_with(process.folder / "out", "live", 100))
        assert process.finish("\n").status == 0


@pytest.mark.parametrize(
    ("steps", "namespaces"),
    [
        (["chroot .", "nobody", "wait"], []),
        (["main-leaves", "wait"], []),
        (["spin-until never"], []),
        (["wait"], ["--net", "--mount"]),
    ],
    ids=["confined", "main thread gone", "busy", "other network"],
)
def test_checkpoint_and_top_reach(valgrind, daemon, steps, namespaces):
    with start_as_root(
        valgrind, daemon, *OUT, steps=["keep 12345", *steps], namespaces=namespaces
    ) as process:
        process.stdout.readline()
        if "main-leaves" in steps:
            eventually(lambda: "(zombie)" in Path(f"/proc/{process.pid}/status").read_text())
        assert memlab("checkpoint", process.pid).stdout == f"{process.folder}/out.0001\n"
        assert "'kept'" in valgrind.native(MEMLAB_COMMAND, "top", process.pid, "--count", "1").stdout
        assert process.poll() is None


def test_callers_that_stall_or_vanish_do_not_hold_the_program(valgrind, daemon):
    with valgrind.start("memlab", daemon, *OUT, args=["keep 100", "wait"]) as process:
        assert is_waiting(process)
        reader, writer = os.pipe()
        with channel.connect(process.pid) as _silent, channel.connect(process.pid) as odd:
            socket.send_fds(odd, [b"profile full"], [writer])
            with channel.connect(process.pid) as vanishing:
                vanishing.send(b"nonsense")
            assert memlab("checkpoint", process.pid).stderr.startswith("checkpoint 1: ")
            assert odd.recv(100) == b"no it does not know the request"
        os.close(reader)
        os.close(writer)
        assert process.finish("\n").status == 0


def test_the_timeout_holds_and_the_late_request_is_dropped(valgrind, daemon):
    # The profile's pipe has no reader, so the tool is stuck opening it and cannot answer.
    steps = ["keep 100", "wait", "monitor snapshot pipe", "wait"]
    with valgrind.start("memlab", daemon, *OUT, args=steps) as process:
        os.mkfifo(process.folder / "pipe")
        assert is_waiting(process)
        print(file=process.stdin, flush=True)
        eventually(lambda: "wait_for_partner" in Path(f"/proc/{process.pid}/wchan").read_text())
        assert "no answer in 200 ms" in refusal("checkpoint", process.pid, "--timeout", "200ms")
        (process.folder / "pipe").read_text()
        assert memlab("checkpoint", process.pid).stderr.startswith("checkpoint 1: ")
        process.send_signal(signal.SIGTERM)


def test_another_user_is_refused(valgrind, daemon):
    ask = "import socket, sys; s = socket.socket(1, 5); s.connect('\\0' + sys.argv[1]); print(s.recv(200))"
    with valgrind.start("memlab", daemon, *OUT, args=["keep 100", "checkpoint", "wait"]) as process:
        assert is_waiting(process)
        name = "memlab-" + load_profile(process.folder / "out.0001")["process"]["id"]
        mapping = [] if os.geteuid() == 0 else ["--map-root-user", "--map-auto"]
        command = ["unshare", *mapping, "--setuid=1234", "/usr/bin/python3", "-c", ask, name]
        assert "another user's" in subprocess.check_output(command, text=True, cwd="/")


def test_a_caller_never_takes_the_descriptor_that_the_program_is_opening(valgrind, daemon):
    with valgrind.start("memlab", daemon, *OUT, args=["reopen-input-until done"]) as process:
        process.stdout.readline()
        for _ in range(20):
            memlab("checkpoint", process.pid)
        (process.folder / "done").touch()
        assert process.finish().status == 0
