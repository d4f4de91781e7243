# SPDX-License-Identifier: GPL-2.0-or-later
"""One-line explanations of Valgrind's usual failures, from its log and from the program's files."""

import re
import signal
from collections.abc import Iterator

from memlab.names import file_name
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
_INSTRUCTION = re.compile(r"unhandled instruction(?: bytes:)? *(.*)")
_PLACE = re.compile(r" at 0x[0-9A-F]+: (.*)")
# The EVEX prefix, or an instruction on the mask registers.
_EVEX = re.compile(r"0x62 |0xC5 0x\w+ 0x(4[1-7AB]|9[0-389]) |0xC4 0x\w1 0x\w+ 0x(4[1-7AB]|9[0-389]) ")
_AVX_512 = "AVX-512, which Valgrind cannot run: rebuild with -mno-avx512f or without -march=native"


def before_run(program: str) -> Iterator[str]:
    """Said first, because a sanitizer under Valgrind may hang rather than fail."""
    for path in with_libraries(program):
        symbols = read_traits(path, _SANITIZERS).symbols
        if kind := next((kind for symbol, kind in _SANITIZERS.items() if symbol in symbols), None):
            if _SANITIZER_RUNTIME.match(file_name(path)):
                yield f"{path} is loaded, and Valgrind cannot run a sanitizer; take it out of LD_PRELOAD"
            else:
                yield f"{path} was built with -fsanitize={kind}, which Valgrind cannot run; leave that out"
            return


def after_run(status: int, log: str | None) -> Iterator[str]:
    """`log` has Valgrind's lines about failures, or is None if they went elsewhere."""
    if status == -signal.SIGKILL:
        yield "the program was killed by SIGKILL, often for lack of memory, so it wrote no final profile"
    if log is not None:
        yield from _explain_instruction(log)
        if "cannot create shared_mem" in log:
            yield (
                "Valgrind cannot make its files for vgdb, perhaps because another user's killed run left "
                "some under this pid; remove those, set TMPDIR to a folder of your own, or add --vgdb=no"
            )
    elif status == -signal.SIGILL:
        yield f"the program died of an illegal instruction; if its bytes start with 0x62, it is {_AVX_512}"


def _explain_instruction(log: str) -> Iterator[str]:
    if not (found := _INSTRUCTION.search(log)):
        return
    place = _PLACE.search(log, found.end())
    where = place[1] if place else "the program"
    if _EVEX.match(found[1]):
        yield f"{where} uses {_AVX_512}"
    elif not found[1].startswith("0xF 0xB"):  # ud2, with which a program traps on purpose
        yield (
            f"{where} has an instruction that this Valgrind does not know; rebuild without -march=native, "
            "or use a newer Valgrind"
        )
