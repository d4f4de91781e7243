# SPDX-License-Identifier: GPL-2.0-or-later
"""The few figures of a profile that become metrics, with labels that are bounded in number and in length."""

from collections import Counter
from dataclasses import dataclass

from memlab.analysis.findings import Sites
from memlab.analysis.holders import main_holders
from memlab.analysis.view import View
from memlab.metrics import METRICS
from memlab.model import Holders, Profile
from memlab.names import frame_location, frame_name, printable

OTHER = "(other)"
LONGEST_LABEL = 160
_LEAST_SHARE = 0.01  # below it, the largest would change at every reading, and each makes a new series
_MOST_HEAPS = 8


@dataclass(frozen=True)
class Digest:
    program: str
    totals: dict[str, dict[str, int]]  # by heap and column. What was not measured is absent
    sites: dict[str, int]
    holders: dict[str, int]


def label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 3]}..."


def _largest(sizes: list[tuple[str, int]], top: int) -> dict[str, int]:
    by_label: Counter[str] = Counter()
    for text, size in sizes:
        by_label[label(text)] += size
    total = by_label.total()
    shown = {text: size for text, size in by_label.most_common(top) if size >= total * _LEAST_SHARE and size}
    return shown | {OTHER: total - sum(shown.values())} if sizes else {}


def _sites(view: View) -> list[tuple[str, int]]:
    if not view.heap.observed:
        return []
    found = Sites(view).finding("", METRICS["live"], 0).sites
    frames = [view.frames[view.sites[site.rows[0]]] for site in found]
    names = [frame_name(each) + (f" ({frame_location(each)})" if each.file else "") for each in frames]
    return [(name, site.value) for name, site in zip(names, found, strict=True)]


def _holders(holders: Holders | None) -> list[tuple[str, int]]:
    """A root that has named members is split into those, as one object often holds a whole server."""
    if not holders:
        return []
    sizes = []
    for holding in main_holders(holders):
        children = (holders.nodes[index] for index in holding.root.children)
        named = [(each.path, each.retained) for each in children if each.path and not holding.alike]
        sizes += [*named, (holding.label, holding.retained - sum(size for _, size in named))]
    return sizes


def digest(profile: Profile, top: int) -> Digest:
    view = View(profile)
    totals = {
        label(heap.name): {column: heap.total(column) for column in heap.columns}
        for heap in profile.heaps[:_MOST_HEAPS]
        if heap.observed
    }
    program = label("".join(profile.process.command))
    return Digest(program, totals, _largest(_sites(view), top), _largest(_holders(profile.holders), top))
