# SPDX-License-Identifier: GPL-2.0-or-later
"""One-line explanations of Valgrind's usual failures."""

import glob
import os
import re
import signal
from collections.abc import Iterator, Mapping

from memlab.names import file_name, printable
from memlab.running.elf import read_traits, with_libraries

# The start of a symbol's or a library's name.
_SANITIZERS = {
    "__asan_init": "address",
    "__hwasan_init": "hwaddress",
    "__tsan_init": "thread",
    "__msan_init": "memory",
    "__lsan_init": "leak",
    "liblsan.so": "leak",
}
_SANITIZER_RUNTIME = re.compile(r"lib([alt]|hwa)san\.so|libclang_rt\.")
_AVX_512 = (
    "AVX-512, which Valgrind cannot run: use --native, or rebuild with -mno-avx512f or without -march=native"
)


def before_run(program: str, recorder: str) -> Iterator[str]:
    """Said first, because a sanitizer under Valgrind may hang rather than fail."""
    for path in with_libraries(program):
        symbols = read_traits(path, _SANITIZERS).symbols
        if kind := next((kind for symbol, kind in _SANITIZERS.items() if symbol in symbols), None):
            if _SANITIZER_RUNTIME.match(file_name(path)):
                yield f"{path} is loaded, and {recorder} cannot run a sanitizer; take it out of LD_PRELOAD"
            else:
                yield f"{path} was built with -fsanitize={kind}, which {recorder} cannot run; leave that out"
            return


def after_run(status: int, fatal_instructions: Mapping[str, bool]) -> Iterator[str]:
    if status == -signal.SIGKILL:
        yield "the program was killed by SIGKILL, often for lack of memory, so it wrote no final profile"
    for place, is_avx_512 in fatal_instructions.items():
        if is_avx_512:
            yield f"{printable(place)} uses {_AVX_512}"
        else:
            yield (
                f"{printable(place)} has an instruction that this Valgrind does not know; rebuild without "
                "-march=native, or use a newer Valgrind"
            )


def after_failed_start(pid: int, vgdb_prefix: str | None) -> Iterator[str]:
    if vgdb_prefix is None:
        return
    is_writable = os.access(os.path.dirname(vgdb_prefix) or ".", os.W_OK)
    if not is_writable or glob.glob(f"{glob.escape(vgdb_prefix)}-*-{pid}-by-*"):
        yield (
            "Valgrind cannot make its files for vgdb, perhaps because another user's killed run left "
            "some under this pid; remove those, set TMPDIR to a folder of your own, or add --vgdb=no"
        )
