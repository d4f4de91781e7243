# SPDX-License-Identifier: GPL-2.0-or-later
"""The files of one run, as its processes tell of them."""

import contextlib
import os
import socket
import threading

_LONGEST_MESSAGE = 1 << 13
_PROFILE, _FAILED = "p", "f"


class FileList:
    """Made before the run starts. memlab/files/file_list.h has the other end."""

    def __init__(self) -> None:
        self._ours, self._theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._theirs.set_inheritable(True)
        self.option = f"--file-list-fd={self._theirs.fileno()}"
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._profiles: set[str] = set()
        self._failed: set[str] = set()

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
            if news == _FAILED:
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
