# SPDX-License-Identifier: GPL-2.0-or-later
"""The head of a report: what ran, its totals, and the split by process, checkpoint and thread."""

from collections.abc import Iterator, Sequence

from memlab.analysis.attribution import OWN_SOURCE
from memlab.analysis.view import View
from memlab.metrics import MAIN_METRICS, METRICS, Metric
from memlab.model import Heap, Profile
from memlab.names import file_name
from memlab.readers.heads import spread
from memlab.reports.charts import sparkline
from memlab.reports.output import Cell, Column, Output
from memlab.units import format_duration, format_percent, format_size, plural

_MOST_CHECKPOINTS = 8
_MOST_THREADS = 8
_NOTABLY_UNUSED = 1 << 20


def print_title(out: Output, profile: Profile) -> None:
    out.line((profile.process.command_line or profile.path, "bold"))
    facts = [profile.path]
    if profile.parts:
        facts.append(plural(len(profile.parts), "process"))
    elif profile.format == "massif":
        facts.append("written by massif")
    elif profile.format == "events":
        facts += ["an event log", profile.ending.describe(), format_duration(profile.elapsed_ms)]
    else:
        facts += [profile.ending.describe(), format_duration(profile.elapsed_ms)]
    out.line((", ".join(filter(None, facts)), "dim"))


def print_heap_title(out: Output, view: View) -> None:
    """Only where there is more than one."""
    if len(view.profile.heaps) > 1:
        out.line()
        title = f"== Heap '{view.heap.name}' "
        out.line((title.ljust(min(out.width, 60), "="), "bold magenta"))


def _moment(profile: Profile, time: int) -> str:
    if profile.time_unit == "ms":
        return f"at {format_duration(time)}"
    if profile.time_unit == "i":
        return f"after {plural(time, 'instruction')}"
    return f"after {format_size(time)} allocated and freed"


def _details(view: View, metric: Metric) -> Iterator[str]:
    heap, total = view.heap, view.total
    if metric.name == "allocated":
        yield f"in {plural(total('allocations'), 'allocation')}"
        if total("temporary"):
            yield f"{format_percent(total('temporary'), total('allocations'))} of them temporary"
        return
    if metric.blocks in heap.columns and total(metric.blocks):
        yield f"in {plural(total(metric.blocks), 'page' if 'faults' in heap.columns else 'block')}"
    if metric.name == "live" and (files := _mapped_files(view)):
        yield f"{format_size(files)} of it mapped files"
    if metric.name == "peak" and view.profile.parts:
        yield "the sum of each process's own peak"
    elif metric.name == "peak" and total("peak"):
        yield _moment(view.profile, heap.peak_time)
    elif metric.name == "faults":
        yield f"pages first touched, {format_size(total('allocated'))}"
    elif metric.name == "resident":
        yield f"{format_percent(total('resident'), total('live'))} of the live bytes"
        if not view.profile.own_allocator and heap.name == "malloc":
            yield "measured under memlab's allocator"
    elif metric.name == "leaked" and heap.handles and total("leaked"):
        yield "never released"
    elif metric.name == "live" and view.profile.least_age_ms:
        yield f"counting only those older than {format_duration(view.profile.least_age_ms)}"
    elif metric.name == "leaked" and total("indirect"):
        yield f"{format_size(total('indirect'))} of it indirectly"
    elif metric.name == "live" and heap.leak_checked:
        words = {"possible": "possibly lost", "reachable": "still reachable", "suppressed": "suppressed"}
        yield from (f"{format_size(total(kind))} {word}" for kind, word in words.items() if total(kind))


def _mapped_files(view: View) -> int:
    heap = view.heap
    return sum(heap.columns["live"][row] for row in view.rows if heap.allocators[row] == "mmap (file)")


def _headline_metrics(view: View, also: Metric | None) -> list[str]:
    columns = view.heap.columns
    if "faults" in columns:
        return ["faults", "peak", "live"]
    names = ["leaked", "peak", "live", "allocated"]
    # Where it is close to `live` it says nothing new.
    if "resident" in columns and (
        (also and also.name == "resident") or view.total("live") - view.total("resident") >= _NOTABLY_UNUSED
    ):
        names.insert(3, "resident")
    return names


def print_totals(out: Output, view: View, also: Metric | None = None) -> None:
    out.line()
    if not view.heap.observed:
        out.note("memlab found no allocator in this program, so its heap is unknown, not empty.")
        return
    rows: list[list[Cell]] = []
    for name in _headline_metrics(view, also):
        if name in view.heap.columns:
            total = view.total(name)
            style = "bold" if name != "leaked" else "bold red" if total else "bold green"
            rows.append(
                [name, (METRICS[name].format(total), style), ", ".join(_details(view, METRICS[name]))]
            )
        elif name == "leaked" and view.profile.format == "memlab" and view.heap.name != "pages":
            rows.append([name, "unknown", "no leak search ran"])
    points = sorted(((point.time, point.live) for point in view.heap.timeline), key=lambda point: point[0])
    if out.graphics and not view.is_filtered and (shape := sparkline(points, min(48, out.width - 30))):
        rows.append(["over time", "", (shape, "blue")])
    out.table([Column("", numeric=False), Column(""), Column("", numeric=False)], rows)
    for caveat in _caveats(view):
        out.line("  ", (caveat, "yellow"))


def _caveats(view: View) -> Iterator[str]:
    heap = view.heap
    if view.is_filtered:
        yield f"Only {len(view.rows):,} of {plural(len(heap.stacks), 'stack')} pass --focus and --ignore."
    if inherited := heap.inherited and heap.inherited.intersection(view.rows):
        size = format_size(sum(heap.columns["allocated"][row] for row in inherited))
        yield f"These totals include {size} that the parent allocated before fork."
    if heap.unmatched:
        yield f"No function matched {', '.join(heap.unmatched)}, so calls of that name were not seen."
    if heap.unknown_frees:
        yield f"Not counted: {plural(heap.unknown_frees, 'free')} of what was never seen to be allocated."
    smallest, largest = view.profile.size_filter
    if smallest or largest:
        sizes = f"{format_size(smallest)} " + (f"to {format_size(largest)}" if largest else "or more")
        yield f"The log has only blocks of {sizes}."
    is_first = heap is view.profile.heaps[0]
    if is_first and heap.stacks and OWN_SOURCE not in view.attribution.ranks:
        yield "No stack has a source line of the program's own; build it with -g."


def process_name(profile: Profile) -> str:
    process = profile.process
    if not process.pid:
        return profile.path
    program = file_name(process.command[0]) if process.command else ""
    rank = f"rank {process.rank}: " if process.rank else ""
    return f"{rank}{program} {process.pid}" + (" (forked)" if process.forked_from else "")


def own_totals(view: View, profile: Profile) -> dict[str, int]:
    """The totals of another profile under the same view, without what it inherited through fork."""
    if view.heap.name not in (heap.name for heap in profile.heaps):
        return {}
    part = view.of_process(profile)
    if not part.heap.observed:
        return {}
    rows = [row for row in part.rows if row not in part.heap.inherited]
    columns = part.heap.columns
    return {name: sum(map(columns[name].__getitem__, rows)) for name in MAIN_METRICS if name in columns}


def _totals_table(out: Output, first: str, rows: list[tuple[str, dict[str, int], str]]) -> None:
    metrics = [METRICS[name] for name in ("leaked", "peak", "live", "allocations")]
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
        _totals_table(out, "process", rows)
    for part in profile.parts or [profile]:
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
