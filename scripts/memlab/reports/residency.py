# SPDX-License-Identifier: GPL-2.0-or-later
"""The split of a program's resident memory as text, with the sites that pin its pages."""

from memlab.analysis.free_memory import FreeMemory, free_memory
from memlab.analysis.overview import Residency
from memlab.reports.charts import bar
from memlab.reports.frames import FrameStyle, print_source
from memlab.reports.output import Cell, Column, Output
from memlab.units import format_percent, format_size, plural

_PARTS = {
    "live": "live blocks",
    "allocator": "held by the allocator: free memory, headers and tables",
    "mappings": "other anonymous mappings",
    "stacks": "stacks",
    "files": "files: code, static data and mapped files",
}


def _print_arenas(out: Output, memory: FreeMemory, whose: str, top: int) -> None:
    free, ranked, verdict = memory
    out.heading(f"Free memory{whose}", f"{format_size(free)} that the allocator keeps resident")
    rows: list[list[Cell]] = [
        [
            (format_size(arena.resident_free), "bold"),
            format_percent(arena.resident_free, free),
            f"{arena.allocator} arena {arena.number}",
            f"beside {format_size(arena.live)} live in {plural(arena.live_blocks, 'block')}",
        ]
        for arena in ranked[: top or None]
    ]
    if rest := ranked[len(rows) :]:
        size = sum(arena.resident_free for arena in rest)
        rows.append([format_size(size), format_percent(size, free), plural(len(rest), "more arena"), ""])
    out.table([Column(""), Column(""), Column("", numeric=False), Column("", numeric=False)], rows)
    for sentence in verdict:
        out.line("  ", sentence)


def print_residency(out: Output, residency: Residency, whose: str, style: FrameStyle, top: int) -> None:
    rss, pinning = residency.rss, residency.pinning
    without = ", without Valgrind's own" if residency.is_under_valgrind else ""
    out.heading(f"Resident memory{whose}", format_size(rss.total) + without)
    rows: list[list[Cell]] = [
        [
            (format_size(size), "bold"),
            format_percent(size, rss.total),
            _PARTS[part],
            (bar(out, size, rss.total, 12), "blue"),
        ]
        for part, size in rss.parts.items()
    ]
    out.table([Column(""), Column(""), Column("", numeric=False), Column("", numeric=False)], rows)
    if free := free_memory(rss):
        _print_arenas(out, free, whose, top)
    if not (shown := pinning[: top or None]):
        return
    out.heading(
        f"Pinned pages{whose}", f"{format_size(rss.pinned)} is free in pages that a few live blocks keep"
    )
    width = max(len(format_size(each.pinned)) for each in shown)
    indent = " " * (width + 13)
    for site, pages, pinned in shown:
        share = f"  {format_percent(pinned, rss.pinned):>5}  "
        out.line((f"  {format_size(pinned):>{width}}", "bold"), share, *style.label(site.frame, style="bold"))
        print_source(out, indent, site.frame, site.view.profile)
        blocks = plural(site.total("live_blocks"), "block")
        out.line(indent, f"{format_size(site.value)} live in {blocks}, pinning {plural(pages, 'page')}")
        style.print_callers(out, indent, site.stack)
