# SPDX-License-Identifier: GPL-2.0-or-later
"""The head of a report: what ran, and its totals."""

from collections.abc import Iterator

from memlab.analysis.attribution import OWN_SOURCE
from memlab.analysis.caveats import caveats, lacks_stacks, unfinished_notice
from memlab.analysis.cpu import sampling_details
from memlab.analysis.estimates import as_measured
from memlab.analysis.view import View
from memlab.metrics import METRICS, Metric
from memlab.model import Profile
from memlab.reports.charts import sparkline
from memlab.reports.output import Cell, Column, Output
from memlab.reports.unused import unused_words
from memlab.units import format_duration, format_percent, format_size, plural

_NOTABLY_UNUSED = 1 << 20


def print_title(out: Output, profile: Profile) -> None:
    out.line((profile.process.command_line or profile.path, "bold"))
    facts = [profile.path]
    if profile.parts:
        facts.append(plural(len(profile.parts), "process"))
    elif profile.format == "massif":
        facts.append(f"{profile.creator}'s massif export" if profile.creator else "a massif file")
    elif profile.format == "events":
        facts += ["an event log", profile.ending.describe(), format_duration(profile.elapsed_ms)]
    elif profile.recorder == "attach" and profile.ending.kind == "checkpoint":
        facts.append(f"attached for {format_duration(profile.elapsed_ms)}")
    elif profile.recorder == "inspect":  # a core file does not tell the process's age
        age = f"{format_duration(profile.elapsed_ms)} after its start" if profile.elapsed_ms else ""
        facts += [profile.ending.describe(), age]
    else:
        facts += [profile.ending.describe(), format_duration(profile.elapsed_ms)]
    out.line((", ".join(filter(None, facts)), "dim"))
    if notice := unfinished_notice(profile):
        out.line((notice, "bold yellow"))


def print_heap_title(out: Output, view: View) -> None:
    """Only where there is more than one."""
    if len(view.profile.heaps) > 1:
        out.line()
        title = f"== Heap '{view.heap.name}' "
        out.line((title.ljust(min(out.width, 60), "="), "bold magenta"))


def print_other_heaps(out: Output, view: View) -> None:
    """For what shows one heap at a time."""
    others = [heap.name for heap in view.profile.heaps if heap is not view.heap]
    if others and not view.options.heap:
        out.line()
        out.note(f"Other heaps, for --heap: {', '.join(others)}")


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
        if "temporary" in heap.columns and total("temporary"):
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
    elif metric.name == "cpu":
        yield from sampling_details(view.profile)
    elif metric.name == "stale":
        yield f"{format_percent(total('stale'), total('live'))} of the live bytes"
        yield unused_words("stale", heap.stale_window)
    elif metric.name == "unread":
        yield f"{format_percent(total('unread'), total('allocated'))} of the allocated bytes"
        yield f"{format_size(total('untouched'))} of it never written either"
    elif metric.name == "resident":
        yield f"{format_percent(total('resident'), total('live'))} of the live bytes"
        if not view.profile.own_allocator and heap.name == "malloc":
            yield "measured under memlab's allocator"
    elif metric.name == "leaked" and heap.handles and _has_leaks(view):
        yield "never released"
    elif metric.name == "live" and view.profile.least_age_ms:
        yield f"counting only those older than {format_duration(view.profile.least_age_ms)}"
    elif metric.name == "leaked" and total("indirect"):
        yield f"{format_size(total('indirect'))} of it indirectly"
    elif metric.name == "live" and heap.leak_checked:
        words = {"possible": "possibly lost", "reachable": "still reachable", "suppressed": "suppressed"}
        yield from (f"{format_size(total(kind))} {word}" for kind, word in words.items() if total(kind))


def _has_leaks(view: View) -> bool:
    return bool(view.total("leaked") or view.total("leaked_blocks"))


def _mapped_files(view: View) -> int:
    heap = view.heap
    return sum(heap.columns["live"][row] for row in view.rows if heap.allocators[row] == "mmap (file)")


def _headline_metrics(view: View, also: Metric | None) -> list[str]:
    columns = view.heap.columns
    if "cpu" in columns:
        return ["cpu"]
    if "faults" in columns:
        return ["faults", "peak", "live"]
    names = ["leaked", "peak", "live", "stale", "allocated", "unread"]
    # Where it is close to `live` it says nothing new.
    if "resident" in columns and (
        (also and also.name == "resident") or view.total("live") - view.total("resident") >= _NOTABLY_UNUSED
    ):
        names.insert(3, "resident")
    return names


def print_totals(out: Output, view: View, also: Metric | None = None) -> None:
    out.line()
    if view.heap.observed:
        _print_headline(out, view, also)
    for caveat in caveats(view):
        out.line("  ", (caveat, "yellow"))
    has_stacks = view.heap is view.profile.heaps[0] and view.heap.stacks and not lacks_stacks(view.profile)
    has_stacks = has_stacks and view.profile.recorder != "inspect"
    if has_stacks and view.heap.name != "stacks" and OWN_SOURCE not in view.attribution.ranks:
        out.line("  ", ("No stack has a source line of the program's own; build it with -g.", "yellow"))


def _print_headline(out: Output, view: View, also: Metric | None) -> None:
    rows: list[list[Cell]] = []
    for name in _headline_metrics(view, also):
        if name in view.heap.columns:
            total = view.total(name)
            style = "bold" if name != "leaked" else "bold red" if _has_leaks(view) else "bold green"
            metric = as_measured(view.heap, METRICS[name])
            rows.append([name, (metric.format(total), style), ", ".join(_details(view, metric))])
        elif name == "leaked" and view.profile.format == "memlab" and view.heap.can_leak:
            rows.append([name, "unknown", "no leak search ran"])
    if (cpu := view.profile.cpu) and view.heap is view.profile.heaps[0] and view.heap is not cpu.heap:
        rows.append(["cpu", METRICS["cpu"].format(cpu.heap.total("cpu")), "--metric cpu shows where"])
    points = sorted(((point.time, point.live) for point in view.heap.timeline), key=lambda point: point[0])
    if out.graphics and not view.is_filtered and (shape := sparkline(points, min(48, out.width - 30))):
        rows.append(["over time", "", (shape, "blue")])
    out.table([Column("", numeric=False), Column(""), Column("", numeric=False)], rows)
