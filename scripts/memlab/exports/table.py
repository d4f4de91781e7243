# SPDX-License-Identifier: GPL-2.0-or-later
"""CSV with one row for each stack, for spreadsheets and data frames."""

import csv
import io

from memlab.analysis.view import View
from memlab.metrics import Metric
from memlab.names import frame_location, frame_name, printable

_LONGEST_CELL = 32_000  # Excel splits a row at a cell of more than 32,767 characters


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "...")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def export_csv(view: View, metric: Metric) -> str:
    """Every stack, the largest by `metric` first."""
    heap = view.heap
    labels = [
        frame_name(frame, full=True) + (f" ({place})" if (place := frame_location(frame)) else "")
        for frame in view.frames
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["function", "file", "line", "object", "allocator", *heap.columns, "stack"])
    for row in sorted(view.rows, key=heap.columns[metric.name].__getitem__, reverse=True):
        stack = view.stacks[row]
        site = view.frames[stack[0]]
        writer.writerow(
            [
                *(_cell(frame_name(site, full=True)), _cell(site.file), site.line or ""),
                *(_cell(site.object), _cell(heap.allocators[row])),
                *(column[row] for column in heap.columns.values()),
                _cell(" <- ".join(map(labels.__getitem__, stack))),
            ]
        )
    return text.getvalue()
