# SPDX-License-Identifier: GPL-2.0-or-later
"""What /proc tells about a process. A process that has gone gives empty answers."""

import contextlib
import glob
import os
import re
from pathlib import Path

from memlab.names import file_name


def read_proc(path: str) -> str:
    with contextlib.suppress(OSError):
        return Path("/proc", path).read_text(errors="replace")
    return ""


def _status(path: int | str) -> list[str]:
    """The fields of `stat` from the state on."""
    return read_proc(f"{path}/stat").rpartition(")")[2].split()


def live_thread(pid: int) -> str:
    """Its folder within /proc. Once the main thread has left, only the others have the process's details."""
    threads = glob.glob(f"{pid}/task/*", root_dir="/proc")
    return next((thread for thread in threads if _status(thread)[:1] not in ([], ["Z"], ["X"])), "")


def is_stopped(pid: int) -> bool:
    return _status(live_thread(pid))[:1] == ["T"]


def birth(pid: int) -> list[str]:
    """What tells a process from a later one with its pid."""
    return _status(pid)[19:20]


def all_pids() -> list[int]:
    return [int(name) for name in glob.glob("[0-9]*", root_dir="/proc")]


def children(pid: int) -> list[int]:
    return [each for each in all_pids() if _status(each)[1:2] == [str(pid)]]


def program_of(pid: int) -> int:
    """The recorder's own tasks have the program's command line, so `pidof` gives them too."""
    while read_proc(f"{pid}/comm") in ("memlab-companio\n", "memlab-snapshot\n") and (status := _status(pid)):
        pid = int(status[1])
    return pid


def own_pid(pid: int) -> int:
    """The number by which the process knows itself, which is another one inside a container."""
    found = re.search(r"^NSpid:.*\s(\d+)$", read_proc(f"{pid}/status"), re.M)
    return int(found[1]) if found else pid


def executable(pid: int) -> str:
    with contextlib.suppress(OSError):
        return file_name(os.readlink(f"/proc/{live_thread(pid)}/exe"))
    return ""


def runs_memlab(pid: int) -> bool:
    return bool(re.match(r"memlab-\w+-linux", executable(pid)))
