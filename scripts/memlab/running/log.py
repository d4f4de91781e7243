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
from collections.abc import Mapping

from memlab.live.processes import runs_memlab
from memlab.running.records import HeldRecords

_RESERVED_DESCRIPTORS = 24  # Valgrind and the tool raise the limit by as many, and keep them from the program
_EVIDENCE = re.compile(rb"unhandled instruction|Unrecognised instr|create shared_mem")
_FRAME = re.compile(rb"==\d+== +at 0x")
_MOST_EVIDENCE = 64
_LONGEST_LINE = 4096
_MOST_EXECS = 64  # in a row under --trace-children=yes, each of which raises the limit again
_TICK_S = 1


class LogTap:
    """A pipe whose writing end is beyond the descriptors that Valgrind leaves to the program."""

    def __init__(self, *, holds_records: bool, follows_exec: bool) -> None:
        self._limits = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._descriptor = min(soft + _RESERVED_DESCRIPTORS * _MOST_EXECS, hard) - 1
        self.option = f"--log-fd={self._descriptor}"
        self._log, self._writer = os.pipe()
        self._ended, self._end = os.pipe()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._evidence: dict[str, None] = {}
        self._partial = self._previous = b""
        self._records = HeldRecords() if holds_records else None
        self._follows_exec = follows_exec

    @staticmethod
    def is_possible() -> bool:
        return min(resource.getrlimit(resource.RLIMIT_NOFILE)) > 2 * _RESERVED_DESCRIPTORS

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
        else:
            self._pass_on_pending()
        os.close(self._log)

    def show_unreported(self, reported: Mapping[int, int]) -> None:
        """`reported` has the definitely lost blocks of each pid that the report covers."""
        if self._records:
            _show(self._records.unreported(reported))

    @property
    def evidence(self) -> str:
        return "\n".join(self._evidence)

    def _relay(self) -> None:
        while True:
            ready = select.select([self._log, self._ended], [], [], _TICK_S)[0]
            # A read empties the pipe, so one more gets all that the program wrote.
            if not self._pass_on_pending() or self._ended in ready:
                return
            if self._records:
                _show(self._records.overdue(runs_memlab))

    def _pass_on_pending(self) -> bool:
        """Whether more may come."""
        if not select.select([self._log], [], [], 0)[0]:
            return True
        data = os.read(self._log, 1 << 20)
        self._keep_evidence(data)
        _show(self._records.filter(data) if self._records else data)
        return bool(data)

    def _keep_evidence(self, data: bytes) -> None:
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = partial[:_LONGEST_LINE]
        for line in lines:
            is_its_place = b"Unrecognised instr" in self._previous and _FRAME.match(line)
            if (is_its_place or _EVIDENCE.search(line)) and len(self._evidence) < _MOST_EVIDENCE:
                self._evidence[os.fsdecode(line)] = None
            self._previous = line

    def _has_writer_under_valgrind(self) -> bool:
        """What the program started with an untraced exec has the descriptor too, but will never use it."""
        poll = select.poll()
        poll.register(self._log, select.POLLHUP)
        if poll.poll(0):
            return False
        if self._follows_exec:  # a writer may be between two programs
            return True
        pipe = os.readlink(f"/proc/self/fd/{self._log}")
        for link in glob.glob(f"/proc/[0-9]*/fd/{self._descriptor}"):
            with contextlib.suppress(OSError):
                if os.readlink(link) == pipe and runs_memlab(int(link.split("/")[2])):
                    return True
        return False


def _show(data: bytes) -> None:
    rest = memoryview(data)
    with contextlib.suppress(OSError):  # Valgrind must never wait for a standard error that has gone
        while rest:
            select.select([], [2], [])
            with contextlib.suppress(BlockingIOError):
                rest = rest[os.write(2, rest) :]
