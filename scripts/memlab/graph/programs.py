# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs gprof2dot and Graphviz's dot."""

import importlib.util
import shutil
import subprocess
import sys

from memlab.errors import MemlabError
from memlab.names import printable


def find_gprof2dot() -> list[str]:
    if program := shutil.which("gprof2dot"):
        return [program]
    # pip's --user puts the script in a folder that is often not on PATH.
    if (module := importlib.util.find_spec("gprof2dot")) and module.origin:
        return [sys.executable, module.origin]
    raise MemlabError(
        "gprof2dot is not installed: 'pipx install gprof2dot', 'pip install gprof2dot' "
        "or 'conda install -c conda-forge gprof2dot'"
    )


def find_dot() -> list[str]:
    if program := shutil.which("dot"):
        return [program]
    raise MemlabError(
        "Graphviz's dot is not installed: 'apt install graphviz' or 'dnf install graphviz'; "
        "a .dot file can be written without it"
    )


def filter_through(name: str, command: list[str], text: str) -> bytes:
    """The program's output for this input. Its warnings are passed on."""
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    complaints = done.stderr.decode(errors="replace").strip().splitlines()
    if done.returncode or not done.stdout:
        raise MemlabError(f"{name} failed: {complaints[-1] if complaints else f'status {done.returncode}'}")
    for line in complaints:
        print(printable(line), file=sys.stderr)
    return done.stdout
