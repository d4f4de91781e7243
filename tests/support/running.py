# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a program natively or under a Valgrind tool, and gives access to what it left."""

import contextlib
import json
import os
import resource
import signal
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from support.callgrind import parse_callgrind
from support.log import parse_log
from support.massif import parse_massif
from support.paths import TOOLS_BIN, VALGRIND, VALGRIND_LIB

TIMEOUT_SECONDS = 120
CRASH_MARKS = ("the 'impossible' happened", "VALGRIND INTERNAL ERROR", "host stacktrace:")


@dataclass
class Run:
    """A finished process. A negative status is the signal that ended it."""

    command: list
    folder: Path
    pid: int
    status: int
    stdout: str
    stderr: str

    def file(self, prefix, pid=None):
        """The output PREFIX.PID, by default of the first process."""
        path = self.folder / f"{prefix}.{pid or self.pid}"
        assert path.exists(), f"no {path.name} among {sorted(os.listdir(self.folder))}\n{self.stderr}"
        return path

    def log_of(self, pid):
        return parse_log(self.stderr, pid)

    @cached_property
    def log(self):
        return self.log_of(self.pid)

    @cached_property
    def massif(self):
        return parse_massif(self.file("massif.out"))

    @cached_property
    def xtree(self):
        return parse_callgrind(self.file("xtmemory.kcg"))

    @cached_property
    def callgrind(self):
        return parse_callgrind(self.file("callgrind.out"))

    @cached_property
    def profile(self):
        return load_profile(self.file("memlab.out"))


def load_profile(path):
    """The native profile as plain JSON data. Anything but strict UTF-8 JSON fails."""
    return json.loads(Path(path).read_bytes().decode("utf-8"))


class Process(subprocess.Popen):
    """A running program with text pipes. As a context manager it kills whatever is left of its group."""

    def __init__(self, command, folder, env, **popen_options):
        self.folder = Path(folder)
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        super().__init__(
            [os.fspath(word) if isinstance(word, (bytes, os.PathLike)) else str(word) for word in command],
            cwd=folder,
            env=env,
            encoding="utf-8",
            errors="backslashreplace",
            start_new_session=True,
            **{**pipes, "preexec_fn": _prepare_child, **popen_options},
        )

    def __exit__(self, *error):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        super().__exit__(*error)

    def finish(self, stdin="", timeout=TIMEOUT_SECONDS):
        """Sends the rest of the input and waits. A crash of Valgrind itself fails the test."""
        with self:
            stdout, stderr = self.communicate(stdin, timeout)
        run = Run(self.args, self.folder, self.pid, self.returncode, stdout or "", stderr or "")
        print(f"$ cd {self.folder} && {' '.join(map(str, self.args))}\n{run.stderr[-6000:]}")
        assert not any(mark in run.stderr for mark in CRASH_MARKS), f"Valgrind crashed:\n{run.stderr}"
        return run


def _prepare_child():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A shell starts background jobs with these ignored, and children would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def environment(changes=None):
    """The same environment for every tool, so that programs allocate alike. A value of None unsets."""
    env = {key: value for key, value in os.environ.items() if not key.startswith(("VALGRIND", "PYTEST"))}
    env.update(LC_ALL="C", PATH=f"{env.get('PATH', '')}{os.pathsep}{TOOLS_BIN}")
    env.pop("DEBUGINFOD_URLS", None)
    if VALGRIND_LIB.is_dir():
        env["VALGRIND_LIB"] = str(VALGRIND_LIB)
    env.update(changes or {})
    return {key: str(value) for key, value in env.items() if value is not None}


class Valgrind:
    """valgrind.memlab(program, *options, args=[...]) gives a Run; so do memcheck, massif and callgrind."""

    def __init__(self, new_folder):
        self.new_folder = new_folder

    def start(self, tool, program, *options, args=(), env=None, folder=None, **popen_options):
        """Starts the program under the tool, or natively if the tool is None."""
        if tool == "memlab":
            assert VALGRIND_LIB.is_dir(), f"{VALGRIND_LIB} is missing: run make, or set MEMLAB_BUILD"
        if tool == "memcheck":
            # At its usual low addresses, stray integers such as ld.so's timings pass for pointers.
            options = ("--aspace-minaddr=0x200000000", *options)
        launcher = [VALGRIND, f"--tool={tool}", *options] if tool else []
        command = [*launcher, program, *args]
        return Process(command, folder or self.new_folder(), environment(env), **popen_options)

    def run(self, tool, program, *options, status=0, stdin="", timeout=TIMEOUT_SECONDS, **how):
        """Runs to the end and checks the exit status, unless that is given as None."""
        run = self.start(tool, program, *options, **how).finish(stdin, timeout)
        assert status in (None, run.status), f"status {run.status}, not {status}\n{run.stdout}{run.stderr}"
        return run

    def memlab(self, program, *options, **how):
        return self.run("memlab", program, *options, **how)

    def memcheck(self, program, *options, **how):
        """Starts from --leak-check=full, which is memlab's default."""
        return self.run("memcheck", program, "--leak-check=full", *options, **how)

    def massif(self, program, *options, **how):
        return self.run("massif", program, *options, **how)

    def callgrind(self, program, *options, **how):
        return self.run("callgrind", program, *options, **how)

    def native(self, program, *args, **how):
        return self.run(None, program, args=args, **how)
