# SPDX-License-Identifier: GPL-2.0-or-later
"""Valgrind's log on its way to standard error, with the lines kept that explain a failure."""

import contextlib
import glob
import os
import re
import resource
import select
import subprocess
import threading
from collections.abc import Sequence

from memlab.live.target import runs_memlab

_RESERVED_DESCRIPTORS = 12  # Valgrind raises the limit by as many, and keeps the program away from them
_EVIDENCE = re.compile(rb"unhandled (dwarf2|instruction)|debuginfo reader|Valgrind: +\"|Unrecognised instr")
_FRAME = re.compile(rb"==\d+== +at 0x")
_MOST_EVIDENCE = 64
_LONGEST_LINE = 4096
# With these the log goes elsewhere, or a traced child would need the descriptor after an exec.
_NOT_OURS = re.compile(r"--(log-(fd|file|socket)=|xml=yes|trace-children=yes)")


class LogTap:
    """A pipe whose writing end is among the descriptors that Valgrind reserves."""

    def __init__(self) -> None:
        self._limits = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._descriptor = min(soft + _RESERVED_DESCRIPTORS, hard) - 1
        self.option = f"--log-fd={self._descriptor}"
        self._log, self._writer = os.pipe()
        self._ended, self._end = os.pipe()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._evidence: dict[str, None] = {}
        self._partial = self._previous = b""

    @staticmethod
    def suits(options: Sequence[str]) -> bool:
        has_limit = min(resource.getrlimit(resource.RLIMIT_NOFILE)) > 2 * _RESERVED_DESCRIPTORS
        return has_limit and not any(map(_NOT_OURS.match, options))

    def connect_child(self) -> None:
        """Between fork and exec."""
        soft, hard = self._limits
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, self._descriptor + 1), hard))
        os.dup2(self._writer, self._descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._limits)

    def start(self) -> None:
        os.close(self._writer)
        self._thread.start()

    def finish(self) -> None:
        """Once the program has ended. A daemon that it forked keeps its log."""
        os.close(self._end)
        self._thread.join()
        if self._has_writer_under_valgrind():
            subprocess.Popen(["cat"], stdin=self._log, stdout=2, cwd="/", start_new_session=True)
        os.close(self._log)

    @property
    def evidence(self) -> str:
        return "\n".join(self._evidence)

    def _relay(self) -> None:
        while True:
            ready = select.select([self._log, self._ended], [], [])[0]
            # A read empties the pipe, so one more gets all that the program wrote.
            if self._log not in ready or not (data := os.read(self._log, 1 << 20)):
                return
            self._keep_evidence(data)
            with contextlib.suppress(OSError):  # Valgrind must never wait for a standard error that has gone
                while data:
                    select.select([], [2], [])
                    with contextlib.suppress(BlockingIOError):
                        data = data[os.write(2, data) :]
            if self._ended in ready:
                return

    def _keep_evidence(self, data: bytes) -> None:
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = partial[:_LONGEST_LINE]
        for line in lines:
            is_its_place = b"Unrecognised instr" in self._previous and _FRAME.match(line)
            if (is_its_place or _EVIDENCE.search(line)) and len(self._evidence) < _MOST_EVIDENCE:
                self._evidence[os.fsdecode(line)] = None
            self._previous = line

    def _has_writer_under_valgrind(self) -> bool:
        """What the program started with exec has the descriptor too, but will never use it."""
        poll = select.poll()
        poll.register(self._log, select.POLLHUP)
        if poll.poll(0):
            return False
        pipe = os.readlink(f"/proc/self/fd/{self._log}")
        for link in glob.glob(f"/proc/[0-9]*/fd/{self._descriptor}"):
            with contextlib.suppress(OSError):
                if os.readlink(link) == pipe and runs_memlab(int(link.split("/")[2])):
                    return True
        return False
