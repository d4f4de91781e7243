# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a program as if the shell had started it: same environment, files, signals and ending."""

import ctypes
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

from memlab.running.file_list import FileList
from memlab.running.log import LastingLog

# Everything that one process may send another, except job control and the faults that are our own.
_PASSED_ON = signal.valid_signals() - {
    *(signal.SIGKILL, signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCHLD),
    *(signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGRTMAX),
}
_PR_SET_PDEATHSIG = 1


def original_environment() -> dict[bytes, bytes]:
    """As it was before Python started, which sets LC_CTYPE in the C locale."""
    environment = dict(os.environb)
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = file.read().split(b"\0")
    except OSError:
        return environment
    environment.pop(b"LC_CTYPE", None)
    environment.update((b"LC_CTYPE", entry[9:]) for entry in entries if entry.startswith(b"LC_CTYPE="))
    return environment


def run_to_end(
    command: Sequence[str],
    environment: Mapping[bytes, bytes],
    log: LastingLog | None = None,
    files: FileList | None = None,
) -> tuple[int, int]:
    """Return the pid and the exit status, which is negative for a signal."""
    awaited = {*_PASSED_ON, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it came ignored, the status would be lost
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)

    def prepare_child() -> None:
        # SIGKILL cannot be passed on, so the kernel is asked to do that.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if log:
            log.connect_child()

    try:
        process = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare_child)
        if files:
            files.start()  # its thread must have the signals blocked too
        while process.poll() is None:
            received = signal.sigwaitinfo(awaited)
            if received.si_signo != signal.SIGCHLD and _only_we_got(received, process.pid):
                process.send_signal(received.si_signo)
        if files:
            files.finish()
        return process.pid, process.returncode
    finally:
        while signal.sigtimedwait(awaited, 0):
            pass  # meant for the program, which has gone
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _only_we_got(received: signal.struct_siginfo, child: int) -> bool:
    """The terminal sends Ctrl-C to the whole group, and a second one makes many servers quit at once."""
    if received.si_code <= 0:  # sent by a process
        return received.si_pid != child
    return received.si_signo == signal.SIGHUP and os.getsid(0) == os.getpid()


def end_like(status: int) -> int:
    """Die of the program's signal, so that a shell or a supervisor sees the same ending."""
    if status >= 0:
        return status
    sys.stderr.flush()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    os.kill(os.getpid(), -status)
    return 128 - status
