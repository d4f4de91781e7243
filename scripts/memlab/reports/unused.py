# SPDX-License-Identifier: GPL-2.0-or-later
"""The holders of unused memory as text."""

from memlab.analysis.unused import unused_holders
from memlab.model import Holder, Holders, Window
from memlab.reports.holders import root_label
from memlab.reports.output import Output
from memlab.units import format_percent, format_size

_WORDS = {"unread": "never read", "untouched": "never read or written"}


def unused_words(metric: str, window: Window | None) -> str:
    return _WORDS.get(metric) or f"not used {window.describe() if window else 'lately'}"


def _print_holder(out: Output, node: Holder, metric: str, words: str, width: int) -> None:
    size = node.unused[metric]
    out.line(
        f"  {format_size(node.retained):>{width}} {'' if node.kind == 'shared' else 'retained by '}",
        (node.path or root_label(node), "bold"),
        ": ",
        (format_size(size), "bold"),
        f" ({format_percent(size, node.retained)}) {words}",
    )


def print_unused_holders(out: Output, holders: Holders, metrics: list[str], whose: str, top: int) -> None:
    rows = [(metric, node) for metric in metrics for node in unused_holders(holders, metric)[: top or None]]
    if rows:
        out.heading(f"Holders of unused memory{whose}", "near the peak" if holders.at_peak else "")
        width = max(len(format_size(node.retained)) for _, node in rows)
        for metric, node in rows:
            _print_holder(out, node, metric, unused_words(metric, holders.stale_window), width)
