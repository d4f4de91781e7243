# SPDX-License-Identifier: GPL-2.0-or-later
"""No process writes over another's files, and no earlier run's file passes for this run's."""

import os
import signal

import pytest

from support.checkpoints import total
from support.lifetime import DAEMON, is_waiting, start_as_root
from support.paths import MEMLAB_COMMAND, VALGRIND
from support.profiles import memlab, refusal
from support.running import load_profile

NO_MASSIF = "--massif-out-file=/dev/null"
FIXED = ["--memlab-out-file=out", NO_MASSIF]


@pytest.fixture(scope="module")
def daemon(build):
    return build(DAEMON)


def leaks_in(folder):
    return {path.name: total(load_profile(path), "definite") for path in folder.iterdir()}


def test_a_forked_child_adds_its_pid_to_every_fixed_name(valgrind, daemon):
    files = {"memlab-out": "out", "massif-out": "ms", "callgrind-out": "cg", "xtree-memory": "xt"}
    options = [f"--{option}-file={name}" for option, name in files.items()]
    options += ["--call-graph=yes", "--xtree-memory=full"]
    run = valgrind.memlab(daemon, *options, args=["fork 1", "leak 50", "leak 70"])
    child = run.stdout.split()[1]
    assert set(os.listdir(run.folder)) == {name + end for name in files.values() for end in ("", f".{child}")}
    assert [total(load_profile(run.folder / name), "definite") for name in ("out", f"out.{child}")] == [
        70,
        50,
    ]


def test_a_run_leaves_the_name_of_one_that_is_still_running_alone(valgrind, daemon, tmp_path):
    with valgrind.start("memlab", daemon, *FIXED, args=["wait", "leak 70"], folder=tmp_path) as first:
        assert is_waiting(first)
        second = valgrind.memlab(daemon, "-q", *FIXED, args=["leak 50"], folder=tmp_path)
        first.finish("\n")
    assert f"is another process's, so this one writes 'out.{second.pid}'" in second.stderr
    assert leaks_in(tmp_path) == {"out": 70, f"out.{second.pid}": 50}


def test_containers_with_one_pid_keep_their_files_apart(valgrind, daemon, tmp_path):
    def container(*steps):
        how = dict(steps=steps, namespaces=["--pid", "--fork"], folder=tmp_path)
        return start_as_root(valgrind, daemon, NO_MASSIF, "--vgdb=no", **how)

    with container("wait", "leak 10", "checkpoint") as first:
        assert is_waiting(first)
        container("leak 20", "checkpoint").finish()
        first.finish("\n")
    container("leak 30", "checkpoint").finish()
    stems = {"memlab.out.1": 10, "memlab.out.1-2": 20, "memlab.out.1-3": 30}
    assert leaks_in(tmp_path) == {stem + end: lost for stem, lost in stems.items() for end in ("", ".0001")}
    assert memlab("report", *tmp_path.iterdir(), "--json").json["totals"]["leaked"] == 60


def test_files_under_a_reused_pid_move_aside_whole(valgrind, daemon, tmp_path):
    # In a namespace of its own, the shell can choose the pid of its next child.
    script = (
        'for size in 10 20; do echo 999 >/proc/sys/kernel/ns_last_pid; "$@" "leak $size" checkpoint; done'
    )
    flags = ["--map-root-user", "--pid", "--fork", "--mount-proc"]
    command = [*flags, "sh", "-c", script, "sh", VALGRIND, "--tool=memlab", NO_MASSIF, daemon]
    valgrind.native("unshare", *command, folder=tmp_path)
    stems = {"memlab.out.1000": 20, "memlab.out.1000-2": 10}
    assert leaks_in(tmp_path) == {stem + end: lost for stem, lost in stems.items() for end in ("", ".0001")}


@pytest.mark.parametrize("failure", ["killed", "no program", "bad option", "no program for memlab run"])
def test_an_earlier_profile_never_passes_for_a_run_that_wrote_none(valgrind, daemon, tmp_path, failure):
    valgrind.memlab(daemon, *FIXED, folder=tmp_path)
    earlier = (tmp_path / "out").read_text()
    memlab("check", tmp_path / "out", "--max-leaked", "0")
    if failure == "killed":
        with valgrind.start("memlab", daemon, *FIXED, args=["wait"], folder=tmp_path) as process:
            assert is_waiting(process)
            process.send_signal(signal.SIGKILL)
    elif failure == "no program":
        valgrind.memlab("./missing", *FIXED, folder=tmp_path, status=127)
    elif failure == "bad option":
        valgrind.memlab(daemon, "--depth=deep", *FIXED, folder=tmp_path, status=1)
    else:
        valgrind.native(MEMLAB_COMMAND, "run", "-o", "out", "./missing", folder=tmp_path, status=2)
    assert "No such file" in refusal("check", tmp_path / "out", "--max-leaked", "0")
    assert (tmp_path / ".memlab-earlier-out").read_text() == earlier

    valgrind.memlab(daemon, *FIXED, args=["leak 70"], folder=tmp_path)
    assert leaks_in(tmp_path) == {"out": 70}


def test_a_checkpoint_does_not_take_the_name_of_a_childs_profile(valgrind, daemon, tmp_path):
    # The option makes the series start at 999, and the child gets pid 1000.
    counts = ",".join(["998"] + ["0"] * 15 + [str(2**32 - 1)] * 2)
    options = [*FIXED, "--keep-checkpoints=2", f"--files-before-exec={counts},"]
    steps = ["next-pid 1000", "fork 1", "leak 50", "leak 70", *["checkpoint"] * 3]
    flags = ["--map-root-user", "--pid", "--fork", "--mount-proc"]
    valgrind.native("unshare", *flags, VALGRIND, "--tool=memlab", *options, daemon, *steps, folder=tmp_path)
    assert leaks_in(tmp_path) == {"out": 70, "out.0999": 70, "out.1000": 50, "out.1002": 70}
    assert memlab("report", *tmp_path.iterdir(), "--json").json["totals"]["leaked"] == 120


def test_an_earlier_massif_file_does_not_pass_either(valgrind, daemon):
    folder = valgrind.memlab(daemon, "--massif-out-file=ms").folder
    valgrind.memlab("./missing", "--massif:massif-out-file=ms", folder=folder, status=127)
    assert "No such file" in refusal("check", folder / "ms", "--max-peak", "1G")


def test_a_file_that_is_mounted_into_a_container_is_written_in_place(valgrind, daemon, tmp_path):
    script = 'touch outside out && mount --bind outside out && "$@"'
    command = ["sh", "-c", script, "sh", VALGRIND, "--tool=memlab", *FIXED, daemon, "leak 70"]
    valgrind.native("unshare", "--map-root-user", "--mount", *command, folder=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["out", "outside"]
    assert total(load_profile(tmp_path / "outside"), "definite") == 70
