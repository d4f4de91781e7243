# SPDX-License-Identifier: GPL-2.0-or-later
"""What the processes of one run tell about their files, and about instructions that they died of."""

import contextlib
import os
import socket
import threading

_LONGEST_MESSAGE = 1 << 13
_PROFILE, _FAILED, _AVX_512, _UNKNOWN_INSTRUCTION = "p", "f", "v", "i"


class FileList:
    """Made before the run starts. The tool's file_list.h has the other end."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._theirs.set_inheritable(True)
        self.option = f"--file-list-fd={self._theirs.fileno()}"
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._profiles: set[str] = set()
        self._failed: set[str] = set()
        self.fatal_instructions: dict[str, bool] = {}  # by place: whether it is AVX-512

    def start(self) -> None:
        self._theirs.close()
        self._thread.start()

    def finish(self) -> None:
        """Once the program has ended. A daemon that it forked is not waited for."""
        self._ours.shutdown(socket.SHUT_RD)
        self._thread.join()
        self._ours.close()

    @property
    def profiles(self) -> list[str]:
        return sorted(map(_from_here, filter(os.path.isfile, self._profiles)))

    @property
    def lost(self) -> list[str]:
        """Those whose last writing failed."""
        return sorted(map(_from_here, self._failed))

    def _listen(self) -> None:
        while message := os.fsdecode(self._ours.recv(_LONGEST_MESSAGE)):
            news, path = message[0], message[1:]
            if news in (_AVX_512, _UNKNOWN_INSTRUCTION):
                self.fatal_instructions[path] = news == _AVX_512
            elif news == _FAILED:
                self._failed.add(path)
            else:
                self._failed.discard(path)
            if news == _PROFILE:
                self._profiles.add(path)


def _from_here(path: str) -> str:
    with contextlib.suppress(OSError):
        inside = path.removeprefix(os.path.join(os.getcwd(), ""))
        return f"./{inside}" if inside.startswith("-") else inside
    return path
