# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab attach` on programs that were started with no preparation."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harassment import harass

from support.inspecting import (
    CART,
    INSPECTOR,
    LOST,
    SESSION,
    Shop,
    inspect,
    live_by_line,
    retained_by,
    run_inspector,
    run_memlab,
    start_memlab,
    status_of,
    total,
    wait_until,
)
from support.paths import ROOT, line_of
from support.running import Process, environment, load_profile

SHOP, ONE_THREAD = "inspect/shop.cpp", "inspect/one_thread.c"
THE_CART = "open_sessions", line_of(SHOP, "// the cart")


@pytest.fixture(scope="module")
def program(build):
    return build(SHOP)


@pytest.fixture
def shop(program, tmp_path):
    with Shop(program, tmp_path) as running:
        running.tell("open 100")
        running.tell("lose 7")
        yield running


def attach(folder, pid, *options):
    command = start_memlab(folder, "attach", pid, "-o", "profile", *options)
    assert (line := command.stderr.readline()).startswith("Recording"), line
    return command


def interrupt(command):
    command.send_signal(signal.SIGINT)
    run = command.finish()
    assert run.status == 0 and not run.stderr
    return load_profile(run.folder / "profile"), run.stdout


def leftovers(pid):
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout
    return sorted(os.listdir(f"/proc/{pid}/fd")), children, status_of(pid, "SigBlk")


def test_it_records_a_window_and_puts_everything_back(shop, build, tmp_path):
    before = leftovers(shop.pid)
    with attach(tmp_path, shop.pid) as command:
        assert shop.tell("hooks") == 2
        for line in (
            "close 40",
            "open 30",
            "lose 2",
            "copy",
            f"load {build(ONE_THREAD, '-shared', '-fPIC')}",
        ):
            shop.tell(line)
        assert "already" in run_memlab(tmp_path, "attach", shop.pid, status=2).stderr
        assert "open_sessions" in run_memlab(tmp_path, "top", shop.pid, "--count", 1).stdout
        profile, report = interrupt(command)
    lines = live_by_line(profile)
    assert profile["recorder"] == "attach" and lines[THE_CART] == 30 and "open_sessions" in report
    assert lines["obey", line_of(SHOP, "// the copy")] == 1
    assert lines["allocate_early", line_of(ONE_THREAD, "// in the constructor")] == 1
    assert retained_by(profile, "shop") == 90 * (CART + SESSION) and total(profile, "definite") == 9 * LOST
    assert shop.tell("hooks") == 0 and leftovers(shop.pid) == before

    with attach(tmp_path, shop.pid, "--sample=4K") as command:
        shop.tell("open 2000")
        profile, _ = interrupt(command)
    assert profile["heaps"][0]["sample_bytes"] == 4096 and 1400 < live_by_line(profile)[THE_CART] < 2600


def test_the_recording_ends_when_memlab_is_killed(shop, tmp_path):
    with attach(tmp_path, shop.pid) as command:
        child = shop.tell("fork")
        command.kill()
    wait_until(lambda: shop.tell("hooks") == 0)
    assert status_of(child, "State") in "RS"
    assert "live" in run_memlab(tmp_path, "attach", shop.pid, "--for", "10ms").stdout


def test_a_program_that_exits_meanwhile_leaves_its_profile(shop, tmp_path):
    with attach(tmp_path, shop.pid) as command:
        assert shop.finish("open 30\n").status == 0
        assert "has ended" in command.finish().stderr
    assert live_by_line(load_profile(tmp_path / "profile"))[THE_CART] == 30


def test_a_program_that_is_killed_meanwhile_leaves_its_profile(shop, tmp_path):
    with attach(tmp_path, shop.pid) as command:
        shop.tell("open 30")
        os.kill(shop.pid, signal.SIGKILL)
        assert "has ended" in command.finish().stderr
    assert live_by_line(load_profile(tmp_path / "profile"))[THE_CART] == 30


def test_a_container_that_cannot_see_our_library(program, tmp_path):
    script = f'mount -t tmpfs none {ROOT} && exec "$0"'
    namespaces = ["--map-root-user", "--mount", "--pid", "--net", "--fork", "--mount-proc"]
    with Shop(program, tmp_path, ["unshare", *namespaces, "sh", "-c", script]) as outer:
        pid = int(subprocess.check_output(["pgrep", "-P", str(outer.pid)]))
        with attach(tmp_path, pid) as command:
            outer.tell("open 30")
            profile, _ = interrupt(command)
        assert (
            live_by_line(profile)[THE_CART] == 30
            and "memfd:libmemlab" in Path(f"/proc/{pid}/maps").read_text()
        )
        assert outer.tell("hooks") == 0


def test_redis_with_its_jemalloc(tmp_path):
    def ask(*words):
        subprocess.run(["redis-cli", "-s", "socket", *words], cwd=tmp_path, check=True)

    words = ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""]
    with Process(words, tmp_path, environment()) as server:
        wait_until((tmp_path / "socket").exists)
        ask("ping")
        with attach(tmp_path, server.pid) as command:
            ask("eval", "for i = 1, 1000 do redis.call('set', i, string.rep('x', 1000)) end", "0")
            profile, _ = interrupt(command)
        ask("flushall")
    assert live_by_line(profile)["dictAddRaw", None] >= 1000 and total(profile, "definite") == 0


def assert_goes_on(waiter, call):
    wait_until(lambda: call == "spin" or status_of(waiter.pid, "State") == "S")
    waiter.send_signal(signal.SIGUSR1)
    assert waiter.finish().stdout == ("done, told\n" if call == "spin" else "Interrupted system call, told\n")


@pytest.mark.parametrize("call", ["epoll_wait", "sigtimedwait", "nanosleep", "ppoll", "spin"])
def test_the_borrowed_thread_goes_on_as_it_was(build, tmp_path, call):
    ours, theirs = socket.socketpair()
    with ours, theirs, Process([build(ONE_THREAD), call, 600_000], tmp_path, environment()) as waiter:
        waiter.stdout.readline()
        wait_until(lambda: call == "spin" or status_of(waiter.pid, "State") == "S")
        assert (
            Process([INSPECTOR, "attach", waiter.pid], "/", environment(), stdout=theirs).finish().status == 0
        )
        assert_goes_on(waiter, call)


@pytest.mark.parametrize("call", ["nanosleep", "spin"])
def test_the_borrowed_thread_finds_its_way_back_if_the_inspector_dies(build, tmp_path, call):
    """That request to ptrace comes in the middle of dlopen."""
    killer = ["strace", "-o", "/dev/null", "-e", "inject=ptrace:signal=KILL:when=50"]
    with Process([build(ONE_THREAD), call, 600_000], tmp_path, environment()) as waiter:
        waiter.stdout.readline()
        wait_until(lambda: call == "spin" or status_of(waiter.pid, "State") == "S")
        assert run_inspector("attach", waiter.pid, launcher=killer).status == -signal.SIGKILL
        wait_until(lambda: int(status_of(waiter.pid, "SigBlk"), 16) == 0)
        assert "libmemlab.so" in Path(f"/proc/{waiter.pid}/maps").read_text()
        assert_goes_on(waiter, call)


def test_a_thread_that_is_nearly_always_inside_malloc(build, tmp_path):
    """The inspector fails at its very end here, for want of a socket to answer on."""
    with Process([build(ONE_THREAD), "allocate", 0], tmp_path, environment()) as busy:
        busy.stdout.readline()
        for _ in range(3):
            assert "cannot pass on" in run_inspector("attach", busy.pid).stderr
            wait_until(lambda: f"@memlab-{busy.pid}-" not in Path("/proc/net/unix").read_text())
        busy.send_signal(signal.SIGUSR1)
        assert busy.finish().stdout == "done, told\n"


def test_no_thread_is_made_to_wait_for_the_loader(build, tmp_path):
    with Process([build(ONE_THREAD), "beside a lock", 600_000], tmp_path, environment()) as waiter:
        assert "locked\n" in waiter.stdout
        with Process([INSPECTOR, "attach", waiter.pid], "/", environment()):
            wait_until(lambda: int(status_of(waiter.pid, "voluntary_ctxt_switches")) > 100)
            assert "libmemlab" not in Path(f"/proc/{waiter.pid}/maps").read_text()
            waiter.send_signal(signal.SIGUSR1)
            assert waiter.stdout.readline() == "Interrupted system call, told\n"


def test_refusals_leave_the_process_alone(shop, build, tmp_path):
    shop.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_of(shop.pid, "State") == "T")
    assert f"kill -CONT {shop.pid}" in run_inspector("attach", shop.pid).stderr
    assert "bad option --depth=x" in run_memlab(tmp_path, "attach", shop.pid, "--depth=x", status=2).stderr
    for flags, words, cause in [([], ["mprotect"], "seccomp filter"), (["-static"], [], "linked statically")]:
        with Process([build(ONE_THREAD, *flags), "poll", 600_000, *words], tmp_path, environment()) as waiter:
            waiter.stdout.readline()
            assert cause in run_inspector("attach", waiter.pid).stderr
            assert waiter.poll() is None and "libmemlab" not in Path(f"/proc/{waiter.pid}/maps").read_text()


def test_a_filter_like_systemds_is_no_obstacle_for_root(build, tmp_path):
    with Process([build(ONE_THREAD), "poll", 600_000, "mincore"], tmp_path, environment()) as waiter:
        waiter.stdout.readline()
        run = start_memlab(tmp_path, "attach", waiter.pid, "--for", "1ms").finish()
        assert waiter.poll() is None
    if os.geteuid() == 0 and status_of("self", "Seccomp") == "0":
        assert "global 'early'" in run.stdout
    else:
        assert "only root outside any container" in run.stderr


def test_a_process_under_the_recorder_is_refused_and_can_be_inspected(program, native):
    with native.start(program) as recorded:
        assert Shop.tell(recorded, "open 100") == 0
        assert "under the native recorder already" in run_inspector("attach", recorded.pid).stderr
        assert retained_by(inspect("process", recorded.pid), "shop") == 100 * (CART + SESSION)
        assert recorded.finish("open 1\n").status == 0


def test_a_busy_server_outlasts_inspections_and_attaches_that_are_killed(program, tmp_path):
    assert harass(program, tmp_path, count=6, seed=1) >= 3


def test_an_attach_and_an_inspection_are_compared_only_by_holders(shop, tmp_path):
    run_memlab(tmp_path, "inspect", shop.pid, "-o", "old", "--no-report")
    shop.tell("open 100")
    run_memlab(tmp_path, "attach", shop.pid, "--for", "1ms", "-o", "new", "--no-report")
    assert "--metric retained" in run_memlab(tmp_path, "diff", "old", "new", status=2).stderr
    assert "+100.0 KiB  global 'shop'" in run_memlab(tmp_path, "diff", "old", "new", "-m", "retained").stdout
