# SPDX-License-Identifier: GPL-2.0-or-later
"""A program that gives up its rights, its root or its descriptors still leaves its results."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support.checkpoints import checkpoints_in, total
from support.lifetime import DAEMON, eventually, is_waiting, start_as_root
from support.massif import parse_massif
from support.paths import MEMLAB_COMMAND
from support.running import load_profile

NAMES = ["--memlab-out-file=out", "--massif-out-file=massif", "--event-log=events"]


@pytest.fixture(scope="module")
def daemon(build):
    return build(DAEMON)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "jail").mkdir()
    return tmp_path


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))


@pytest.mark.parametrize(
    "steps",
    [
        ["nobody"],
        ["chroot jail"],
        ["chdir jail", "close-all"],
        ["use-all-descriptors", "chroot jail", "nobody"],
    ],
    ids=", ".join,
)
def test_results_arrive_where_the_user_asked(valgrind, daemon, folder, steps):
    steps = [*steps, "keep 100", *["checkpoint"] * 3, "fork 2", "leak 50", "checkpoint", "leak 70"]
    how = dict(steps=steps, folder=folder, preexec_fn=few_descriptors)
    run = start_as_root(valgrind, daemon, *NAMES, "--keep-checkpoints=2", **how).finish()
    assert run.status == 0 and "Warning: cannot" not in run.stderr
    [child] = [path.suffix for path in folder.glob("massif.*")]
    assert set(os.listdir(folder)) == {
        *("jail", "out", "out.0001", "out.0003", "massif", "events"),
        *(f"out{child}", f"out{child}.0001", f"massif{child}", f"events{child}"),
    }
    assert [total(load_profile(folder / name), "definite") for name in ("out", f"out{child}")] == [70, 50]
    assert total(checkpoints_in(folder, "out")[3], "reachable") == 100
    assert parse_massif(folder / "massif").snapshots[-1].heap == 170
    assert json.loads((folder / "events").read_text().splitlines()[-1])["event"] == "end"
    assert os.listdir(folder / "jail") == []


def test_the_next_program_writes_with_the_rights_that_the_run_had(valgrind, daemon, folder):
    steps = ["chdir /", "exec /usr/bin/setpriv", "--bounding-set=-all", "--inh-caps=-all", daemon, "leak 70"]
    os.mkdir(folder / "sealed")
    options = ["--trace-children=yes", "--memlab-out-file=sealed/out", "--massif-out-file=/dev/null"]
    with start_as_root(valgrind, daemon, *options, steps=["wait", *steps], folder=folder) as process:
        assert is_waiting(process)
        (folder / "sealed").chmod(0o555)  # only a capability lets root write there
        assert process.finish("\n").status == 0
    assert total(load_profile(folder / "sealed/out"), "definite") == 70


def test_standard_output_is_the_one_that_the_run_started_with(valgrind, daemon):
    run = valgrind.memlab(daemon, "--memlab-out-file=/dev/stdout", args=["leak 70", "output-to data"])
    assert total(json.loads(run.stdout), "definite") == 70
    assert (run.folder / "data").read_text() == ""


def deputies_of(process):
    """They have the tool's options in their command line, and the test's folder is in one of those."""
    found = subprocess.run(["pgrep", "-f", f"out-file={process.folder}/"], capture_output=True, text=True)
    return [pid for pid in map(int, found.stdout.split()) if pid != process.pid]


def test_the_deputy_holds_nothing_of_the_programs_and_ends_with_it(valgrind, daemon, folder):
    how = dict(steps=["nobody", "wait"], folder=folder)
    with start_as_root(valgrind, daemon, f"--memlab-out-file={folder}/out", **how) as process:
        assert is_waiting(process)
        [deputy] = deputies_of(process)
        eventually(lambda: str(daemon) not in Path(f"/proc/{deputy}/cmdline").read_text())
        assert len(os.listdir(f"/proc/{deputy}/fd")) == 1
        assert str(daemon) not in Path(f"/proc/{deputy}/maps").read_text()
        for thread in Path(f"/proc/{process.pid}/task").iterdir():
            assert f"Uid:\t{os.geteuid()}\t" not in (thread / "status").read_text()
        os.kill(deputy, signal.SIGTERM)
        process.terminate()
        assert process.finish().status == -signal.SIGTERM
    assert load_profile(folder / "out")["ending"] == {"kind": "signal", "signal": signal.SIGTERM}
    eventually(lambda: not deputies_of(process))


def test_the_deputy_makes_only_the_runs_files_and_follows_no_strangers_link(valgrind, daemon, folder):
    (folder / "precious").write_text("kept")
    steps = ["keep 100", "strangers-link out.0001", "nobody", "checkpoint"]
    steps += [f"monitor snapshot {folder}/{name}" for name in ("out.html", "other")]
    run = start_as_root(valgrind, daemon, *NAMES, steps=steps, folder=folder).finish()
    assert run.stderr.count("Permission denied") == 2
    assert set(os.listdir(folder)) == {"jail", "precious", "out", "out.0001", "massif", "events"}
    assert (folder / "precious").read_text() == "kept"
    assert total(load_profile(folder / "out.0001"), "live") == 100


def test_files_that_cannot_be_written_fail_memlab_run(valgrind, daemon):
    run = valgrind.native(MEMLAB_COMMAND, "run", daemon, folder="/proc", status=2)
    assert "results are incomplete: could not write massif.out." in run.stderr
    options = ["--log-file=log", "--massif-out-file=/dev/full"]
    assert (
        "could not write /dev/full"
        in valgrind.native(MEMLAB_COMMAND, "run", *options, daemon, status=2).stderr
    )
