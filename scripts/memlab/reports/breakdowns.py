# SPDX-License-Identifier: GPL-2.0-or-later
"""Tables that split a report's totals by heap, process, checkpoint and thread."""

from collections.abc import Sequence

from memlab.analysis.shares import inherited_totals, own_totals
from memlab.analysis.view import View
from memlab.metrics import METRICS
from memlab.model import Heap, Profile
from memlab.names import file_name
from memlab.readers.heads import spread
from memlab.reports.output import Column, Output
from memlab.units import format_duration, format_size

_MOST_CHECKPOINTS = 8
_MOST_THREADS = 8
_COLUMNS = ("leaked", "peak", "live", "allocations")


def process_name(profile: Profile) -> str:
    process = profile.process
    if not process.pid:
        return profile.path
    program = file_name(process.command[0]) if process.command else ""
    rank = f"rank {process.rank}: " if process.rank else ""
    return f"{rank}{program} {profile.pid_label}" + (" (forked)" if process.forked_from else "")


def _totals_table(out: Output, first: str, rows: list[tuple[str, dict[str, int], str]]) -> None:
    metrics = [METRICS[name] for name in _COLUMNS]
    metrics = [metric for metric in metrics if any(metric.name in totals for _, totals, _ in rows)]
    out.table(
        [Column(first, numeric=False), *(Column(each.name) for each in metrics), Column("", numeric=False)],
        [
            [
                label,
                *(each.format(totals[each.name]) if each.name in totals else "-" for each in metrics),
                note,
            ]
            for label, totals, note in rows
        ],
    )


def print_heap_list(out: Output, views: Sequence[View]) -> None:
    """First, so that a leak in the last heap is not missed."""
    out.line()
    rows = [
        (
            view.heap.name,
            {each.name: view.total(each.name) for each in view.heap.metrics if view.heap.observed},
            "",
        )
        for view in views
    ]
    _totals_table(out, "heap", rows)


def print_breakdowns(out: Output, view: View, *, threads: bool = True) -> None:
    profile = view.profile
    if profile.parts:
        forked = any(heap.inherited for part in profile.parts for heap in part.heaps)
        out.heading("Processes", "each without the blocks that it inherited" if forked else "")
        rows = [
            (process_name(part), own_totals(view, part), part.ending.describe()) for part in profile.parts
        ]
        inherited = inherited_totals(view, [totals for _, totals, _ in rows])
        if any(map(inherited.get, _COLUMNS)):
            rows.append(("inherited", inherited, "beyond what their parent counts"))
        _totals_table(out, "process", rows)
    for part in profile.processes:
        if part.earlier:
            series = [*part.earlier, part]
            shown = spread(series, _MOST_CHECKPOINTS)
            some = f", {len(shown)} of {len(series):,} profiles" if len(shown) < len(series) else ""
            out.heading("Series", f"{process_name(part)}{some}; totals and findings are those of the last")
            rows = [
                (format_duration(each.elapsed_ms), own_totals(view, each), each.ending.describe())
                for each in shown
            ]
            _totals_table(out, "time", rows)
    if threads and not view.is_filtered:
        _print_threads(out, view.heap)


def _print_threads(out: Output, heap: Heap) -> None:
    busy = sorted(
        (each for each in heap.threads if each.allocations or each.frees), key=lambda t: -t.allocated
    )
    if len(busy) < 2:
        return
    shown = f"; the {_MOST_THREADS} that allocated most" if len(busy) > _MOST_THREADS else ""
    out.heading("Threads", f"{len(busy):,} used the heap{shown}")
    out.table(
        [Column("thread", numeric=False), *map(Column, ("allocated", "allocations", "freed", "frees"))],
        [
            [
                f"{each.id} {each.name}",
                *(format_size(each.allocated), f"{each.allocations:,}"),
                *(format_size(each.freed), f"{each.frees:,}"),
            ]
            for each in busy[:_MOST_THREADS]
        ],
    )
