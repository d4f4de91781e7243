# SPDX-License-Identifier: GPL-2.0-or-later
"""The whole terminal for `memlab top`: frames out, single keys in."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import ConsoleDimensions, Group, OverflowMethod
from rich.live import Live
from rich.text import Text

from memlab.live.dashboard import Line
from memlab.reports.output import spans
from memlab.reports.terminal import Terminal


class Screen:
    def __init__(self, live: Live) -> None:
        self._live = live
        self.graphics = live.console.encoding.startswith("utf")

    @property
    def size(self) -> tuple[int, int]:
        """Columns and lines, as they are now."""
        columns, lines = os.get_terminal_size(sys.stdout.fileno())
        return columns or 80, lines or 24

    def draw(self, lines: Sequence[Line], footer: Line) -> None:
        width, height = self.size
        self._live.console.size = ConsoleDimensions(width, height)
        blank: Line = []
        body = [*lines, *[blank] * height][: height - 1]
        overflow: OverflowMethod = "ellipsis" if self.graphics else "crop"
        texts = [Text.assemble(*spans(line), no_wrap=True, overflow=overflow) for line in (*body, footer)]
        self._live.update(Group(*texts), refresh=True)

    def key(self, timeout_s: float) -> str:
        """The next key, or nothing after the timeout."""
        if not select.select([sys.stdin], [], [], timeout_s)[0]:
            return ""
        return os.read(sys.stdin.fileno(), 32).decode(errors="replace") or "q"


@contextmanager
def open_screen() -> Iterator[Screen]:
    settings = termios.tcgetattr(sys.stdin)
    console = Terminal(sys.stdout).console
    tty.setcbreak(sys.stdin)
    try:
        with Live(console=console, screen=True, auto_refresh=False, redirect_stdout=False) as live:
            yield Screen(live)
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)
