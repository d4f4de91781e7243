# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs tests/programs/walks, which walks its own heap, with the allocators of Debian's releases."""

import functools
import json
import subprocess
from pathlib import Path
from typing import NamedTuple

from support.paths import BUILD, PROGRAMS, ROOT
from support.running import environment

SOURCES = ROOT / "memlab"
WALKER_FOLDERS = ("core/support", "image/model", "image/unwinding", "image/walkers")
TRIPLES = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu", "armhf": "arm-linux-gnueabihf"}
EMULATORS = {"amd64": [], "arm64": ["qemu-aarch64"], "armhf": ["qemu-arm"]}
OLDEST = "bullseye"


class System(NamedTuple):
    cpu: str
    release: str
    allocator: str = "glibc"  # or "static", or "jemalloc"

    def __str__(self):
        return "-".join(self)


KNOWN_SYSTEMS = {
    System("amd64", "bullseye"): "glibc 2.31",
    System("amd64", "bookworm"): "glibc 2.36",
    System("amd64", "trixie"): "glibc 2.41",
    System("amd64", "bullseye", "static"): "glibc",
    System("amd64", "trixie", "static"): "glibc",
    System("amd64", "bullseye", "jemalloc"): "jemalloc 5.2.1",
    System("amd64", "bookworm", "jemalloc"): "jemalloc 5.3.0",
    # Built for addresses of 57 bits.
    System("amd64", "trixie", "jemalloc"): "jemalloc 5.3.0",
    System("amd64", "forky", "jemalloc"): "jemalloc 5.3.1",
    System("arm64", "bullseye"): "glibc 2.31",
    System("arm64", "trixie"): "glibc 2.41",
    # Built for pages of 64 KiB.
    System("arm64", "bullseye", "jemalloc"): "jemalloc 5.2.1",
    System("arm64", "trixie", "jemalloc"): "jemalloc 5.3.0",
    System("armhf", "bullseye"): "glibc 2.31",
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=3000, check=False, **options)
    assert done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


@functools.cache
def sysroot(cpu, release):
    return Path(run(ROOT / "scripts/make-sysroot", cpu, release).strip())


def library_folders(cpu, release):
    return [sysroot(cpu, release) / folder / TRIPLES[cpu] for folder in ("lib", "usr/lib")]


def library(cpu, release, pattern):
    return next(path for folder in library_folders(cpu, release) for path in folder.glob(pattern))


def walker_sources():
    return [path for folder in WALKER_FOLDERS for path in sorted((SOURCES / folder).glob("*.c"))]


def is_exact(result):
    differences = ("refusal", "invented", "missed", "unread", "wrong_size")
    return not any(result[name] for name in differences) and result["unread_bytes"] == [0, 0, 0]


class Walks:
    def __init__(self, folder):
        self.folder = folder
        self.objects = functools.cache(self._compile)
        self.program = functools.cache(self._link)

    def _compile(self, cpu):
        folder = self.folder / cpu
        folder.mkdir(parents=True, exist_ok=True)
        sources = [PROGRAMS / f"walks/{name}.c" for name in ("walked", "checking", "stepping", "workload")]
        if cpu != "amd64":
            sources += [*walker_sources(), SOURCES / "common/system/descriptors.c"]
            sources += [SOURCES / f"image/runtime/{name}.c" for name in ("memory", "sort", "log")]
            sources += [
                SOURCES / f"image/sources/{name}.c"
                for name in ("own_process", "mappings", "page_map", "proc_files")
            ]
        flags = ["-D_GNU_SOURCE", "-fno-strict-aliasing", "-fno-builtin", f"-I{SOURCES}"]
        run(f"{TRIPLES[cpu]}-gcc", *flags, "-c", *sources, cwd=folder)
        return [*folder.glob("*.o"), *([BUILD / "hosted/libmemlab-image.a"] if cpu == "amd64" else [])]

    def _link(self, cpu, release, *flags):
        """A dynamic program that is linked for the oldest release runs on all."""
        program = self.folder / cpu / f"walked-{release}-{len(flags)}"
        threads = "-pthread" if "-static" in flags else library(cpu, release, "libpthread.so.0")
        if "-static" in flags and release == OLDEST:
            flags += ("-Wl,--defsym=_dl_find_object=0",)  # a newer libgcc calls it to throw an exception
        roots = [f"--sysroot={sysroot(cpu, release)}", f"-B{library_folders(cpu, release)[1]}"]
        run(f"{TRIPLES[cpu]}-gcc", *roots, *self.objects(cpu), threads, *flags, "-o", program)
        return program

    def run(self, system, *, env=None, folder=None, program=None, **settings):
        """Gives what the program has printed, by the names of its walks."""
        cpu, release, allocator = system
        if allocator == "static":
            command = [self.program(cpu, release, "-static")]
        else:
            paths = ":".join(map(str, library_folders(cpu, release)))
            command = [library(cpu, release, "ld-linux*.so.?"), "--library-path", paths]
            if allocator != "glibc":
                command += ["--preload", "libjemalloc.so.2" if allocator == "jemalloc" else allocator]
            command.append(program or self.program(cpu, OLDEST))
        arguments = [f"{name}={int(value)}" for name, value in settings.items()]
        output = run(*EMULATORS[cpu], *command, *arguments, env=environment(env or {}), cwd=folder)
        return {result["name"]: result for result in map(json.loads, output.splitlines())}
