# SPDX-License-Identifier: GPL-2.0-or-later
"""Call trees: top-down from main, or bottom-up from the allocation sites."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memlab.analysis.grouping import group_frames
from memlab.analysis.view import Samples
from memlab.model import Frame


@dataclass(slots=True)
class Node:
    frame: Frame  # one frame of the node's function or line; empty in the root
    total: int
    own: int = 0  # of the stacks that end here
    children: list["Node"] = field(default_factory=list)  # largest first
    pruned: int = 0  # the total of the children that were too small to keep
    pruned_count: int = 0

    def walk(self) -> Iterator[tuple[int, "Node"]]:
        """(depth, node) in pre-order, starting with (0, self)."""
        pending = [(0, self)]
        while pending:
            depth, node = pending.pop()
            yield depth, node
            pending.extend((depth + 1, child) for child in reversed(node.children))


def build_tree(samples: Samples, *, bottom_up: bool = False, by_line: bool = False, minimum: int = 0) -> Node:
    """Nodes below `minimum` are never expanded, so the cost follows what is kept."""
    groups = group_frames(samples.frames, by_line=by_line)
    stacks, values = samples.stacks, samples.values
    root = Node(Frame(), samples.total)
    pending: list[tuple[Node, int, Sequence[int]]] = [(root, 0, range(len(stacks)))]
    while pending:
        node, depth, members = pending.pop()
        position = depth if bottom_up else -1 - depth
        by_group = defaultdict(list)
        for member in members:
            stack = stacks[member]
            if len(stack) == depth:
                node.own += values[member]
            else:
                by_group[groups[stack[position]]].append(member)
        for group, inside in by_group.items():
            total = sum(map(values.__getitem__, inside))
            if total < minimum:
                node.pruned += total
                node.pruned_count += 1
            else:
                node.children.append(Node(samples.frames[group], total))
                pending.append((node.children[-1], depth + 1, inside))
        node.children.sort(key=lambda child: (-child.total, child.frame))
    return root
