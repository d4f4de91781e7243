# SPDX-License-Identifier: GPL-2.0-or-later
"""A recording in a process that `memlab attach` has entered. It ends when our socket closes."""

import contextlib
import os
import select
import socket
import subprocess
import time
from collections.abc import Sequence
from typing import BinaryIO

from memlab.errors import MemlabError
from memlab.inspecting.inspector import Inspector
from memlab.live.target import GoneError
from memlab.symbols.analyser import analyser_path

_LONGEST_ANSWER = 1 << 14
_LONGEST_WAIT_S = 3600


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class Recording(contextlib.AbstractContextManager["Recording"]):
    def __init__(self, inspector: Inspector, pid: int, words: Sequence[str]) -> None:
        self._pid = pid
        ours, theirs = _socket_pair()
        with ours, theirs:
            inspector.visit("attach", pid, words, theirs.fileno())
            self._socket = socket.socket(fileno=socket.recv_fds(ours, _LONGEST_ANSWER, 1)[1][0])
        self._analysers: list[subprocess.Popen[bytes]] = []
        self._analyser_requests: list[socket.socket] = []

    def __exit__(self, *error: object) -> None:
        for each in (self._socket, *self._analyser_requests):
            each.close()
        for analyser in self._analysers:
            analyser.kill()
            analyser.wait()

    def offer_analyser(self) -> None:
        """The process may not be able to start one itself, in a container or as another user."""
        if analyser_path():
            ours, theirs = _socket_pair()
            self._analyser_requests.append(ours)
            with theirs:
                self.tell("analyser", [theirs.fileno()])

    def tell(self, request: str, files: Sequence[int] = ()) -> None:
        """If the process has ended, the next answer says so."""
        with contextlib.suppress(ConnectionError):
            socket.send_fds(self._socket, [request.encode()], files)

    def ask(self, request: str, files: Sequence[int] = ()) -> None:
        self.tell(request, files)
        answer = ""
        with contextlib.suppress(ConnectionError):
            while not self._has_news(_LONGEST_WAIT_S):
                continue
            answer = os.fsdecode(self._socket.recv(_LONGEST_ANSWER))
        if not answer:
            raise GoneError(f"process {self._pid} has ended")
        verdict, _, cause = answer.partition(" ")
        if verdict != "ok":
            raise MemlabError(f"process {self._pid} wrote no profile: {cause}")

    def write_profile(self, file: BinaryIO) -> None:
        self.ask("profile full", [file.fileno()])

    def wait(self, seconds: float) -> None:
        """Ends early if the process does."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and not self._has_news(min(left, _LONGEST_WAIT_S)):
            continue

    def _has_news(self, seconds: float) -> bool:
        """Starts the analysers that are asked for meanwhile."""
        ready = select.select([self._socket, *self._analyser_requests], [], [], seconds)[0]
        for requests in set(ready) - {self._socket}:
            self._start_analyser(requests)
        return self._socket in ready

    def _start_analyser(self, requests: socket.socket) -> None:
        message, files, *_ = socket.recv_fds(requests, _LONGEST_ANSWER, 1)
        if not message and not files:
            self._analyser_requests.remove(requests)
            requests.close()
        self._analysers = [each for each in self._analysers if each.poll() is None]
        for file in files:
            self._analysers.append(
                subprocess.Popen(
                    [analyser_path() or ""],
                    stdin=file,
                    stdout=file,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            )
            os.close(file)
