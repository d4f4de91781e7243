# SPDX-License-Identifier: GPL-2.0-or-later
"""Snapshots of a natively recorded program that goes on: what starts them, and what they must not miss."""

import contextlib
import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from memlab.live import channel
from support.checkpoints import checkpoints_in, total
from support.lifetime import eventually, is_waiting
from support.native import LIFE, children_of, memlab, start_in_namespaces
from support.running import load_profile

NAMES = ["--memlab-out-file=out", "--massif-out-file=massif"]


@pytest.fixture(scope="module")
def life(build):
    return build(LIFE)


def ask(pid, request):
    with channel.connect(pid) as connection, open(os.memfd_create("profile"), "rb") as file:
        connection.settimeout(60)
        socket.send_fds(connection, [request.encode()], [file.fileno()])
        answer = connection.recv(4096).decode()
        file.seek(0)
        return answer, file.read()


def switches(pid):
    return re.findall(r"ctxt_switches.*", Path(f"/proc/{pid}/status").read_text())


def test_callers_are_served_and_a_quick_profile_wakes_nobody(native, life):
    with native.start(life, *NAMES, args=["leak 70", "grow 10", "wait"]) as process:
        assert is_waiting(process)
        eventually(lambda: ") S" in Path(f"/proc/{process.pid}/stat").read_text())
        before = switches(process.pid)
        for _ in range(2):
            answer, quick = ask(process.pid, "profile quick")
            assert answer.startswith("ok 0 550 11 0 ") and total(json.loads(quick), "live") == 550
        assert switches(process.pid) == before
        assert total(json.loads(ask(process.pid, "profile full")[1]), "definite") == 70
        assert switches(process.pid) != before
        assert ask(process.pid, "checkpoint warm")[0].startswith("ok 1 550 11 ")
        assert ask(process.pid, "nonsense")[0] == "no it does not know the request"
        assert process.finish("\n").status == 0
    assert checkpoints_in(process.folder, "out")[1]["ending"]["label"] == "warm"


def test_timers_run_while_the_program_waits(native, life):
    options = ["--checkpoint-every=20ms", "--keep-checkpoints=2", "--unfinished-after=50ms"]
    with native.start(life, *NAMES, *options, args=["leak 70", "wait"]) as process:
        eventually(lambda: (process.folder / "out").exists())
        unfinished = load_profile(process.folder / "out")
        eventually(lambda: any(path.name >= "out.0003" for path in process.folder.glob("out.0*")))
        assert process.finish("\n").status == 0
    assert unfinished["ending"]["kind"] == "unfinished" and total(unfinished, "definite") == 70
    first, last = checkpoints_in(process.folder, "out").values()
    assert first["ending"]["number"] == 1 and last["ending"]["trigger"] == "time"


def test_growth_starts_a_checkpoint(native, life):
    run = native.memlab(life, *NAMES, "--checkpoint-growth=1M", args=["grow 30000"])
    [profile] = checkpoints_in(run.folder, "out").values()
    assert profile["ending"]["trigger"] == "growth" and total(profile, "definite") == 0
    assert 1 << 20 <= total(profile, "live") <= 30000 * 48


def test_memory_that_a_fork_leaves_out_is_searched_and_stays_marked(native, life):
    run = native.memlab(life, *NAMES, args=["unforked", "epoll", "checkpoint", "marks"])
    assert run.stdout.startswith("true")
    for name in ("out.0001", "out"):
        assert total(load_profile(run.folder / name), "reachable") == 3333


def snapshots_of(pid):
    with contextlib.suppress(OSError):
        below = [each for companion in children_of(pid) for each in children_of(companion)]
        return [each for each in below if Path(f"/proc/{each}/oom_score_adj").read_text() == "1000\n"]
    return []


def test_a_snapshot_is_killed_first_and_leaves_a_profile_without_verdicts(native, life):
    def kill_a_snapshot():
        for pid in snapshots_of(process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return "the snapshot was killed" in (process.folder / "log").read_text()

    options = [*NAMES, "--checkpoint-every=10ms", "--log-file=log"]
    with start_in_namespaces(native, life, *options, steps=["nobody", "grow 50000", "wait"]) as process:
        assert is_waiting(process)
        eventually(kill_a_snapshot)
        assert process.finish("\n").status == 0
    heaps = [each["heaps"][0] for each in checkpoints_in(process.folder, "out").values()]
    assert not all(heap["leak_checked"] for heap in heaps) and not list(process.folder.glob(".memlab*"))


def test_near_its_limit_a_process_gets_no_snapshot(native, life):
    """The files of both versions of cgroups are made up, in a namespace of the test's own."""
    script = """mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory
        echo 100000000 | tee /sys/fs/cgroup/memory.max > /sys/fs/cgroup/memory/memory.limit_in_bytes
        echo 97000000 | tee /sys/fs/cgroup/memory.current > /sys/fs/cgroup/memory/memory.usage_in_bytes"""
    relief = (
        "system echo 1000 | tee /sys/fs/cgroup/memory.current > /sys/fs/cgroup/memory/memory.usage_in_bytes"
    )
    steps = ["leak 70", "checkpoint", relief]
    run = start_in_namespaces(native, life, *NAMES, flags=["--mount"], script=script, steps=steps).finish()
    assert run.stderr.count("close to the limit of its memory") == 1
    tight = checkpoints_in(run.folder, "out")[1]
    assert total(tight, "live") == 70 and "holders" not in tight
    assert total(load_profile(run.folder / "out"), "definite") == 70
    assert "is unknown" in memlab("check", "--max-leaked=0", "out.0001", folder=run.folder, status=2)


@pytest.mark.parametrize("flags", [["-no-pie", "-fno-pie", "-D__VALGRIND_H"], ["-x", "none", "-O2"]], ids=str)
def test_the_header_needs_no_valgrind(native, build, flags):
    run = native.memlab(build("checkpoints/every_macro.c", *flags), *NAMES)
    assert run.stdout == "lost=1 checkpoint=1 live=1 running=1 labels=2\n"
    assert "Leak scope 'label' lost 77 bytes" in run.stderr


def test_hundreds_of_threads_with_forks_libraries_and_cancellations(native, life):
    run = native.memlab(life, *NAMES, args=["leak 70", "stress 400 3"])
    assert "Warning" not in run.stderr
    profiles = [*checkpoints_in(run.folder, "out").values(), load_profile(run.folder / "out")]
    assert [total(each, "definite") + total(each, "indirect") for each in profiles] == [70] * 4
