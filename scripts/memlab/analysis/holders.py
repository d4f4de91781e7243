# SPDX-License-Identifier: GPL-2.0-or-later
"""Holders for reports: the main ones with the way to their bytes, and the tree as stacks for `retained`."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.model import Frame, Heap, Holder, Holders, Profile, Stack

HOLDERS_HEAP = "holders"
_PLACE = re.compile(r"(.*) \(([^()]+):(\d{1,9})\)", re.S)
_INNER_PLACE = re.compile(r" \([^()]+:\d+\)")
_MINOR_BRANCH = 0.1  # of a root's bytes


def label_frame(label: str) -> Frame:
    """With the line apart from the name, a holder is recognised after a rebuild."""
    if label.startswith("shared by "):
        return Frame(_INNER_PLACE.sub("", label))
    place = _PLACE.fullmatch(label)
    return Frame(place[1], place[2], int(place[3])) if place else Frame(label or "???")


def retained_profile(profile: Profile) -> Profile:
    """A profile whose stacks are holder paths, each with its node's own bytes; cumulative is retained."""
    parts = profile.processes
    if profile.parts and any(heap.inherited for part in parts for heap in part.heaps):
        raise MemlabError("forked processes hold the same blocks, so 'retained' needs one process's files")
    frames: dict[Frame, int] = {}
    stacks: list[Stack] = []
    nodes: list[Holder] = []
    for part in parts:
        if not part.holders:
            cause = "; they need a leak search, and --holders above 0" if part.format == "memlab" else ""
            raise MemlabError(f"{part.path}: it has no holders, so 'retained' is unknown{cause}")
        first = len(stacks)
        for node in part.holders.nodes:
            above = () if node.parent is None else stacks[first + node.parent]
            stacks.append((frames.setdefault(label_frame(node.label), len(frames)), *above))
        nodes += part.holders.nodes
    columns = {"retained": [node.bytes for node in nodes], "retained_blocks": [node.blocks for node in nodes]}
    heap = Heap(HOLDERS_HEAP, stacks, [""] * len(stacks), columns, observed=profile.heaps[0].observed)
    return replace(profile, frames=list(frames), heaps=[heap])


def descend(holders: Holders, node: Holder, weight: Callable[[Holder], float], least: float) -> list[Holder]:
    """The path below `node` that always takes the heaviest child, while that has `least`."""
    path = []
    while children := [holders.nodes[index] for index in node.children]:
        node = max(children, key=weight)
        if weight(node) < least or not weight(node) or node.kind == "other":
            break
        path.append(node)
    return path


class Holding(NamedTuple):
    root: Holder
    path: list[Holder]  # below the root, towards most of its bytes


def main_holders(holders: Holders) -> list[Holding]:
    """Largest first. Lost blocks have no holder."""
    roots = [root for root in holders.roots if root.kind not in ("lost", "other") and root.retained]
    return [
        Holding(root, descend(holders, root, lambda node: node.retained, root.retained * _MINOR_BRANCH))
        for root in sorted(roots, key=lambda root: -root.retained)
    ]
