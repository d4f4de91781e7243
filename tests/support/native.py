# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a program under the native recorder."""

import contextlib
import os
import shlex
import subprocess
from pathlib import Path

from support.paths import MEMLAB_COMMAND, VALGRIND_LIB
from support.running import TIMEOUT_SECONDS, Process, environment

LIBRARY = VALGRIND_LIB / "libmemlab.so"
FAILURE_MARK = "memlab has failed"


def recorder_environment(*options, preload=(), env=None):
    """`preload` names further libraries, such as an allocator."""
    assert LIBRARY.exists(), f"{LIBRARY} is missing: run make, or set MEMLAB_BUILD"
    libraries = ":".join(map(str, [LIBRARY, *preload]))
    return environment(
        {"LD_PRELOAD": libraries, "MEMLAB_OPTIONS": shlex.join(map(str, options)), **(env or {})}
    )


class Native:
    """native.memlab(program, *options, args=[...]) gives a Run, as valgrind.memlab does."""

    def __init__(self, new_folder):
        self.new_folder = new_folder

    def start(self, program, *options, args=(), preload=(), env=None, folder=None, **popen_options):
        env = recorder_environment(*options, preload=preload, env=env)
        return Process([program, *args], folder or self.new_folder(), env, **popen_options)

    def memlab(self, program, *options, status=0, stdin="", timeout=TIMEOUT_SECONDS, **how):
        """Runs to the end and checks the exit status, unless that is given as None."""
        run = self.start(program, *options, **how).finish(stdin, timeout)
        assert FAILURE_MARK not in run.stderr, run.stderr
        assert status in (None, run.status), f"status {run.status}, not {status}\n{run.stdout}{run.stderr}"
        return run


LIFE = "native/life.c"


def start_in_namespaces(native, program, *options, flags=(), script="", steps=(), **how):
    """As root, after `unshare` with these flags and a line of shell. Any other user becomes root first."""
    flags = [*flags, *([] if os.geteuid() == 0 else ["--map-root-user", "--map-auto"])]
    variables = [f"LD_PRELOAD={LIBRARY}", f"MEMLAB_OPTIONS={shlex.join(map(str, options))}"]
    command = ["unshare", *flags, "sh", "-ec", f'{script}\nexec env "$@"', "sh", *variables, program, *steps]
    return Process(command, how.pop("folder", None) or native.new_folder(), environment(), **how)


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(word) for path in lists for word in path.read_text().split()]


def has_ended(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    return True


def memlab(*words, folder, status=0):
    """The output of the memlab command."""
    command = [MEMLAB_COMMAND, *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr
