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


_Members = list[tuple[int, Sequence[int]]]  # samples, by how many of their frames the path has used


def build_tree(
    samples: Samples,
    *,
    bottom_up: bool = False,
    by_line: bool = False,
    minimum: int = 0,
    fold_recursion: bool = False,
) -> Node:
    """Nodes below `minimum` are never expanded, so the cost follows what is kept."""
    groups = group_frames(samples.frames, by_line=by_line)
    stacks, values = samples.stacks, samples.values
    root = Node(Frame(), samples.total)
    pending: list[tuple[Node, int, _Members]] = [(root, -1, [(0, range(len(stacks)))])]
    while pending:
        node, own_group, members = pending.pop()
        children: dict[int, _Members] = defaultdict(list)
        while members:
            depth, same_depth = members.pop()
            position = depth if bottom_up else -1 - depth
            by_group = defaultdict(list)
            for member in same_depth:
                stack = stacks[member]
                if len(stack) == depth:
                    node.own += values[member]
                else:
                    by_group[groups[stack[position]]].append(member)
            for group, inside in by_group.items():
                (members if fold_recursion and group == own_group else children[group]).append(
                    (depth + 1, inside)
                )
        for group, below in children.items():
            total = sum(values[member] for _, inside in below for member in inside)
            if total < minimum:
                node.pruned += total
                node.pruned_count += 1
            else:
                node.children.append(Node(samples.frames[group], total))
                pending.append((node.children[-1], group, below))
        node.children.sort(key=lambda child: (-child.total, child.frame))
    return root
