# SPDX-License-Identifier: GPL-2.0-or-later
"""The split of a program's resident memory as text, with the sites that pin its pages."""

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


def print_residency(out: Output, residency: Residency, whose: str, style: FrameStyle, top: int) -> None:
    rss, pinning = residency
    out.heading(f"Resident memory{whose}", f"{format_size(rss.total)}, without Valgrind's own")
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
