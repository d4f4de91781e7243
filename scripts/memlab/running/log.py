# SPDX-License-Identifier: GPL-2.0-or-later
"""Keeps the log of traced children on our standard error, wherever the program sends theirs."""

import contextlib
import os
import resource

_RESERVED_DESCRIPTORS = 24  # Valgrind and the tool raise the limit by as many, and keep them from the program
_MOST_EXECS = 64  # in a row, each of which raises the limit again


class LastingLog:
    """A copy of standard error beyond the descriptors that Valgrind leaves to the program."""

    def __init__(self) -> None:
        self._limits = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._descriptor = min(soft + _RESERVED_DESCRIPTORS * _MOST_EXECS, hard) - 1
        self.option = f"--log-fd={self._descriptor}"

    @staticmethod
    def is_possible() -> bool:
        with contextlib.suppress(OSError):
            os.fstat(2)
            return min(resource.getrlimit(resource.RLIMIT_NOFILE)) > 2 * _RESERVED_DESCRIPTORS
        return False

    def connect_child(self) -> None:
        """Between fork and exec."""
        soft, hard = self._limits
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, self._descriptor + 1), hard))
        os.dup2(2, self._descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._limits)
