# SPDX-License-Identifier: GPL-2.0-or-later
"""Compiles test programs, once for each set of flags."""

import fcntl
import hashlib
import os
import subprocess

from support.paths import PROGRAMS, ROOT, VALGRIND_HEADERS

# DWARF 4, because Valgrind 3.19 cannot read all of clang's DWARF 5.
COMMON_FLAGS = ["-g", "-gdwarf-4", "-O0", "-pthread", f"-I{PROGRAMS}", f"-I{ROOT / 'memlab'}"]
# Programs make the requests of the Valgrind under test. The system's folder must keep its place in the order.
if not VALGRIND_HEADERS.samefile("/usr/include"):
    COMMON_FLAGS += ["-isystem", str(VALGRIND_HEADERS)]


class Compiler:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, source, *flags, compiler=None, name=None):
        """Returns the path of the binary.

        The source is absolute or relative to tests/programs. Flags come last, so they may override -O0
        and name libraries or further sources. The name is the binary's, by default the source's stem.
        """
        source = PROGRAMS / source
        compiler = compiler or ("gcc" if source.suffix in (".c", ".S") else "g++")
        command = [compiler, *COMMON_FLAGS, str(source), *map(str, flags)]
        key = hashlib.sha256(repr((command, name)).encode() + source.read_bytes()).hexdigest()[:12]
        binary = self.folder / key / (name or source.stem)
        binary.parent.mkdir(parents=True, exist_ok=True)
        with open(binary.parent / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not binary.exists():
                partial = binary.parent / ".partial"
                done = subprocess.run([*command, "-o", partial], capture_output=True, timeout=300)
                assert done.returncode == 0, f"{command} failed:\n{done.stderr.decode(errors='replace')}"
                os.rename(partial, binary)
        return binary
