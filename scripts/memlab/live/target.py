# SPDX-License-Identifier: GPL-2.0-or-later
"""A running program under memlab, reached through vgdb, which also wakes it when it is idle."""

import contextlib
import glob
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from memlab import installation
from memlab.errors import MemlabError
from memlab.names import file_name

_SHARED_MEMORY = re.compile(r" (/.*)-shared-mem-vgdb-\d+-by-(.*)-on-(.*)$", re.M)
_REPLY = re.compile(
    r"^(?:checkpoint (\d+)|profile): (\d+) bytes in (\d+) blocks, paused (\d+) ms\nfile: (.*)\n", re.M
)
_BUSY = "already speaks with"
_BUSY_PAUSE_S = 0.1


class GoneError(MemlabError):
    """The process has ended."""


class Written(NamedTuple):
    number: int  # 0 outside the series of checkpoints
    bytes: int
    blocks: int
    paused_ms: int
    path: str


def _tool(pid: int) -> str:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return file_name(os.readlink(f"/proc/{pid}/exe"))
    return ""


def runs_memlab(pid: int) -> bool:
    return bool(re.match(r"memlab-\w+-linux", _tool(pid)))


def _status(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the state on; none if the process has gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    return []


def _birth(pid: int) -> list[str]:
    """What tells a process from a later one with its pid."""
    return _status(pid)[19:20]


def _profiled_children(pid: int) -> list[int]:
    children = [
        int(name) for name in glob.glob("[0-9]*", root_dir="/proc") if _status(name)[1:2] == [str(pid)]
    ]
    return list(filter(runs_memlab, children))


def _resolve(pid: int) -> int:
    """The pid of `memlab run` stands for its program."""
    if _status(pid)[:1] in ([], ["Z"]):
        raise GoneError(f"there is no process {pid}")
    if runs_memlab(pid):
        return pid
    children = _profiled_children(pid)
    if len(children) == 1:
        return children[0]
    hint = (
        f"choose one of its children, {', '.join(map(str, children))}"
        if children
        else "start it with 'memlab run'"
    )
    raise MemlabError(f"process {pid} does not run under memlab; {hint}")


def _find_vgdb() -> str:
    """Valgrind's own, because the two must be of one version."""
    valgrind = shutil.which(installation.current.valgrind) or ""
    vgdb = shutil.which("vgdb", path=os.path.dirname(valgrind)) or shutil.which("vgdb")
    if not vgdb:
        raise MemlabError("cannot find vgdb, which comes with Valgrind")
    return vgdb


class Target:
    def __init__(self, pid: int, timeout_ms: int) -> None:
        self.timeout_s = max(1, round(timeout_ms / 1000))
        try:
            self.pid = _resolve(pid)
            self._birth = _birth(self.pid)
            maps = os.fsdecode(Path(f"/proc/{self.pid}/maps").read_bytes())
        except PermissionError:
            raise MemlabError(f"process {pid} is another user's; run this command as that user") from None
        # The channel's name has the process's own TMPDIR, user and host, which need not be ours.
        if not (channel := _SHARED_MEMORY.search(maps)):
            raise MemlabError(f"process {self.pid} takes no commands: it is still starting, or has --vgdb=no")
        if channel[3].endswith(" (deleted)"):
            raise MemlabError(f"process {self.pid} takes no commands: its files {channel[1]}-* were deleted")
        self._command = [_find_vgdb(), f"--pid={self.pid}", f"--vgdb-prefix={channel[1]}"]
        self._command.append(f"--cmd-time-out={self.timeout_s}")
        self._environment = {**os.environ, "LOGNAME": channel[2], "HOST": channel[3]}

    @property
    def is_running(self) -> bool:
        return runs_memlab(self.pid) and _birth(self.pid) == self._birth

    def lend(self, folder: str) -> None:
        """Let it write there, also when root watches another user's server."""
        owner = os.stat(f"/proc/{self.pid}").st_uid
        if os.geteuid() == 0 and owner != 0:
            os.chown(folder, owner, -1)

    def checkpoint(self, label: str = "") -> Written:
        return self._ask(f"checkpoint {label}".strip())

    def profile(self, path: str, *, with_search: bool) -> Written:
        return self._ask(f"profile {'full' if with_search else 'quick'} {path}")

    def _ask(self, request: str) -> Written:
        if _birth(self.pid) != self._birth:
            raise GoneError(f"process {self.pid} ended before it could answer")
        if _status(self.pid)[:1] == ["T"]:
            raise MemlabError(f"process {self.pid} is stopped; let it go on with 'kill -CONT {self.pid}'")
        deadline = time.monotonic() + self.timeout_s
        while _BUSY in (answer := self._exchange(request)) and time.monotonic() < deadline:
            time.sleep(_BUSY_PAUSE_S)
        if reply := _REPLY.search(answer):
            return Written(int(reply[1] or 0), int(reply[2]), int(reply[3]), int(reply[4]), reply[5])
        if not self.is_running:
            raise GoneError(f"process {self.pid} ended before it could answer")
        raise MemlabError(f"process {self.pid} wrote no profile: {self._cause(answer)}")

    def _exchange(self, request: str) -> str:
        # In a session of its own, Ctrl-C cannot end vgdb while it has the program's registers changed.
        process = subprocess.Popen(
            [*self._command, request],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            return os.fsdecode(process.communicate()[0])
        except KeyboardInterrupt:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=self.timeout_s)
            raise

    def _cause(self, answer: str) -> str:
        if warning := re.search(r"Warning: (.*)", answer):
            return warning[1]
        if _BUSY in answer:
            return "another vgdb or gdb is connected to it"
        if re.search(r"ptrace|Operation not permitted", answer, re.I):
            return "it is idle, and kernel.yama.ptrace_scope or a debugger keeps vgdb from waking it"
        if "did not handle a command" in answer:
            return f"no answer in {self.timeout_s} s; see --timeout"
        lines = [
            line for line in answer.splitlines() if line.strip() and not line.startswith("sending command")
        ]
        return lines[0] if lines else "vgdb gave no answer"
