# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the checkpoints that a run left, and sends monitor commands to a running one."""

import re
import subprocess

from support.paths import find_program
from support.running import load_profile


def checkpoints_in(folder, stem):
    """The profiles STEM.0001, STEM.0002... by their number."""
    names = (re.fullmatch(re.escape(stem) + r"\.(\d{4})", path.name) for path in sorted(folder.iterdir()))
    profiles = {int(name[1]): load_profile(folder / name[0]) for name in names if name}
    # A forked child's profile is STEM.PID.
    return {number: profile for number, profile in profiles.items() if "number" in profile["ending"]}


def checkpoints_of(run, pid=None):
    return checkpoints_in(run.folder, f"memlab.out.{pid or run.pid}")


def total(profile, metric):
    return sum(stack.get(metric, 0) for stack in profile["heaps"][0]["stacks"])


def monitor(process, *words):
    """The reply to a monitor command. vgdb wakes the process if it is idle."""
    command = [find_program("vgdb"), f"--pid={process.pid}", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
