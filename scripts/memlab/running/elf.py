# SPDX-License-Identifier: GPL-2.0-or-later
"""Just enough ELF to see how a program was built."""

import mmap
import os
import re
import shutil
import struct
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

_LONGEST_NAME = 256  # of a section; a damaged table may have no terminators


class Traits(NamedTuple):
    sections: frozenset[str] = frozenset()
    symbols: frozenset[str] = frozenset()  # only those that were asked about


def read_traits(path: str, symbols: Iterable[str]) -> Traits:
    """Empty for a script, or for a file that cannot be read."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            sections = _sections(image)
            tables = [sections[name] for name in (".dynstr", ".strtab") if name in sections]
            found = [
                symbol
                for symbol in symbols
                if any(image.find(b"\0" + symbol.encode(), start, end) >= 0 for start, end in tables)
            ]
            return Traits(frozenset(sections), frozenset(found))
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        return Traits()


def with_libraries(program: str) -> list[str]:
    """The program and the libraries that it starts with."""
    if ".interp" not in read_traits(program, ()).sections or not shutil.which("ldd"):
        return [program]
    listing = subprocess.run(["ldd", os.path.abspath(program)], capture_output=True, stdin=subprocess.DEVNULL)
    libraries = re.findall(r"^\t(?:.* => )?(.*/.*) \(0x\w+\)$", os.fsdecode(listing.stdout), re.M)
    return [program, *libraries]


def _sections(image: mmap.mmap) -> dict[str, tuple[int, int]]:
    """Each section's start and end in the file."""
    if image[:4] != b"\x7fELF":
        return {}
    order = "<" if image[5] == 1 else ">"
    header, entry = ("40xQ10xHHH", "I20xQQ") if image[4] == 2 else ("32xI10xHHH", "I12xII")
    table, entry_size, count, names_index = struct.unpack_from(order + header, image)
    entries = [struct.unpack_from(order + entry, image, table + index * entry_size) for index in range(count)]
    _, names_start, names_size = entries[names_index]
    names = image[names_start : names_start + names_size]
    return {
        names[name : name + _LONGEST_NAME].partition(b"\0")[0].decode(errors="replace"): (start, start + size)
        for name, start, size in entries
    }
