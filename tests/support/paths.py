# SPDX-License-Identifier: GPL-2.0-or-later
"""Where the sources, the build and the outside programs are."""

import os
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("MEMLAB_BUILD") or ROOT / "build").resolve()
VALGRIND_LIB = BUILD / "valgrind-lib"
MEMLAB_COMMAND = BUILD / "bin" / "memlab"
TOOLS_BIN = ROOT / ".tools" / "bin"


def build_setting(name):
    """What configure found, such as CC; or nothing if it has not run."""
    makefile = BUILD / "Makefile"
    match = makefile.exists() and re.search(rf"^{name} = *(.*)", makefile.read_text(), re.MULTILINE)
    return match[1].strip() if match else ""


VALGRIND = os.environ.get("VALGRIND") or build_setting("VALGRIND") or "valgrind"
# The folder that has valgrind/valgrind.h.
VALGRIND_HEADERS = Path(build_setting("VALGRIND_BIN_DIR") or "/usr/bin").parent / "include"


def find_program(name):
    """The path of a program that a test needs. Valgrind's own scripts come from the Valgrind under test."""
    folders = [os.path.dirname(VALGRIND), str(TOOLS_BIN), os.environ.get("PATH", "")]
    found = shutil.which(name, path=os.pathsep.join(filter(None, folders)))
    assert found, f"{name} is not installed; scripts/test installs what the tests need"
    return found


def line_of(source, marker):
    """The number of the one line of a test program that holds the marker."""
    lines = (PROGRAMS / source).read_text().splitlines()
    numbers = [number for number, line in enumerate(lines, 1) if marker in line]
    assert len(numbers) == 1, f"{marker!r} is on {len(numbers)} lines of {source}"
    return numbers[0]
