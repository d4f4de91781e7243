# SPDX-License-Identifier: GPL-2.0-or-later
"""A pseudo-terminal for a program's standard files."""

import contextlib
import fcntl
import os
import struct
import termios

from support.running import Process


class Terminal:
    def __init__(self, columns=100):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.shown = b""

    def start(self, command, folder, env):
        """The terminal controls the program, so that typing Ctrl-C signals it."""
        files = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        process = Process(
            ["env", "--default-signal", *command], folder, env, **files, preexec_fn=_take_control
        )
        os.close(self.slave)
        return process

    def type(self, text):
        os.write(self.master, text.encode())

    def wait_for(self, text):
        while text.encode() not in self.shown:
            self.shown += os.read(self.master, 65536)

    def read_to_end(self):
        with contextlib.suppress(OSError), open(self.master, "rb", buffering=0) as screen:
            while chunk := screen.read(65536):
                self.shown += chunk
        return self.shown.decode().replace("\r\n", "\n")


def _take_control():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
