# SPDX-License-Identifier: GPL-2.0-or-later
"""Every fuzz target by name."""

from fuzz.c_targets import C_TARGETS, CTarget
from fuzz.heap_target import HeapTarget
from fuzz.option_mixes import OptionMixTarget
from fuzz.python_targets import FILE_KINDS, ElfTarget, FileTarget, UnitsTarget

# With the inputs of one round, which takes a second or two.
ROUNDS = {
    **{"options": 50_000, "specs": 3000, "elf": 300, "units": 20_000, "mixes": 5, "heaps": 200},
    "cores": 10_000,
    **{"native": 20, "series": 10, "events": 40, "massif": 100, "callgrind": 20, "xtree": 20},
}


def make_target(name, folder, real_files, valgrind, build):
    """`real_files` is called only for a target that needs them."""
    folder.mkdir(parents=True, exist_ok=True)
    if name in C_TARGETS:
        return CTarget(name, folder)
    if name in FILE_KINDS:
        return FileTarget(name, real_files()[name], folder)
    if name == "heaps":
        return HeapTarget(folder)
    if name == "mixes":
        return OptionMixTarget(valgrind, build, folder)
    return ElfTarget(folder) if name == "elf" else UnitsTarget()
