# SPDX-License-Identifier: GPL-2.0-or-later
"""A graph of functions weighed by one metric, from allocation stacks or from a recorded call graph."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from memlab.model import CallGraph, Frame, Stack

Link = tuple[int, int]  # caller, callee


@dataclass(slots=True)
class Node:
    frame: Frame
    own: int = 0
    total: int = 0  # with its callees
    calls: int = 0
    at_most: bool = False  # the total is an upper bound
    started: int = 0  # the part of the total that no caller pays for: threads and coroutines begin here


@dataclass(slots=True)
class Edge:
    total: int = 0
    calls: int = 0
    at_most: bool = False
    indirect: bool = False  # stands for a path through functions that are not drawn


@dataclass
class Graph:
    nodes: dict[int, Node]
    edges: dict[Link, Edge]

    def callees(self) -> dict[int, list[int]]:
        """For each node, the heaviest first."""
        callees: dict[int, list[int]] = {node: [] for node in self.nodes}
        for caller, callee in sorted(self.edges, key=lambda link: -self.edges[link].total):
            callees[caller].append(callee)
        return callees

    def callers(self) -> dict[int, list[int]]:
        callers: dict[int, list[int]] = {node: [] for node in self.nodes}
        for caller, callee in self.edges:
            callers[callee].append(caller)
        return callers


def from_stacks(frames: Sequence[Frame], samples: Iterable[tuple[Stack, int]]) -> Graph:
    """Exact under any recursion, because a stack counts once for each function and edge in it."""
    own: dict[int, int] = defaultdict(int)
    totals: dict[int, int] = defaultdict(int)
    links: dict[Link, int] = defaultdict(int)
    for stack, value in samples:
        own[stack[0]] += value
        for function in set(stack):
            totals[function] += value
        for link in set(pairwise(reversed(stack))):
            links[link] += value
    nodes = {index: Node(frames[index], own[index], total) for index, total in totals.items()}
    return Graph(nodes, {link: Edge(total) for link, total in links.items()})


def from_calls(recorded: CallGraph, event: str, recursive: Mapping[int, int] | None = None) -> Graph:
    """`recursive`, if the file tells, has every function that recursed with its true total."""
    nodes = {
        index: Node(frame, costs[event], costs[event])
        for index, (frame, costs) in enumerate(recorded.functions)
    }
    edges: dict[Link, Edge] = defaultdict(Edge)
    for caller, callee, calls, costs in recorded.calls:
        edges[caller, callee].calls += calls
        nodes[callee].calls += calls
        if caller != callee:
            edges[caller, callee].total += costs[event]
            nodes[caller].total += costs[event]
    graph = Graph(nodes, dict(edges))
    if recursive:
        for index, total in recursive.items():
            nodes[index].total = total
        for (caller, callee), edge in edges.items():
            edge.at_most = bool(edge.total) and caller in recursive and callee in recursive
    else:
        _bound_cycles(graph)
    for index, callers in graph.callers().items():
        nodes[index].started = max(nodes[index].total - sum(edges[each, index].total for each in callers), 0)
    for (caller, callee), edge in edges.items():
        if edge.at_most:
            edge.total = min(edge.total, nodes[caller].total, nodes[callee].total)
    return graph


def _bound_cycles(graph: Graph) -> None:
    """Under mutual recursion a file counts a cost once a round. No member can exceed its cycle's cost."""
    cycle_of = _cycles(graph)
    cycle_total: dict[int, int] = defaultdict(int)
    from_outside: dict[int, int] = defaultdict(int)
    for index, node in graph.nodes.items():
        cycle_total[cycle_of[index]] += node.own
    for (caller, callee), edge in graph.edges.items():
        if cycle_of[caller] != cycle_of[callee]:
            cycle_total[cycle_of[caller]] += edge.total
            from_outside[callee] += edge.total
    for (caller, callee), edge in graph.edges.items():
        if caller != callee and cycle_of[caller] == cycle_of[callee] and edge.total:
            node = graph.nodes[caller]
            node.total = min(node.total, cycle_total[cycle_of[caller]])
            node.at_most = node.total > from_outside[caller]
            edge.at_most = True


def _cycles(graph: Graph) -> dict[int, int]:
    """Kosaraju's algorithm: for each node, one member of its strongly connected component."""
    callers = graph.callers()
    cycle_of: dict[int, int] = {}
    seen: set[int] = set()
    for leader in reversed(finishing_order(graph.nodes, graph.callees())):
        cycle_of.update(dict.fromkeys(finishing_order([leader], callers, seen), leader))
    return cycle_of


def finishing_order(
    starts: Collection[int], successors: Mapping[int, list[int]], seen: set[int] | None = None
) -> list[int]:
    """Depth-first post-order, without recursion. Passes over the nodes in `seen`, and adds to them."""
    seen = set() if seen is None else seen
    order = []
    path = [(-1, iter(starts))]
    while path:
        following = next((node for node in path[-1][1] if node not in seen), None)
        if following is None:
            order.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, iter(successors[following])))
    return order[:-1]
