# SPDX-License-Identifier: GPL-2.0-or-later
"""How a program was built. Without the analyser, nothing is known of that."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.symbols.analyser import Analyser


class Traits(NamedTuple):
    is_dynamic: bool = False
    symbols: frozenset[str] = frozenset()  # only those that were asked about
    is_static: bool = False


def _is_elf(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"
    return False


def read_traits(path: str, symbols: Iterable[str]) -> Traits:
    """Empty for a script, or for a file that cannot be read."""
    with contextlib.suppress(MemlabError), Analyser() as analyser:
        rows = analyser.ask("traits", " ".join(symbols), path)
        found = frozenset(row[1] for row in rows if row[0] == "has")
        return Traits(["dynamic"] in rows, found, ["dynamic"] not in rows and _is_elf(path))
    return Traits()


def with_libraries(program: str) -> list[str]:
    """The program and the libraries that it starts with."""
    if not read_traits(program, ()).is_dynamic or not shutil.which("ldd"):
        return [program]
    listing = subprocess.run(["ldd", os.path.abspath(program)], capture_output=True, stdin=subprocess.DEVNULL)
    libraries = re.findall(r"^\t(?:.* => )?(.*/.*) \(0x\w+\)$", os.fsdecode(listing.stdout), re.M)
    return [program, *libraries]
