# SPDX-License-Identifier: GPL-2.0-or-later
"""Output to a terminal, in colour and fitted to its width."""

import os
from collections.abc import Sequence
from typing import Literal, TextIO

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from memlab.reports.output import Cell, Column, Output, Span, spans

_MOST_FITTED_ROWS = 500  # Rich takes about a millisecond a row


def _text(cell: Cell) -> Text:
    return Text.assemble(*spans(cell))


class Terminal(Output):
    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        columns = os.environ.get("COLUMNS", "")
        self.width = int(columns) if columns.isdecimal() else os.get_terminal_size(stream.fileno()).columns
        self.width = self.width or 80
        colours: Literal["standard"] | None = None if os.environ.get("NO_COLOR") else "standard"
        self.console = Console(file=stream, width=self.width, color_system=colours, no_color=False)
        self.graphics = self.console.encoding.startswith("utf")

    def line(self, *parts: Span) -> None:
        # The terminal wraps a long line, so that no name is lost.
        self.console.print(_text(list(parts)), soft_wrap=True)

    def note(self, text: str) -> None:
        self.console.print(_text(text))

    def table(self, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> None:
        if len(rows) > _MOST_FITTED_ROWS:
            Output(self.stream).table(columns, rows)
            return
        table = Table(box=None, pad_edge=False, header_style="dim")
        table.show_header = any(column.title for column in columns)
        for title, numeric in columns:
            table.add_column(title, justify="right" if numeric else "left", no_wrap=numeric, overflow="fold")
        for row in rows:
            table.add_row(*map(_text, row))
        self.console.print(Padding(table, (0, 0, 0, 2), expand=False))
