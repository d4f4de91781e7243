# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs memlab-inspector, which alone touches the process."""

import os
import subprocess
from collections.abc import Sequence

from memlab import installation
from memlab.errors import MemlabError
from memlab.live import processes
from memlab.live.target import GoneError
from memlab.reports.output import warn

_GONE = 3
_NOT_NOW = 4
_KILLED = -9
_STACK_START_FIELD = 25


class NotNowError(MemlabError):
    """The cause may pass, so a later inspection can succeed."""


def program_mark(pid: int) -> list[str]:
    """Changes with an exec, which moves the stack. Empty once the process has ended."""
    thread = processes.live_thread(pid)
    fields = processes.read_proc(f"{thread}/stat").rpartition(")")[2].split() if thread else []
    return fields[_STACK_START_FIELD:][:1]


def has_called_exec(pid: int, old_mark: list[str]) -> bool:
    return bool(old_mark) and program_mark(pid) not in ([], ["0"], old_mark)


class Inspector:
    """Says each remark once, however often it runs."""

    def __init__(self) -> None:
        folder = installation.current.valgrind_lib or os.environ.get("VALGRIND_LIB", "")
        self._path = os.path.join(folder, "memlab-inspector")
        if not folder or not os.access(self._path, os.X_OK):
            raise MemlabError(
                f"memlab-inspector is not in {folder or '$VALGRIND_LIB'}; run make, or make install"
            )
        self._said: set[str] = set()

    def visit(self, verb: str, pid: int, words: Sequence[str], output: int) -> None:
        """An exec makes the inspector fail at whatever step it is, and that step's message would mislead."""
        mark = program_mark(pid)
        try:
            self.run([verb, str(pid), *words], output)
        except MemlabError:
            if has_called_exec(pid, mark):
                raise NotNowError(f"process {pid} has just called exec; try again") from None
            raise

    def run(self, words: Sequence[str], output: int = subprocess.DEVNULL) -> None:
        """In a session of its own, so that keys at the terminal do not reach it."""
        with subprocess.Popen(
            [self._path, *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as child:
            try:
                lines = os.fsdecode(child.communicate()[1]).splitlines()
            except KeyboardInterrupt:
                # SIGTERM waits until it has let go of the process.
                child.terminate()
                child.communicate()
                raise
        lines = [line.removeprefix("memlab: ") for line in lines if line.strip()]
        cause = lines.pop() if lines and child.returncode > 0 else ""
        for line in lines:
            if line not in self._said:
                self._said.add(line)
                warn(line)
        if child.returncode == _GONE:
            raise GoneError(cause)
        if child.returncode == _NOT_NOW:
            raise NotNowError(cause)
        if child.returncode == _KILLED:
            raise MemlabError("the inspector was killed, perhaps for lack of memory; the process goes on")
        if child.returncode:
            raise MemlabError(cause or f"the inspector has failed with status {child.returncode}")
