# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a program under the native recorder."""

import shlex

from support.paths import VALGRIND_LIB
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
