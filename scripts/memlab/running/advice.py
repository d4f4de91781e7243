# SPDX-License-Identifier: GPL-2.0-or-later
"""One-line explanations of Valgrind's usual failures.

They come from the program's file and its ending. Reading Valgrind's log would mean taking the terminal away
from the program, or handing it a file descriptor that it does not expect.
"""

import re
import signal
import subprocess
from collections.abc import Iterator

from memlab.running.elf import read_traits

# The start of a symbol's or a library's name.
_SANITIZERS = {
    "__asan_init": "address",
    "__hwasan_init": "hwaddress",
    "__tsan_init": "thread",
    "__msan_init": "memory",
    "__lsan_init": "leak",
    "liblsan.so": "leak",
}
_FIRST_WITH_DWARF_5 = (3, 20)


def before_run(program: str) -> Iterator[str]:
    """Said first, because a sanitizer under Valgrind may hang rather than fail."""
    symbols = read_traits(program, _SANITIZERS).symbols
    if kind := next((kind for symbol, kind in _SANITIZERS.items() if symbol in symbols), None):
        yield f"{program} was built with -fsanitize={kind}, which Valgrind cannot run; rebuild without it"


def after_run(valgrind: str, program: str, status: int) -> Iterator[str]:
    if status == -signal.SIGILL:
        yield (
            "the program died of an illegal instruction; if Valgrind shows bytes that start with 0x62, it is "
            "AVX-512, which Valgrind cannot run: rebuild with -mno-avx512f or without -march=native"
        )
    if status == -signal.SIGKILL:
        yield "the program was killed by SIGKILL, often for lack of memory, so it wrote no final profile"
    # GCC's DWARF 5 is readable; clang's has this section and the forms that refer to it.
    if ".debug_str_offsets" in read_traits(program, ()).sections and _version(valgrind) < _FIRST_WITH_DWARF_5:
        yield (
            f"this Valgrind cannot read all of the DWARF 5 in {program}; "
            "rebuild with -gdwarf-4, or use Valgrind 3.20 or later"
        )


def _version(valgrind: str) -> tuple[int, ...]:
    text = subprocess.run([valgrind, "--version"], capture_output=True, stdin=subprocess.DEVNULL).stdout
    match = re.search(rb"(\d+)\.(\d+)", text)
    return (int(match[1]), int(match[2])) if match else _FIRST_WITH_DWARF_5
