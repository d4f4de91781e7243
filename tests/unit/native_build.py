# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds a C file of this folder natively, with the tool's files that its `// sources:` lines name."""

import functools
import re
import shlex
import subprocess
from pathlib import Path

from support.paths import BUILD, ROOT

UNITS = Path(__file__).parent
HOST = [UNITS / "native_host.c", ROOT / "tests/core/libc_host.c"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# Valgrind's strings, sorting and trees, which need nothing from the rest of it.
VALGRIND_PARTS = ("m_libcbase.o", "m_oset.o", "m_poolalloc.o", "m_xarray.o")


def _output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, check=False, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def _tool_flags():
    return shlex.split(_output_of("make", "-s", "print-tool-flags", cwd=BUILD).splitlines()[-1])


def _valgrind_parts(folder):
    archive = re.search(r"^TOOL_LIBS = (\S+)", (BUILD / "Makefile").read_text(), re.M)[1]
    names = _output_of("ar", "t", archive, cwd=folder).split()
    members = [name for name in names if name.endswith(VALGRIND_PARTS)]
    _output_of("ar", "x", archive, *members, cwd=folder)
    _output_of("ar", "rcs", "parts.a", *members, cwd=folder)
    return folder / "parts.a"


def build_native(source, folder, *flags, compiler="gcc"):
    """Returns the path of the program, which runs under ASan and UBSan."""
    names = " ".join(re.findall(r"^// sources: (.*)", source.read_text(), re.M)).split()
    sources = [source, *HOST, *(ROOT / "memlab" / name for name in names)]
    program = folder / source.stem
    flags = ["-g", "-O1", *_tool_flags(), *SANITIZERS, "-no-pie", *flags]
    _output_of(compiler, *flags, *sources, _valgrind_parts(folder), "-o", program, cwd=BUILD)
    return program
