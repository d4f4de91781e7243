# SPDX-License-Identifier: GPL-2.0-or-later
"""Growth over real checkpoints, and `memlab checkpoint` and `memlab top` on a running program."""

import os
import re
import signal
import subprocess
import termios
from contextlib import contextmanager
from itertools import islice

import pytest

from support.paths import MEMLAB_COMMAND, line_of
from support.profiles import memlab, refusal
from support.running import environment
from support.terminal import Terminal

SOURCE = "command/server.c"


@pytest.fixture(scope="module")
def server(build):
    return build(SOURCE)


def serve(process, rounds=1):
    for _ in range(rounds):
        process.stdin.write("\n")
        process.stdin.flush()
        assert process.stdout.readline() == "served\n"


@contextmanager
def idle(valgrind, server, *options, **how):
    with valgrind.start("memlab", server, *options, **how) as process:
        serve(process)
        yield process


@pytest.mark.parametrize("options", [[], ["--keep-checkpoints=12"]])
def test_only_the_steady_grower_is_flagged(valgrind, server, options):
    paths = list(valgrind.memlab(server, *options, args=["20"]).folder.glob("memlab.out.*"))
    growth = memlab("report", *paths, "--json").json["processes"][0]["growth"]
    shapes = {site["stack"][0]["line"]: site["shape"] for site in growth["sites"]}
    assert shapes == {
        line_of(SOURCE, "// the grower"): "steady",
        line_of(SOURCE, "// the cache"): "levelled",
        line_of(SOURCE, "// the start-up"): "levelled",
        line_of(SOURCE, "// the sawtooth"): "fluctuating",
    }
    [holder] = [each for each in growth["holders"] if each["shape"] == "steady"]
    assert "g_sessions" in holder["path"][0] and holder["values"][-1] == 20 * 100 * 512
    assert "open_session" in holder["below"][0]


def test_a_checkpoint_wakes_an_idle_program_whatever_its_environment(valgrind, server, tmp_path):
    with idle(
        valgrind, server, env={"TMPDIR": tmp_path, "LOGNAME": "someone", "HOST": "elsewhere"}
    ) as process:
        result = memlab("checkpoint", process.pid, "after", "warm-up")
        assert result.stdout == f"{process.folder}/memlab.out.{process.pid}.0001\n"
        assert "checkpoint 1 (after warm-up)" in memlab("report", result.stdout.strip()).stdout
        serve(process)
        assert memlab("checkpoint", process.pid).stderr.startswith("checkpoint 2: ")
        assert process.finish().status == 0


def test_the_pid_of_memlab_run_stands_for_its_program(valgrind, server):
    with valgrind.start(None, MEMLAB_COMMAND, args=["run", server]) as process:
        serve(process)
        assert os.path.isfile(memlab("checkpoint", process.pid).stdout.strip())
        assert "Series: " in process.finish().stderr


def test_what_keeps_a_checkpoint_from_being_written_is_named(valgrind, server, tmp_path):
    (tmp_path / "out").mkdir()
    with idle(valgrind, server, f"--memlab-out-file={tmp_path}/out/p") as process:
        (tmp_path / "out").rmdir()
        assert re.search("cannot write .*out/p.0001.*No such file", refusal("checkpoint", process.pid))
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        assert "is stopped" in refusal("checkpoint", process.pid)
        process.send_signal(signal.SIGCONT)
        serve(process)
    assert "there is no process" in refusal("top", process.pid)
    with idle(valgrind, server, "--vgdb=no") as process:
        assert "--vgdb=no" in refusal("checkpoint", process.pid)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as plain:
        assert "does not run under memlab" in refusal("checkpoint", plain.pid)
    assert "not a process id" in refusal("checkpoint", "0")


def test_top_in_a_pipe_names_the_grower_and_leaves_nothing_behind(valgrind, server, tmp_path):
    with idle(valgrind, server) as process:
        serve(process, 6)
        words = ["top", str(process.pid), "--interval", "50ms"]
        with valgrind.start(None, MEMLAB_COMMAND, args=words, env={"TMPDIR": tmp_path}) as top:
            growing = []
            for line in islice(top.stdout, 1000):
                if line.startswith("memlab top"):
                    serve(process)
                elif " growing  " in line:
                    growing.append(line)
                    if re.search("open_session .* < serve_round", line):
                        break
            done = process.finish()
            assert "has ended" in top.communicate(timeout=60)[1] and top.returncode == 0
    assert "open_session" in growing[-1] and not re.search("remember|g_cache|g_tables", "".join(growing))
    assert not list(done.folder.glob("memlab.out.*.0*")) and not list(tmp_path.glob("memlab-top-*"))


def test_top_on_a_terminal_takes_keys_and_restores_it(valgrind, server, tmp_path):
    with idle(valgrind, server) as process:
        terminal = Terminal()
        settings = termios.tcgetattr(terminal.master)
        command = [MEMLAB_COMMAND, "top", str(process.pid)]
        with terminal.start(command, tmp_path, environment({"TERM": "xterm"})) as top:
            terminal.wait_for("sort by size")
            terminal.type("s")
            terminal.wait_for("sort by growth")
            terminal.type("c")
            terminal.wait_for("wrote /")
            terminal.type("q")
            assert top.wait(timeout=60) == 0 and termios.tcgetattr(terminal.master) == settings
            shown = terminal.read_to_end()
        assert "g_cache" in shown and "\x1b[?1049l" in shown
        assert len(list(process.folder.glob("memlab.out.*.0001"))) == 1
