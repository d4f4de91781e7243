# SPDX-License-Identifier: GPL-2.0-or-later
"""What configure knew about this copy of memlab; the launcher fills it in."""

from dataclasses import dataclass


@dataclass
class Installation:
    version: str = "(not installed)"
    valgrind: str = "valgrind"
    valgrind_lib: str = ""  # the folder with the tool; empty means $VALGRIND_LIB


current = Installation()
