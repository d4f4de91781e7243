# SPDX-License-Identifier: GPL-2.0-or-later
"""A running program under memlab. It answers by itself: nothing here stops it, signals it or traces it."""

import contextlib
import os
import socket
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.live import channel, processes
from memlab.model import Profile
from memlab.readers import read_profile
from memlab.units import format_duration

_LONGEST_ANSWER = 1 << 14
_RETRY_S = 0.05


class GoneError(MemlabError):
    """The process has ended."""


class Written(NamedTuple):
    number: int  # 0 outside the series of checkpoints
    bytes: int
    blocks: int
    paused_ms: int
    path: str


def _resolve(pid: int) -> int:
    """The pid of `memlab run` stands for its program."""
    if not processes.live_thread(pid):
        raise GoneError(f"there is no process {pid}")
    if channel.is_listening(pid):
        return pid
    if processes.runs_memlab(pid):
        raise MemlabError(f"process {pid} takes no commands: it is still starting, or has --vgdb=no")
    children = [each for each in processes.children(pid) if channel.is_listening(each)]
    if len(children) == 1:
        return children[0]
    hint = (
        f"choose one of its children, {', '.join(map(str, children))}"
        if children
        else "start it with 'memlab run'"
    )
    raise MemlabError(f"process {pid} does not run under memlab; {hint}")


class Target:
    def __init__(self, pid: int, timeout_ms: int) -> None:
        self.timeout_ms = timeout_ms
        self.pid = _resolve(processes.program_of(pid))
        self._birth = processes.birth(self.pid)

    @property
    def is_running(self) -> bool:
        return processes.birth(self.pid) == self._birth and bool(processes.live_thread(self.pid))

    def checkpoint(self, label: str = "") -> Written:
        return self._ask(f"checkpoint {label}")

    def profile(self, *, with_search: bool) -> tuple[Profile, int]:
        """With the milliseconds for which the program paused. It needs no right to write anywhere."""
        with open(os.memfd_create("memlab-profile"), "rb") as file:
            written = self._ask(f"profile {'full' if with_search else 'quick'}", [file.fileno()])
            profile = read_profile(f"/proc/self/fd/{file.fileno()}")
        return replace(profile, path=f"process {self.pid}"), written.paused_ms

    def _ask(self, request: str, files: Sequence[int] = ()) -> Written:
        deadline = time.monotonic() + self.timeout_ms / 1000
        while not (answer := self._exchange(request, files, deadline)):
            if time.monotonic() >= deadline:
                raise MemlabError(
                    f"process {self.pid} gave no answer in {format_duration(self.timeout_ms)}; see --timeout"
                )
            time.sleep(_RETRY_S)
        verdict, _, rest = answer.partition(" ")
        if verdict != "ok":
            raise MemlabError(f"process {self.pid} wrote no profile: {rest}")
        number, size, blocks, paused_ms, path = rest.split(" ", 4)
        return Written(int(number), int(size), int(blocks), int(paused_ms), path)

    def _exchange(self, request: str, files: Sequence[int], deadline: float) -> str:
        """Empty if it is worth trying again, as while the process starts another program."""
        if not self.is_running:
            raise GoneError(f"process {self.pid} ended before it could answer")
        if processes.is_stopped(self.pid):
            raise MemlabError(f"process {self.pid} is stopped; let it go on with 'kill -CONT {self.pid}'")
        with contextlib.suppress(BlockingIOError, TimeoutError):
            if connection := self._connect():
                with connection:
                    connection.settimeout(max(deadline - time.monotonic(), _RETRY_S))
                    # A refusal may come before the request has gone.
                    with contextlib.suppress(ConnectionError):
                        socket.send_fds(connection, [os.fsencode(request)], files)
                    return _answer_on(connection)
        return ""

    def _connect(self) -> socket.socket | None:
        try:
            connection = channel.connect(self.pid)
        except PermissionError:
            raise MemlabError(
                f"process {self.pid} is in a container; run this command inside it, or as root"
            ) from None
        program = processes.executable(self.pid)
        if (
            not connection
            and program
            and not program.startswith(("memlab-", "valgrind", "sh", "dash", "bash"))
        ):
            raise GoneError(f"process {self.pid} has replaced its program with one that is not under memlab")
        return connection


def _answer_on(connection: socket.socket) -> str:
    # If the process closed with our request unread, the first read reports just that.
    for _ in range(2):
        with contextlib.suppress(ConnectionError):
            return os.fsdecode(connection.recv(_LONGEST_ANSWER))
    return ""
