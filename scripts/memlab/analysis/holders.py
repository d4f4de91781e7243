# SPDX-License-Identifier: GPL-2.0-or-later
"""Holders for reports: the main ones with the way to their bytes, and the tree as stacks for `retained`."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.model import Frame, Heap, Holder, Holders, Profile, Stack

HOLDERS_HEAP = "holders"
_PLACE = re.compile(r"(.*) \(([^()]+):(\d{1,9})\)", re.S)
_INNER_PLACE = re.compile(r" \([^()]+:\d+\)")
_OF_THREAD = re.compile(r' of thread \d+( ".*")?')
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
            stacks.append((frames.setdefault(label_frame(node.title), len(frames)), *above))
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
    alike: list[Holder]  # the same variable or function in other threads, where it holds less

    @property
    def retained(self) -> int:
        return sum(each.retained for each in (self.root, *self.alike))

    @property
    def label(self) -> str:
        """Of them all."""
        if not self.alike:
            return self.root.label
        return _OF_THREAD.sub(f" of {len(self.alike) + 1:,} threads", self.root.label, count=1)


def _across_threads(root: Holder) -> Hashable:
    if not root.thread:
        return id(root)
    has_function = root.kind == "stack" and root.frame is not None
    return root.kind, root.label.rpartition(" in ")[2] if has_function else root.symbol


def main_holders(holders: Holders) -> list[Holding]:
    """Largest first. Lost blocks have no holder, and a cache in each of many threads counts as one."""
    groups: dict[Hashable, list[Holder]] = defaultdict(list)
    for root in sorted(holders.roots, key=lambda root: -root.retained):
        if root.kind not in ("lost", "other") and root.retained:
            groups[_across_threads(root)].append(root)
    found = (
        Holding(
            root, descend(holders, root, lambda node: node.retained, root.retained * _MINOR_BRANCH), alike
        )
        for root, *alike in groups.values()
    )
    return sorted(found, key=lambda each: -each.retained)
