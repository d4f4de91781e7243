# SPDX-License-Identifier: GPL-2.0-or-later
"""Helps to watch a program that is still running, and to give it the rights of root."""

import os
import time

from support.paths import VALGRIND

DAEMON = "lifetime/daemon.c"
PATIENCE_S = 60


def eventually(condition):
    """Its first true value. The time only bounds a failure."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return value


def start_as_root(valgrind, program, *options, steps=(), namespaces=(), **how):
    """Any other user becomes root in a user namespace, which needs a range of ids in /etc/subuid."""
    flags = [*namespaces, *([] if os.geteuid() == 0 else ["--map-root-user", "--map-auto"])]
    words = [*flags, VALGRIND, "--tool=memlab", *options, program, *steps]
    return valgrind.start(None, "unshare", args=words, **how)


def is_waiting(process):
    return process.stdout.readline() == "waiting\n"
