# SPDX-License-Identifier: GPL-2.0-or-later
"""A spinner on standard error that says what a slow command is doing."""

import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from memlab.names import printable

Step = Callable[[str], None]
_SLOW_BYTES = 256 << 10  # smaller inputs are done before a spinner could be read, even if gzipped


@contextmanager
def progress(inputs: Iterable[str]) -> Iterator[Step]:
    """Yield a function that names the current step. Silent in a pipe and for small `inputs`."""
    size = sum(os.path.getsize(path) for path in inputs if os.path.isfile(path))
    if size < _SLOW_BYTES or not sys.stderr.isatty() or not importlib.util.find_spec("rich"):
        yield lambda _: None
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn("line"), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("", total=None)
        yield lambda step: display.update(task, description=printable(step), refresh=True)
