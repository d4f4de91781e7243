# SPDX-License-Identifier: GPL-2.0-or-later
"""Lines and tables: through Rich on a terminal, and as plain text that is never cut or wrapped elsewhere."""

import importlib.util
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple, TextIO

from memlab.errors import missing_package
from memlab.names import printable

Span = str | tuple[str, str]  # text, or text and a Rich style
Cell = Span | list[Span]


class Column(NamedTuple):
    title: str
    numeric: bool = True


def spans(cell: Cell) -> list[tuple[str, str]]:
    """Every text passes through here, so none can hold an escape sequence or a line break."""
    parts = cell if isinstance(cell, list) else [cell]
    return [
        (printable(part), "") if isinstance(part, str) else (printable(part[0]), part[1]) for part in parts
    ]


def plain(cell: Cell) -> str:
    return "".join(text for text, _ in spans(cell))


class Output:
    """Plain text."""

    width = 110  # what a line that may be broken should fit in
    graphics = False  # whether to draw with block and box characters

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def line(self, *parts: Span) -> None:
        self.stream.write(plain(list(parts)).rstrip() + "\n")

    def note(self, text: str) -> None:
        """A sentence, which a terminal may wrap but not cut."""
        self.line(text)

    def table(self, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> None:
        texts = [[plain(cell) for cell in row] for row in rows]
        if any(column.title for column in columns):
            texts.insert(0, [column.title for column in columns])
        widths = [max(map(len, cells)) for cells in zip(*texts, strict=True)]
        for row in texts:
            cells = (
                text.rjust(width) if column.numeric else text.ljust(width)
                for text, width, column in zip(row, widths, columns, strict=True)
            )
            self.line("  ", "  ".join(cells))

    def heading(self, title: str, detail: str = "", style: str = "bold") -> None:
        self.line()
        self.line((title, style), f": {detail}" if detail else "")


def open_output(stream: TextIO) -> Output:
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return Output(stream)
    if not importlib.util.find_spec("rich"):
        warn(f"colour and progress need {missing_package('rich')}")
        return Output(stream)

    from memlab.reports.terminal import Terminal

    return Terminal(stream)


def warn(message: str) -> None:
    print(f"memlab: {printable(message)}", file=sys.stderr)
