# SPDX-License-Identifier: GPL-2.0-or-later
"""Compiles and runs test programs for the other CPUs: x86 natively, ARM from its bundle under qemu-user."""

import fcntl
import os
import subprocess
from typing import NamedTuple

from support.compiling import Compiler
from support.paths import BUILD, PROGRAMS, ROOT, VALGRIND
from support.running import Process, Valgrind, environment


class Platform(NamedTuple):
    name: str
    valgrind_name: str
    word_size: int
    compiler_prefix: str = ""
    flags: tuple = ()
    qemu: str = ""

    @property
    def sysroot(self):
        return ROOT / ".tools" / f"sysroot-{self.name}"


PLATFORMS = [
    # Without gcc-multilib, -m32 does not find the kernel's headers.
    Platform("x86", "x86-linux", 4, flags=("-m32", "-idirafter", "/usr/include/x86_64-linux-gnu")),
    Platform("arm64", "arm64-linux", 8, "aarch64-linux-gnu-", qemu="qemu-aarch64"),
    Platform("armhf", "arm-linux", 4, "arm-linux-gnueabihf-", qemu="qemu-arm"),
]


# valgrind.h is the same for every CPU.
HEADERS = ("-idirafter", "/usr/include")
POLLING_PAUSE = (PROGRAMS / "platforms/polling.c", "-Wl,--wrap=pause")


class CrossCompiler(Compiler):
    def __init__(self, folder, platform):
        super().__init__(folder)
        self.platform = platform

    def __call__(self, source, *flags, compiler=None, name=None):
        compiler = compiler or ("gcc" if str(source).endswith(".c") else "g++")
        if self.platform.qemu and b"pause()" in (PROGRAMS / source).read_bytes():
            flags += POLLING_PAUSE
        compiler = self.platform.compiler_prefix + compiler
        return super().__call__(source, *self.platform.flags, *HEADERS, *flags, compiler=compiler, name=name)


def unpack_bundle(platform, folder):
    """Cross-builds as a user would, and gives the unpacked bundle's folder."""
    # The host's Valgrind, which `make check` names, is not the board's.
    env = {key: value for key, value in os.environ.items() if not key.startswith(("VALGRIND", "PKG_CONFIG"))}
    is_configured = BUILD / platform.name / "Makefile"
    with open(BUILD / f"{platform.name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        options = [] if is_configured.exists() else ["--enable-werror", "CFLAGS=-O2"]
        command = [ROOT / "scripts" / "cross-build", platform.name, *options]
        done = subprocess.run(
            command, env={**env, "MEMLAB_BUILD": str(BUILD)}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        subprocess.run(["tar", "-xf", done.stdout.strip(), "-C", folder], check=True)
    (unpacked,) = folder.iterdir()
    return unpacked


def bare_root(platform, folder):
    """A board's root folder that has libraries and nothing else: no Valgrind and no debug information."""
    (folder / "usr").mkdir()
    for libraries in ("lib", "usr/lib"):
        (folder / libraries).mkdir()
        for path in (platform.sysroot / libraries).glob("*linux*"):
            (folder / libraries / path.name).symlink_to(path)
    return folder


class EmulatedValgrind(Valgrind):
    """memlab runs from its bundle on a bare board, and the other tools in the sysroot."""

    def __init__(self, new_folder, platform, bundle):
        super().__init__(new_folder)
        self.platform = platform
        self.bundle = bundle
        self.board = bare_root(platform, new_folder())

    def start(self, tool, program, *options, args=(), env=None, folder=None, **popen_options):
        emulator = [self.platform.qemu, "-L", str(self.board if tool == "memlab" else self.platform.sysroot)]
        if tool == "memlab":
            launcher = [self.bundle / "valgrind", "--tool=memlab"]
            needs = {"MEMLAB_EMULATOR": " ".join(emulator), "VALGRIND_LIB": None}
        elif tool:
            tools = self.platform.sysroot / "usr/libexec/valgrind"
            launcher = [*emulator, tools / f"{tool}-{self.platform.valgrind_name}", f"--tool={tool}"]
            needs = {"VALGRIND_LAUNCHER": VALGRIND, "VALGRIND_LIB": tools}
        else:
            launcher, needs = emulator, {}
        command = [*launcher, *options, program, *args]
        return Process(
            command, folder or self.new_folder(), environment({**needs, **(env or {})}), **popen_options
        )
