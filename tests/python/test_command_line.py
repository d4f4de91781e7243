# SPDX-License-Identifier: GPL-2.0-or-later
"""The command as a process: terminals, pipes, Ctrl-C, missing packages, help and the man page."""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from memlab.cli import command_parser
from memlab.commands import COMMANDS
from memlab.manual import man_page
from support.paths import ROOT, find_program
from support.profiles import memlab, refusal, stack, write_profile
from support.running import environment
from support.terminal import Terminal

COMMAND = [sys.executable, "-m", "memlab"]
BARE_COMMAND = [sys.executable, "-S", "-m", "memlab"]  # without site-packages, so without Rich and Jinja2
ENV = environment(
    {"PYTHONPATH": ROOT / "scripts", "TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": None, "COLUMNS": None}
)
HOSTILE = "[red]x\x1b]0;title\x07:smile:é"


@pytest.fixture
def path(tmp_path):
    return write_profile(
        tmp_path / "p", stack(f"{HOSTILE} @/a.c:1", definite=9, peak=9), process={"command": [HOSTILE]}
    )


def on_terminal(command, columns=100, **env):
    terminal = Terminal(columns)
    with terminal.start(command, ROOT, ENV | env):
        return terminal.read_to_end()


@pytest.mark.parametrize("layout", [[], ["--flat"], ["--top-down"]])
def test_a_terminal_gets_colour_and_names_stay_text(path, layout):
    shown = on_terminal([*COMMAND, "report", path, *layout])
    assert "\x1b[1;31m" in shown and "\x1b]" not in shown
    assert shown.count(r"[red]x\x1b]0;title\x07:smile:é") >= 2


def test_no_color_and_pipes_get_no_escape_sequence(path):
    shown = on_terminal([*COMMAND, "report", path], NO_COLOR="1")
    assert "Leaks" in shown and "\x1b" not in shown
    piped = subprocess.check_output([*COMMAND, "report", path], env=ENV | {"FORCE_COLOR": "1"})
    assert b"Leaks" in piped and b"\x1b" not in piped


def test_a_narrow_terminal_keeps_every_figure(path):
    assert re.search(
        r"9 B +100% +100% +9 B +100%", on_terminal([*COMMAND, "report", path, "--flat"], 50, NO_COLOR="1")
    )


def test_progress_is_shown_on_a_terminal_only(tmp_path):
    path = write_profile(tmp_path / "p", stack("f", peak=1), padding=" " * 300_000)
    assert "Adding up stacks" in on_terminal([*COMMAND, "report", path])
    assert subprocess.run([*COMMAND, "report", path], env=ENV, capture_output=True).stderr == b""


def test_an_ascii_locale(path):
    assert rb":smile:\xe9" in subprocess.check_output(
        [*COMMAND, "report", path], env=ENV | {"PYTHONIOENCODING": "ascii"}
    )


def test_standard_input(path):
    assert b"Leaks: 9 B" in subprocess.check_output(
        [*COMMAND, "report", "-"], env=ENV, input=path.read_bytes()
    )


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_one_line(path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "report", path], env=ENV, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "report", path], env=ENV, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (
        2,
        b"memlab: cannot write the output: No space left on device\n",
    )


@pytest.mark.parametrize(
    "call, status, complaint",
    [
        ("report $1 >&-", 2, "memlab: cannot write the output: Bad file descriptor\n"),
        ("report - <&-", 2, "memlab: -: the file is empty\n"),
        ("report $1.none 2>&-", 2, ""),
        ("export $1 -f csv -o $1.csv <&- >&- 2>&-", 0, ""),
    ],
)
def test_closed_standard_streams(path, call, status, complaint):
    command = ["sh", "-c", f"{shlex.join(COMMAND)} {call}", "sh", path]
    done = subprocess.run(command, env=ENV, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (status, "", complaint)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--sort", "cum"], "--sort needs --flat"),
        (["--lines"], "--lines needs --flat or --top-down or --bottom-up"),
        (["--flat", "--threshold", "0"], "--threshold needs --top-down or --bottom-up"),
        (["--top-down", "--threshold", "200"], "more than 100%"),
        (["--ignore", ""], "an empty pattern would match every stack"),
    ],
)
def test_an_option_that_would_do_nothing_or_everything_is_refused(path, options, cause):
    assert cause in refusal("report", path, *options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["f{99999999999999}", "[[f]]", "(" * 2000 + ")" * 2000])
def test_any_name_is_a_pattern_for_itself(tmp_path, name):
    path = write_profile(tmp_path / "p", stack(name, peak=1), stack("other", peak=2))
    assert memlab("report", path, "--focus", name, "--json").json["totals"]["peak"] == 1


def test_a_folder_or_nothing_is_no_name_for_an_output(path, tmp_path):
    for name in ("", f"{tmp_path}/new/"):
        for call in (["export", "-f", "csv", "-o"], ["html", "-o"], ["check", "--max-peak", "0", "--junit"]):
            assert "not a file's name" in refusal(*call, name, path)
    assert list(tmp_path.iterdir()) == [path]


def test_ctrl_c_is_quiet(tmp_path):
    os.mkfifo(tmp_path / "slow")
    command = ["env", "--default-signal", *COMMAND, "report", tmp_path / "slow"]
    with subprocess.Popen(command, env=ENV, stderr=subprocess.PIPE) as process:
        with open(tmp_path / "slow", "w"):  # returns once the command is reading
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_without_rich_or_jinja2(path, tmp_path):
    shown = on_terminal([*BARE_COMMAND, "report", path])
    assert "apt install python3-rich" in shown and "Leaks: 9 B" in shown
    done = subprocess.run([*BARE_COMMAND, "html", path, "-o", tmp_path / "x"], env=ENV, capture_output=True)
    assert done.returncode == 2 and re.fullmatch(rb"memlab: .*apt install python3-jinja2.*\n", done.stderr)
    assert b".TH MEMLAB" in subprocess.check_output(
        [sys.executable, "-S", "-m", "memlab.manual", "1"], env=ENV
    )


def test_near_misses_are_named(path):
    assert "did you mean 'report'" in refusal("reprot")
    assert "did you mean 'leaked'" in refusal("report", path, "--metric", "leaks")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples(name):
    assert name in memlab("--help").stdout
    assert f"memlab {name} " in memlab(name, "--help").stdout.partition("examples:")[2]


def test_the_man_page_has_every_option_and_no_warning():
    command = [find_program("man"), "--warnings", "--local-file", "-"]
    done = subprocess.run(command, input=man_page("1.0"), env=ENV, capture_output=True, text=True)
    assert done.stderr == ""
    for name in COMMANDS:
        for option in re.findall(r"--[\w-]+", command_parser(name).format_help()):
            assert option in done.stdout
