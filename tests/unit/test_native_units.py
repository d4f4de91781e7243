# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds each test_*.c here with the tool's files that its `// sources:` line names, and runs it."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT

HERE = Path(__file__).parent
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# The core's strings, sorting and trees, which need nothing from the rest of it.
CORE_PARTS = ("m_libcbase.o", "m_oset.o", "m_poolalloc.o", "m_xarray.o")


def output_of(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def tool_flags():
    return shlex.split(output_of("make", "-s", "print-tool-flags", cwd=BUILD).splitlines()[-1])


@pytest.fixture(scope="module")
def core_parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")
    archive = re.search(r"^TOOL_LIBS = (\S+)", (BUILD / "Makefile").read_text(), re.M)[1]
    members = [
        name for name in output_of("ar", "t", archive, cwd=folder).split() if name.endswith(CORE_PARTS)
    ]
    output_of("ar", "x", archive, *members, cwd=folder)
    output_of("ar", "rcs", "parts.a", *members, cwd=folder)
    return folder / "parts.a"


@pytest.mark.parametrize("test", sorted(HERE.glob("test_*.c")), ids=lambda path: path.stem)
def test_passes_under_the_sanitizers(test, tool_flags, core_parts, tmp_path):
    names = " ".join(re.findall(r"^// sources: (.*)", test.read_text(), re.M)).split()
    sources = [test, HERE / "native_host.c", *(ROOT / "memlab" / name for name in names)]
    program = tmp_path / test.stem
    command = ["gcc", "-g", "-O1", *tool_flags, *SANITIZERS, "-no-pie", *sources, core_parts, "-o", program]
    built = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr

    # The tool keeps many tables until it exits.
    env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    run = subprocess.run([program], env=env, capture_output=True, text=True, timeout=120, check=False)
    assert run.returncode == 0, run.stderr
