# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab inspect PID` on programs that were started with no preparation."""

import base64
import os
import re
import shutil
import signal
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

from support.inspecting import (
    CART,
    INSPECTOR,
    LOST,
    SESSION,
    Shop,
    inspect,
    retained_by,
    run_inspector,
    run_memlab,
    start_memlab,
    status_of,
    total,
    wait_until,
)
from support.profiles import memlab
from support.running import Process, environment, load_profile

NOBODY = 65534


@pytest.fixture(scope="module")
def program(build):
    return build("inspect/shop.cpp")


@pytest.fixture
def shop(program, tmp_path):
    with Shop(program, tmp_path) as running:
        running.tell("open 100")
        yield running


def holds_sessions(profile, count=100):
    return retained_by(profile, "shop") == count * (CART + SESSION)


def test_the_report_names_holders_and_leaks_and_no_contents(shop, tmp_path):
    shop.tell("lose 7")
    run = run_memlab(tmp_path, "inspect", shop.pid)
    path = tmp_path / f"memlab.inspect.{shop.pid}.0001"
    profile = load_profile(path)
    assert holds_sessions(profile) and total(profile, "definite") == 7 * LOST
    assert "shop.sessions" in run.stdout and "Session" in run.stdout and "paused for" in run.stderr
    assert profile["recorder"] == "inspect" and profile["inspection"]["paused_us"] > 0
    assert "4936000" not in path.read_text()


def test_retained_sizes_agree_with_the_valgrind_tool(program, shop, valgrind):
    under_valgrind = valgrind.memlab(program, stdin="open 100\nlose 7\n").profile
    shop.tell("lose 7")
    inspected = inspect("process", shop.pid)
    assert retained_by(inspected, "shop") == retained_by(under_valgrind, "shop") > 0
    assert total(inspected, "definite") == total(under_valgrind, "definite") > 0


def test_the_page_shows_no_history(shop, tmp_path):
    run_memlab(tmp_path, "inspect", shop.pid, "-o", "profile", "--no-report")
    memlab("html", tmp_path / "profile", "-o", tmp_path / "page.html")
    packed = max(re.findall("[A-Za-z0-9+/=]+", (tmp_path / "page.html").read_text()), key=len)
    assert b'"timeline":[]' in zlib.decompress(base64.b64decode(packed))


def test_a_series_names_the_grower_and_ends_with_ctrl_c(shop, tmp_path):
    with start_memlab(tmp_path, "inspect", shop.pid, "--every", "100ms", "-o", "a series") as command:
        for _ in range(5):
            assert "paused for" in command.stderr.readline()
            shop.tell("open 300")
        command.send_signal(signal.SIGINT)
        run = command.finish()
    assert run.status == 0 and "a series" in run.stdout
    profiles = [load_profile(path) for path in sorted(tmp_path.glob("a series.*"))]
    assert len(profiles) >= 5 and len({each["process"]["id"] for each in profiles}) == 1
    assert [each["ending"]["number"] for each in profiles[:5]] == [1, 2, 3, 4, 5]
    assert "shop" in memlab("diff", tmp_path / "a series.0001", tmp_path / "a series.0005").stdout


def test_a_stopped_process_stays_stopped_and_keeps_its_signals(shop):
    shop.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_of(shop.pid, "State") == "T")
    for _ in range(3):
        shop.send_signal(signal.SIGRTMIN + 1)
    assert holds_sessions(inspect("process", shop.pid))
    wait_until(lambda: status_of(shop.pid, "State") == "T")
    shop.send_signal(signal.SIGCONT)
    assert shop.tell("signals") == 3


def test_a_forked_worker_goes_on_sharing_its_pages(shop):
    shop.tell("open 20000")
    worker = shop.tell("fork")
    assert holds_sessions(inspect("process", worker), 20100)
    assert int(status_of(worker, "Private_Dirty", "smaps_rollup")) < 1000  # KiB, of 20 MiB


@pytest.mark.parametrize("megabytes", [1, 40])
def test_shared_memory_is_a_root_but_much_of_it_is_not_copied_in_the_pause(shop, megabytes):
    shop.tell(f"share {megabytes}")
    profile = inspect("process", shop.pid)
    assert total(profile, "live") > 7000 and total(profile, "definite") == 0
    assert profile["inspection"]["copied"] < 4 << 20


def test_a_program_that_was_replaced_keeps_its_names(program, build, tmp_path):
    path = shutil.copy(program, tmp_path / "new shop")
    with Shop(path, tmp_path) as shop:
        shop.tell("open 100")
        os.replace(shutil.copy(build("inspect/one_thread.c"), tmp_path / "other"), path)
        assert holds_sessions(inspect("process", shop.pid))


def test_a_process_in_a_container(program, tmp_path):
    """Its program is at a path that does not exist outside."""
    inside = tmp_path / "inside"
    inside.mkdir()
    script = f'mount -t tmpfs none {inside} && cp "$0" {inside} && exec {inside}/shop'
    launcher = [
        "unshare",
        "--map-root-user",
        "--mount",
        "--pid",
        "--net",
        "--fork",
        "--mount-proc",
        "sh",
        "-c",
        script,
    ]
    with Shop(program, tmp_path, launcher) as outer:
        outer.tell("open 100")
        pid = int(subprocess.check_output(["pgrep", "-P", str(outer.pid)]))
        profile = inspect("process", pid)
        assert holds_sessions(profile) and not list(inside.iterdir())
        assert str(inside / "shop") in [each["path"] for each in profile["objects"]]


@pytest.mark.parametrize("call", ["epoll_wait", "sigtimedwait", "recv", "nanosleep", "ppoll"])
def test_a_wait_goes_on_until_a_signal_ends_it(build, tmp_path, call):
    with Process([build("inspect/one_thread.c"), call, 600_000], tmp_path, environment()) as waiter:
        waiter.stdout.readline()
        for _ in range(2):
            wait_until(lambda: status_of(waiter.pid, "State") == "S")
            inspect("process", waiter.pid, "--holders=0")
        wait_until(lambda: status_of(waiter.pid, "State") == "S")
        waiter.send_signal(signal.SIGUSR1)
        assert waiter.finish().stdout == "Interrupted system call, told\n"


def test_the_timeout_of_epoll_wait_does_not_start_afresh(build, tmp_path):
    def timeout():
        return int(wait_until(lambda: Path(f"/proc/{waiter.pid}/syscall").read_text().split()[4:])[0], 16)

    with Process([build("inspect/one_thread.c"), "epoll_wait", 600_000], tmp_path, environment()) as waiter:
        waiter.stdout.readline()
        wait_until(lambda: status_of(waiter.pid, "State") == "S")
        assert timeout() == 600_000
        inspect("process", waiter.pid)
        assert 0 < timeout() < 600_000


class TestRefusals:
    def refusal(self, pid, status=2, **how):
        run = run_inspector("process", pid, **how)
        assert run.status == status and not run.stdout
        return run.stderr

    def test_missing_rights(self, program, tmp_path):
        """Any other user than root needs a range of ids in /etc/subuid."""
        as_root = [] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--map-auto"]
        with Shop(program, tmp_path, as_root) as shop, tempfile.TemporaryDirectory() as folder:
            beside = ["nsenter", "--user", "--target", shop.pid] if as_root else []
            powerless = [*beside, "setpriv", "--bounding-set=-all"]
            assert "has capabilities that memlab lacks" in self.refusal(shop.pid, launcher=powerless)

            assert shop.tell(f"setuid {NOBODY}") == 0
            message = self.refusal(shop.pid, launcher=powerless)
            assert "belongs to the user nobody" in message and "--cap-add=SYS_PTRACE" in message

            os.chmod(folder, 0o755)  # that user may be unable to reach the build
            as_nobody = [*beside, "setpriv", f"--reuid={NOBODY}"]
            message = self.refusal(shop.pid, launcher=as_nobody, program=shutil.copy(INSPECTOR, folder))
            assert "is not dumpable" in message and "sudo" in message

    def test_too_little_memory(self, program, tmp_path):
        (tmp_path / "meminfo").write_text("MemAvailable: 50000 kB\n")
        script = f'mount --bind {tmp_path}/meminfo /proc/meminfo && exec "$@"'
        with Shop(
            program, tmp_path, ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "-"]
        ) as shop:
            launcher = ["nsenter", "--user", "--mount", "--preserve-credentials", "--target", shop.pid]
            assert "the machine has only 48.8 MiB to spare" in self.refusal(shop.pid, launcher=launcher)

    def test_a_traced_process(self, shop):
        with Process(["strace", "-p", shop.pid], shop.folder, environment()) as tracer:
            tracer.stderr.readline()
            assert f"already traced by strace (pid {tracer.pid})" in self.refusal(shop.pid, status=4)

    def test_bad_calls(self, shop, tmp_path):
        for words, cause in [
            (["999999999"], "there is no process 999999999"),
            ([shop.pid, "--count", 2], "--count needs --every"),
            ([shop.pid, "--holders=many"], "bad option --holders=many"),
            ([shop.pid, "-o", "no/where"], "cannot write no/where"),
        ]:
            assert cause in run_memlab(tmp_path, "inspect", *words, status=2).stderr
        assert not list(tmp_path.iterdir())
