# SPDX-License-Identifier: GPL-2.0-or-later
"""The flat table and the call trees as text."""

from collections.abc import Sequence
from itertools import accumulate

from memlab.analysis.grouping import FlatRow
from memlab.analysis.tree import Node
from memlab.metrics import Metric
from memlab.reports.frames import FrameStyle
from memlab.reports.output import Cell, Column, Output, Span
from memlab.units import format_percent, plural


def print_flat(
    out: Output, metric: Metric, rows: Sequence[FlatRow], style: FrameStyle, *, top: int, by_line: bool
) -> None:
    total, style = sum(row.own for row in rows), style.for_metric(metric)
    shown = rows[: top or None]
    noun = "holder" if metric.of_holders else "function"
    count = plural(len(rows), "line" if by_line and noun == "function" else noun)
    out.heading(metric.name, f"{metric.format(total)} in all; {len(shown):,} of {count}")
    cells: list[list[Cell]] = [
        [
            (metric.format(row.own), "bold" if row.own else "dim"),
            format_percent(row.own, total),
            (format_percent(running, total), "dim"),
            metric.format(row.cumulative),
            format_percent(row.cumulative, total),
            style.label(row.frame, line=by_line),
        ]
        for row, running in zip(shown, accumulate(row.own for row in shown), strict=True)
    ]
    if cells:
        titles = ("self", "self%", "sum%", "cum", "cum%")
        out.table([*map(Column, titles), Column(noun, numeric=False)], cells)


def print_tree(
    out: Output, metric: Metric, root: Node, style: FrameStyle, *, bottom_up: bool, by_line: bool
) -> None:
    style = style.for_metric(metric)
    direction = "allocation sites, then their callers" if bottom_up else "callers, then what they call"
    if metric.of_holders:
        direction = "blocks, then what holds them" if bottom_up else "holders, then what they hold"
    out.heading(metric.name, f"{metric.format(root.total)} in all; {direction}")
    fork, last_fork, bar = ("├─ ", "└─ ", "│  ") if out.graphics else ("|- ", "`- ", "|  ")
    width = max(len(metric.format(value)) for _, node in root.walk() for value in (node.total, node.pruned))

    def branches(node: Node) -> list[tuple[int, list[Span], Node | None]]:
        rows: list[tuple[int, list[Span], Node | None]] = [
            (child.total, style.label(child.frame, line=by_line), child) for child in node.children
        ]
        if node.own and not bottom_up and (rows or node.pruned):
            rows.append((node.own, [("(self)", "dim")], None))
            rows.sort(key=lambda row: -row[0])
        if node.pruned:
            rows.append((node.pruned, [(f"({node.pruned_count:,} below the threshold)", "dim")], None))
        return rows

    # An only child stays in its parent's column, or deep stacks would run off the screen.
    pending = [("", "", row) for row in reversed(branches(root))]
    while pending:
        lead, below, (value, label, node) = pending.pop()
        figures = f"  {metric.format(value):>{width}}  {format_percent(value, root.total):>5}  "
        out.line(figures, (lead, "dim"), *label)
        rows = branches(node) if node else []
        if len(rows) == 1:
            pending.append((below + ("< " if bottom_up else "> "), below, rows[0]))
            continue
        for position, row in enumerate(reversed(rows)):
            pending.append(
                (below + (fork if position else last_fork), below + (bar if position else "   "), row)
            )
