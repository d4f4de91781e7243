# SPDX-License-Identifier: GPL-2.0-or-later
"""The files of checkpoints: their names, how many are kept, and what failures and SIGKILL leave."""

import os
import random
import signal
import time

import pytest

from support.checkpoints import checkpoints_in, checkpoints_of, total
from support.massif import parse_massif
from support.running import load_profile

N_KILLS = int(os.environ.get("MEMLAB_TEST_KILLS", "10"))


@pytest.fixture(scope="module")
def scripted(build):
    return build("checkpoints/scripted.c")


def names_in(folder):
    return sorted(os.listdir(folder))


def test_the_first_and_the_newest_are_kept(valgrind, scripted):
    run = valgrind.memlab(scripted, "--keep-checkpoints=3", args=["keep 1 100", "checkpoint"] * 7)
    kept = {number: total(profile, "live") for number, profile in checkpoints_of(run).items()}
    assert kept == {1: 100, 6: 600, 7: 700}


def test_names_follow_the_profile_wherever_the_program_goes(valgrind, scripted):
    options = ["--memlab-out-file=%q{WHO}.%n", "--massif-out-file=ms.%n"]
    run = valgrind.memlab(scripted, *options, args=["leave", "checkpoint", "checkpoint"], env={"WHO": "a b"})
    assert names_in(run.folder) == ["a b.1", "a b.1.0001", "a b.1.0002", "ms.2"]


def test_streams_get_no_checkpoints_and_one_massif_file(valgrind, scripted, tmp_path):
    (tmp_path / "nowhere").symlink_to(os.devnull)
    options = ["--memlab-out-file=nowhere", "--massif-out-file=/dev/stdout"]
    run = valgrind.memlab(scripted, *options, args=["checkpoint"], folder=tmp_path)
    assert names_in(tmp_path) == [f"memlab.out.{run.pid}.0001", "nowhere"]
    assert run.stdout.count("time_unit:") == 1


def test_a_forked_child_leaves_its_parents_files_alone(valgrind, scripted):
    options = ["--memlab-out-file=out", "--massif-out-file=ms"]
    steps = ["keep 1 100", "checkpoint", "fork 3", "keep 1 50", "checkpoint", "wait"]
    with valgrind.start("memlab", scripted, *options, args=steps) as process:
        assert [process.stdout.readline() for _ in range(3)] == [*["checkpoint 1\n"] * 2, "waiting\n"]
        assert parse_massif(process.folder / "ms").snapshots[-1].heap == 100
        run = process.finish("\n")
    child = run.stdout.split()[1]
    assert total(checkpoints_in(run.folder, "out")[1], "live") == 100
    assert total(checkpoints_in(run.folder, f"out.{child}")[1], "live") == 150


def test_a_missing_folder_is_reported_and_the_program_goes_on(valgrind, scripted, tmp_path):
    folder = tmp_path / "profiles"
    folder.mkdir()
    options = ["-q", "--memlab-out-file=profiles/out", "--checkpoint-growth=50K"]
    steps = ["wait", "checkpoint", "monitor checkpoint", "keep 120 1024", "wait", "checkpoint"]
    with valgrind.start("memlab", scripted, *options, args=steps, folder=tmp_path) as process:
        assert process.stdout.readline() == "waiting\n"
        folder.rmdir()
        print(file=process.stdin, flush=True)
        assert [process.stdout.readline() for _ in range(2)] == ["checkpoint 0\n", "waiting\n"]
        folder.mkdir()
        run = process.finish("\n")
    assert (run.status, run.stdout) == (0, "checkpoint 1\n")
    assert run.stderr.count(f"Warning: cannot write '{folder}/out.0001': No such file or directory") == 4
    assert "checkpoint failed\n" in run.stderr
    assert names_in(folder) == ["out", "out.0001"]


def test_a_write_that_fails_halfway_leaves_nothing_and_removes_nothing(valgrind, scripted):
    steps = ["checkpoint", "checkpoint", "sites 8", "file-size 5000", "checkpoint", "spin 50", "file-size 0"]
    run = valgrind.memlab(scripted, "--keep-checkpoints=2", args=steps)
    assert run.stdout == "checkpoint 1\ncheckpoint 2\ncheckpoint 0\n"
    assert f"memlab.out.{run.pid}.0003': File too large" in run.stderr
    profile = f"memlab.out.{run.pid}"
    assert names_in(run.folder) == [f"massif.out.{run.pid}", profile, f"{profile}.0001", f"{profile}.0002"]


def test_every_file_is_whole_after_sigkill_at_any_instant(valgrind, scripted):
    instants = random.Random(6)
    options = ["-q", "--keep-checkpoints=4", "--vgdb=no"]
    steps = ["sites 10", "checkpoint", "monitor v.clo --checkpoint-every=1ms", "spin 99000"]
    n_files = n_killed_writing = 0
    for _ in range(N_KILLS):
        with valgrind.start("memlab", scripted, *options, args=steps) as process:
            assert process.stdout.readline().startswith("checkpoint")
            time.sleep(instants.uniform(0, 0.15))
            process.send_signal(signal.SIGKILL)
            run = process.finish()
        assert run.status == -signal.SIGKILL
        profiles = checkpoints_of(run)
        # The oldest goes only once its successor is in place.
        assert min(profiles) == 1 and len(profiles) <= 5
        for path in run.folder.iterdir():
            if path.name.startswith(".memlab-"):
                n_killed_writing += 1
                continue
            n_files += 1
            if path.name.startswith("massif"):
                assert parse_massif(path).snapshots[-1].heap == 64 << 10
            else:
                assert total(load_profile(path), "reachable") == 64 << 10
    print(f"{N_KILLS} kills, {n_killed_writing} of them while writing, left {n_files} whole files")
    assert n_killed_writing > 0


def test_a_monitor_command_takes_a_tilde_as_it_is(build, valgrind):
    run = valgrind.memlab(build("checkpoints/scripted.c"), args=["monitor snapshot ~heap", "say 7"])
    assert run.stdout == "7\n"
    assert (run.folder / "~heap").exists()
