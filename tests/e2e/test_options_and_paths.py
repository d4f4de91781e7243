# SPDX-License-Identifier: GPL-2.0-or-later
"""Bad options and output paths are refused by name, and a failed write damages nothing."""

import os
import re
import resource
import stat
import subprocess

import pytest

from support.massif import parse_massif

OUTPUT_OPTIONS = ["--massif-out-file", "--memlab-out-file", "--xtree-memory-file"]
# Nobody can make a file here, not even root.
UNWRITABLE_FOLDER = "/proc"


@pytest.fixture(scope="module")
def program(build):
    return build("e2e/leak_kinds.c")


def refusal(valgrind, *options, **how):
    """The message. The program must not have started, and no file may be left."""
    run = valgrind.memlab("/bin/echo", *options, args=["started"], status=1, **how)
    assert run.stdout == ""
    assert list(run.folder.iterdir()) == []
    return run.stderr


@pytest.mark.parametrize(
    "option",
    [
        "--no-such-option=1",
        "--time-unit=days",
        "--leak-check=maybe",
        "--show-reachable=2",
        "--show-leak-kinds=definite,mislaid",
        "--xtree-memory=some",
        "--depth=0",
        "--depth=ten",
        "--depth=99999999999999999999",
        "--max-snapshots=9",
        "--threshold=101",
        "--freelist-vol=-1",
        "--remedies=luck",
        "--massif-out-file=",
        "--massif-out-file=out.%z",
        "--memlab-out-file=%q{MEMLAB_UNSET_VARIABLE}",
    ],
)
def test_bad_option_is_refused_by_name(valgrind, option):
    assert option.partition("=")[0] in refusal(valgrind, option)


@pytest.mark.parametrize("option", OUTPUT_OPTIONS)
@pytest.mark.parametrize("path", ["missing/out", f"{UNWRITABLE_FOLDER}/out", "/usr"])
def test_unwritable_named_path_is_refused_before_the_program_starts(valgrind, option, path):
    message = refusal(valgrind, "--xtree-memory=full", f"{option}={path}")
    assert option in message and path in message


def test_refusal_leaves_an_earlier_profile_alone(valgrind, tmp_path):
    earlier = tmp_path / "earlier"
    earlier.write_text("yesterday")
    refusal(valgrind, f"--massif-out-file={earlier}", "--memlab-out-file=missing/out")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday"]


def test_unwritable_default_path_is_a_warning(valgrind, program):
    run = valgrind.memlab(program, folder=UNWRITABLE_FOLDER)
    assert run.log.leaks["definite"] == (1001, 1)
    assert re.search(rf"(cannot|could not) write.*massif\.out\.{run.pid}", run.log.text, re.I)
    assert "ms_print" not in run.log.text


def test_write_that_fails_midway_gives_a_message_and_no_half_file(valgrind, program, tmp_path):
    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    (tmp_path / "earlier").write_text("yesterday")
    options = ["--vgdb=no", "--massif-out-file=earlier"]
    run = valgrind.memlab(program, *options, folder=tmp_path, preexec_fn=allow_only_small_files)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"earlier": "yesterday"}
    for name in ("earlier", f"memlab.out.{run.pid}"):
        assert re.search(rf"(cannot|could not) write.*{name}.*too large", run.log.text, re.I)
    assert run.log.leaks["definite"] == (1001, 1)


def test_pipe_is_written_in_place(valgrind, program, tmp_path):
    pipe, copy = tmp_path / "pipe", tmp_path / "copy"
    os.mkfifo(pipe)
    with copy.open("wb") as output, subprocess.Popen(["timeout", "60", "cat", pipe], stdout=output):
        valgrind.memlab(program, f"--massif-out-file={pipe}", timeout=60)
    assert stat.S_ISFIFO(pipe.stat().st_mode)
    assert parse_massif(copy).peak.heap == 60015


def test_help_lists_options_with_their_defaults(valgrind):
    text = valgrind.memlab("--help").stdout
    for option, default in [("--leak-check", "full"), ("--massif-out-file", "massif.out.%p")]:
        assert re.search(rf"{option}=[^\[]*\[{re.escape(default)}\]", text)
