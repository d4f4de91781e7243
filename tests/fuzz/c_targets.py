# SPDX-License-Identifier: GPL-2.0-or-later
"""The tool's parsers under libFuzzer: how each tests/unit/fuzz_*.c is built, seeded and run."""

import os
import re
import struct
import subprocess

from support.inspecting import NT_FILE, PROGRAM_HEADER, elf_note
from support.paths import PROGRAMS, ROOT
from unit.native_build import UNITS, build_native

# Valgrind's own string functions are not instrumented: they would hide overruns and guide nobody.
_FROM_LIBC = "strlen strcmp strncmp strcasecmp strstr strspn strcspn memcpy memcmp"
_FLAGS = [
    "-fsanitize=fuzzer",
    "-D_GNU_SOURCE=",
    "-includestddef.h",  # UBSan objects to Valgrind's own offsetof
    "-Wl,--unresolved-symbols=ignore-all",  # of functions that no parser calls
    *(f"-DvgPlain_{name}={name}" for name in _FROM_LIBC.split()),
]
_OPTIONS = """
    --depth=30 --heap-admin=8 --threshold=1.5% --malloc-fill=0xAB --leak-check=full --xtree-leak=yes
    --show-leak-kinds=definite,possible --leak-check-heuristics=none --show-reachable=no --alloc-fn=x*
    --ignore-ranges=0x1000-0x1fff,0x8000-0xffffffffffffffff --ignore-range-below-sp=8192-8189
    --massif-out-file=a.%p --freelist-vol=1.5GiB --freelist-vol=200MB --freelist-vol=18446744073709551615
    --freelist-vol=16777215.9999999T --freelist-vol=1.0000001 =250ms =1.5min =0.0000001s =6h
    --checkpoint-every=30s --checkpoint-growth=100M --heap-limit=2G --keep-checkpoints=4294967295
    --keep-checkpoints=all --track=gl,mmap --track-free=put:ptr=arg2 --holders=5 --holders-at=peak
    --allocator=program --event-log=a --event-log-max-size=1k --call-graph=yes --collect-atstart=auto
    --files-before-exec=0,1,2,3,4,5,4294967295
"""
_EXPRESSION_SPEC = """\
heap h: kind=handles, names=optional
let n = min(u8(arg1), i32(-arg2)) << 3 | strlen(arg3) % 7 / max(read16(arg1), 0x10)
table t: 1=2, 3=4
set bind: s[thread, arg1]=arg2[1] and not *arg3 or 1 >= 2
alloc a::b<c>(int, char*) | operator new[]: size=n * t[arg16] + s[1, 2], ptr=arg1[i], count=2
"""


def _option_seeds():
    return [option.encode() for option in _OPTIONS.split()]


def _spec_seeds():
    shipped = sorted((ROOT / "memlab" / "valgrind" / "watch" / "specs").glob("*.spec"))
    texts = [re.sub(rb"#.*\n", b"\n", path.read_bytes()) for path in shipped]
    return [*texts, _EXPRESSION_SPEC.encode(), b"--track-alloc=get:size=arg2:pool=arg1"]


def small_library(path, compiler, *flags):
    """A few kilobytes, most of them debug information."""
    layout = ["-nostdlib", "-shared", "-fPIC", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"]
    subprocess.run([compiler, *flags, *layout, PROGRAMS / "fuzz" / "variables.cpp", "-o", path], check=True)
    return path


def _core_seeds():
    """A core for each CPU: one thread, a file with its first page, a heap page and a missing one."""
    library = b"\x7fELF\2".ljust(4096, b"\0")
    files = struct.pack("<8Q", 2, 4096, 0x1000, 0x3000, 0, 0x3000, 0x4000, 2) + b"/a\0/a\0"
    notes = [(1, bytes(400)), (2, b"\1" * 528), (3, bytes(136)), (6, struct.pack("<4Q", 6, 4096, 3, 0x1040))]
    notes = b"".join(elf_note(b"CORE\0", kind, body) for kind, body in [*notes, (NT_FILE, files)])
    start = 64 + 3 * PROGRAM_HEADER.size
    headers = PROGRAM_HEADER.pack(4, 0, start, 0, 0, len(notes), 0, 4)
    headers += PROGRAM_HEADER.pack(1, 4, start + len(notes), 0x1000, 0, 4096, 0x2000, 4096)
    headers += PROGRAM_HEADER.pack(1, 6, start + len(notes) + 4096, 0x8000, 0, 0x2000, 0x2000, 4096)
    return [
        struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, cpu, 1, 0, 64, 0, 0, 64, 56, 3, 0, 0, 0)
        + b"".join([headers, notes, library, b"\1" * 4096])
        for cpu in (62, 183)
    ]


# Each target's seeds, and its longest input.
C_TARGETS = {
    "options": (lambda _: _option_seeds(), 100),
    "specs": (lambda _: _spec_seeds(), 8192),
    "cores": (lambda _: _core_seeds(), 16384),
}


class CTarget:
    def __init__(self, name, folder):
        self.folder, self.corpus = folder, folder / "corpus"
        self.corpus.mkdir(parents=True, exist_ok=True)
        make_seeds, self.longest = C_TARGETS[name]
        self.seeds = make_seeds(folder)
        for number, seed in enumerate(self.seeds):
            (self.corpus / f"seed-{number}").write_bytes(seed)
        source = UNITS / f"fuzz_{name}.c"
        self.program = build_native(source, folder, UNITS / "fuzzing.c", *_FLAGS, compiler="clang")

    def fuzz(self, seed, runs):
        """Gives how many inputs were accepted and how many refused. A finding fails an assertion."""
        return self._run(f"-seed={seed}", f"-runs={runs}", f"-max_len={self.longest}", self.corpus)

    def accepts(self, data):
        (self.folder / "input").write_bytes(data)
        return self._run(self.folder / "input")[0] > 0

    def _run(self, *arguments):
        # The parsers free nothing, as the tool keeps what they make.
        env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
        limits = ["-timeout=20", "-malloc_limit_mb=64", "-verbosity=0", f"-artifact_prefix={self.folder}/"]
        run = subprocess.run([self.program, *limits, *arguments], env=env, capture_output=True, check=False)
        log = run.stderr.decode(errors="replace")
        assert run.returncode == 0, log[-8000:]
        return tuple(map(int, re.search(r"^accepted (\d+), refused (\d+)$", log, re.M).groups()))
