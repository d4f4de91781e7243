# SPDX-License-Identifier: GPL-2.0-or-later
"""Memory that nobody uses: the holders that explain it best, and the growth that consists of it."""

from collections.abc import Sequence
from typing import NamedTuple

from memlab.model import Holder, Holders, Window

_NOTABLE = 0.02  # of all the unused bytes
_NEARLY_ALL = 0.9
_MOSTLY = 0.5


def _members(holders: Holders, node: Holder, metric: str) -> list[Holder]:
    """Those that name a variable or a single object better. A container is not split into its elements'."""
    if node.kind == "blocks" and (node.blocks > 1 or node.elements is not None):
        return []
    named = [child for child in map(holders.nodes.__getitem__, node.children) if child.path]
    return named if sum(each.unused[metric] for each in named) >= _NEARLY_ALL * node.unused[metric] else []


def unused_holders(holders: Holders, metric: str) -> list[Holder]:
    """Largest first, and none below another. The tool's log makes the same choice."""
    roots = [root for root in holders.roots if metric in root.unused]
    least = _NOTABLE * sum(root.unused[metric] for root in roots)
    waiting, found = [root for root in roots if root.kind not in ("lost", "other")], []
    for node in waiting:
        if node.unused[metric] > least:
            if members := _members(holders, node, metric):
                waiting += members
            else:
                found.append(node)
    return sorted(found, key=lambda node: -node.unused[metric])


def own_unused(holders: Holders, node: Holder, metric: str) -> int:
    """Without the nodes below it."""
    below = sum(holders.nodes[child].unused.get(metric, 0) for child in node.children)
    return max(0, node.unused.get(metric, 0) - below)


class Staleness(NamedTuple):
    """Of a site or a holder, at the last checkpoint of a series."""

    bytes: int
    window: Window
    is_abandoned: bool  # most of what it had before the window is stale
    is_idle: bool  # and lies in blocks of which at most the links were used. Known only for holders


def staleness(
    stale: int, window: Window, times_ms: Sequence[int], sizes: Sequence[int], idle: int = 0
) -> Staleness:
    """What came within the window cannot be stale, so it does not count against a holder that grows fast."""
    began = times_ms[-1] - window.ms
    old = [size for ms, size in zip(times_ms, sizes, strict=True) if ms <= began] or sizes[:1]
    stale = min(stale, sizes[-1])
    return Staleness(stale, window, stale > _MOSTLY * old[-1], min(idle, stale) > _MOSTLY * old[-1])
