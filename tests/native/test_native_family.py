# SPDX-License-Identifier: GPL-2.0-or-later
"""A natively recorded program forks, calls exec and confines itself, and meets nothing of ours."""

import os
import resource
import signal
from pathlib import Path

import pytest

from support.checkpoints import checkpoints_in, checkpoints_of, total
from support.lifetime import DAEMON, eventually, is_waiting
from support.native import LIBRARY, LIFE, children_of, memlab, start_in_namespaces
from support.running import load_profile

NAMES = ["--memlab-out-file=out", "--massif-out-file=/dev/null"]
NEW_NETWORK, NEW_USERS, NEW_PIDS = 0x40000000, 0x10000000, 0x20000000


@pytest.fixture(scope="module")
def life(build):
    return build(LIFE)


def lost_in(folder, *names):
    return [total(load_profile(folder / name), "definite") for name in names]


@pytest.mark.parametrize("flags", [[], ["--pid", "--fork", "--mount-proc"]], ids=["subreaper", "pid 1"])
def test_the_program_meets_no_stranger(native, life, flags):
    steps = [
        "subreaper",
        "hold-sigchld",
        "checkpoint",
        "strangers",
        "nobody",
        "checkpoint",
        "strangers",
        "leak 70",
    ]
    steps += ["exec /proc/self/exe", "strangers"]
    run = start_in_namespaces(native, life, *NAMES, flags=flags, steps=steps).finish()
    assert run.status == 0 and run.stdout.count("true") == 18, run.stdout
    assert lost_in(run.folder, "out.0002", "out") == [0, 70]


def test_pipes_close_when_the_program_closes_them(native, life):
    with native.start(life, args=["close 1", "close 2", "wait", "leak 70"]) as process:
        assert process.stdout.read() == "" and "Command:" in process.stderr.read()
        process.stdin.close()
        assert process.wait() == 0
        assert "70 bytes in 1 blocks are definitely lost" in process.stderr.read()


def test_a_daemon_keeps_the_log_and_has_names_of_its_own(native, life):
    run = native.memlab(life, *NAMES, "--log-file=log", args=["leak 30", "daemon", "leak 70"])
    eventually(lambda: (run.folder / "log").read_text().count("ERROR SUMMARY") == 2)
    [child] = run.folder.glob("out.*[0-9]")
    assert lost_in(run.folder, "out", child) == [30, 100]
    assert load_profile(child)["process"]["forked_from"] == load_profile(run.folder / "out")["process"]["id"]


def test_other_programs_run_without_the_recorder(native, life):
    steps = ["system env", "fork 2", "leak 5", "exec true", "exec /no/such", "leak 70", "exec env"]
    run = native.memlab(life, *NAMES, args=steps, preload=["libm.so.6"])
    assert run.stdout.count("LD_PRELOAD=libm.so.6\n") == 2 and "MEMLAB_OPTIONS" not in run.stdout
    assert os.listdir(run.folder) == ["out"] and lost_in(run.folder, "out") == [70]
    assert load_profile(run.folder / "out")["ending"] == {"kind": "exec"}


def test_a_failed_exec_is_survived(native, life, tmp_path):
    (tmp_path / "broken").write_text("#!/no/such\n")
    (tmp_path / "broken").chmod(0o755)
    steps = ["leak 30", f"exec {tmp_path}/broken", "checkpoint", "leak 70", "strangers"]
    run = native.memlab(life, *NAMES, args=steps)
    assert "FALSE" not in run.stdout and lost_in(run.folder, "out.0001", "out") == [30, 100]


def test_a_child_whose_exec_failed_keeps_the_log(native, life, tmp_path):
    (tmp_path / "broken").write_text("#!/no/such\n")
    (tmp_path / "broken").chmod(0o755)
    run = native.memlab(life, args=["close 2", "fork 2", f"exec {tmp_path}/broken", "leak 70"])
    assert "70 bytes in 1 blocks are definitely lost" in run.stderr


def test_trace_children_follows_exec_and_system(native, life):
    steps = [
        "leak 30",
        "checkpoint",
        f"system cd /; exec {life} 'leak 50'",
        "exec env",
        "-i",
        life,
        "checkpoint",
        "leak 70",
    ]
    run = native.memlab(life, *NAMES, "--trace-children=yes", "--log-file=log", args=steps)
    [child] = set(os.listdir(run.folder)) - {"log", "out", "out.exec1", "out.0001", "out.0002"}
    assert lost_in(run.folder, "out.exec1", child, "out", "out.0002") == [30, 50, 70, 0]
    assert (run.folder / "log").read_text().count("ERROR SUMMARY") == 2


def test_what_a_wrapper_starts_is_recorded(native, life):
    script = f"{life} 'leak 50' 'system env'; (exit 0); exec nice {life} 'leak 70'"
    run = native.memlab("sh", *NAMES, args=["-c", script])
    [child] = set(os.listdir(run.folder)) - {"out"}
    assert (
        lost_in(run.folder, child, "out") == [50, 70]
        and "memlab" not in run.stdout.partition("LD_PRELOAD")[2]
    )
    run = native.memlab("sh", *NAMES, "--trace-children=no", args=["-c", f"exec {life} 'leak 70'"])
    assert os.listdir(run.folder) == []


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 400))


@pytest.mark.parametrize(
    "steps",
    [["chdir jail", "close-all"], ["use-all-descriptors", "chroot jail", "nobody", "close-all"]],
    ids=", ".join,
)
def test_a_confined_programs_results_arrive(native, build, tmp_path, steps):
    (tmp_path / "jail").mkdir()
    steps = [*steps, "keep 100", *["checkpoint"] * 3, "fork 2", "leak 50", "checkpoint", "leak 70"]
    how = dict(flags=["--mount"], steps=steps, folder=tmp_path, preexec_fn=few_descriptors)
    run = start_in_namespaces(native, build(DAEMON), *NAMES, "--keep-checkpoints=2", **how).finish()
    assert run.status == 0 and "Warning" not in run.stderr
    [child] = [path.stem for path in tmp_path.glob("out.*.0001")]
    assert set(os.listdir(tmp_path)) == {"jail", "out", "out.0001", "out.0003", child, f"{child}.0001"}
    assert lost_in(tmp_path, "out", child) == [70, 50]
    assert run.log.record(70).functions[1] == "leak"
    assert os.listdir(tmp_path / "jail") == []


@pytest.mark.parametrize("step", ["nobody", "nobody-unseen"])
def test_the_companion_gives_up_what_the_program_gives_up(native, life, step):
    def rights(pid):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return [line for line in lines if line.startswith(("Uid", "CapPrm", "CapEff"))]

    with start_in_namespaces(native, life, *NAMES, steps=["epoll", step, "wait", "leak 70"]) as process:
        assert is_waiting(process)
        eventually(lambda: list(map(rights, children_of(process.pid))) == [rights(process.pid)])
        assert "checkpoint 1" in memlab("checkpoint", process.pid, folder="/").lower()
        assert process.finish("\n").status == 0
    assert lost_in(process.folder, "out.0001", "out") == [0, 70]


@pytest.mark.parametrize("flags", [NEW_NETWORK | NEW_USERS, NEW_PIDS], ids=["network and users", "pids"])
def test_new_namespaces(native, life, flags):
    steps = [f"unshare {flags}", "fork 1", "leak 50", "leak 70"]
    run = start_in_namespaces(native, life, *NAMES, steps=steps).finish()
    [child] = run.folder.glob("out.*")
    assert run.status == 0 and "FALSE" not in run.stdout and lost_in(run.folder, "out", child) == [70, 50]


def test_the_companion_has_no_way_out_of_a_new_root(native, life):
    with start_in_namespaces(
        native, life, *NAMES, flags=["--mount"], steps=["chroot", "nobody", "wait"]
    ) as process:
        assert is_waiting(process)
        [companion] = children_of(process.pid)
        assert Path(f"/proc/{companion}/root").samefile(process.folder)
        folders = [path for path in Path(f"/proc/{companion}/fd").iterdir() if path.is_dir()]
        assert folders and not any(os.path.exists(f"{path}{'/..' * 20}/etc") for path in folders)
        run = native.memlab(life, *NAMES, folder=process.folder)
        assert "is another process's" in run.stderr


def test_the_companion_lives_under_the_programs_filters(native, life):
    with native.start(life, *NAMES, args=["forbid-ptrace", "busy-thread", "wait", "leak 70"]) as process:
        assert is_waiting(process)
        [companion] = children_of(process.pid)
        assert "Seccomp:\t2" in Path(f"/proc/{companion}/status").read_text()
        memlab("checkpoint", process.pid, folder="/")
        assert process.finish("\n").status == 0
    assert lost_in(process.folder, "out.0001", "out") == [0, 70]


def test_filters_that_kill_for_mincore_or_timers(native, life):
    """systemd sets such a filter before the program starts, which the exec stands for."""
    steps = ["forbid-extras", "busy-thread", "unforked", "leak 70"]
    run = native.memlab(life, *NAMES, "--cpu-profile", args=steps)
    assert lost_in(run.folder, "out") == [70] and "the CPU profile ends here" in run.stderr
    run = native.memlab(life, *NAMES, "--trace-children=yes", args=[steps[0], f"exec {life}", *steps[1:]])
    assert lost_in(run.folder, "out") == [70]


def test_a_filter_that_kills_for_a_new_task(native, build):
    run = native.memlab(build(DAEMON), *NAMES, args=["seccomp", "checkpoint", "leak 70"])
    assert lost_in(run.folder, "out.0001", "out") == [0, 70]
    assert run.log.record(70).functions[1] == "leak"


def test_an_emulator_that_has_no_such_tasks_leaves_the_reports(valgrind, life):
    emulator = [f"qemu-{os.uname().machine}", "-E", f"LD_PRELOAD={LIBRARY}"]
    steps = ["leak 64", "checkpoint", "fork 1", "say child"]
    run = valgrind.native(*emulator, life, *steps)
    assert run.log.record(64).functions[1] == "leak"
    assert [total(each, "definite") for each in (run.profile, checkpoints_of(run)[1])] == [64, 64]
    assert len(list(run.folder.glob("massif.out.*"))) == 2


def test_a_limit_on_processes_leaves_the_exit_report(native, life, tmp_path):
    script = "chmod 777 .; ulimit -p 1 2>/dev/null || ulimit -u 1"
    steps = ["leak 70", "nobody", "checkpoint", f"raise {signal.SIGTERM:d}"]
    run = start_in_namespaces(native, life, *NAMES, script=script, steps=steps, folder=tmp_path).finish()
    assert run.status == -signal.SIGTERM and lost_in(tmp_path, "out.0001", "out") == [70, 70]
    assert len(checkpoints_in(tmp_path, "out")) == 1
