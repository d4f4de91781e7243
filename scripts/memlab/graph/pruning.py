# SPDX-License-Identifier: GPL-2.0-or-later
"""Cuts a graph down to the part that is worth drawing."""

import heapq
from dataclasses import dataclass
from fractions import Fraction

from memlab.graph.subjects import Subject
from memlab.graph.weights import Edge, Graph, Link, finishing_order


@dataclass(frozen=True)
class Limits:
    node_share: Fraction  # of the root's total
    edge_share: Fraction
    most_nodes: int  # 0 for any number


def prune(subject: Subject, limits: Limits) -> Graph:
    graph = subject.graph
    least_node, least_edge = limits.node_share * subject.root_total, limits.edge_share * subject.root_total

    def heavy(link: Link) -> bool:
        # A recorded graph has no cost for a function's calls to itself, only their count.
        return link[0] == link[1] or graph.edges[link].total >= least_edge

    sizes = _sizes_under_roots(subject)
    ranked = sorted(sizes, key=lambda index: -sizes[index])
    large = [index for index in ranked if sizes[index] >= least_node]
    kept = set(large[: limits.most_nodes or None]) | subject.roots

    links = [link for link in graph.edges if kept.issuperset(link)]
    links.sort(key=lambda link: graph.edges[link].total)
    # Whatever the threshold, a function keeps its heaviest caller rather than float free.
    heaviest_into = {callee: caller for caller, callee in links if caller != callee}
    edges = {link: graph.edges[link] for link in links if heavy(link) or heaviest_into[link[1]] == link[0]}
    callers = graph.callers()
    for index in kept - subject.roots - heaviest_into.keys():
        edges |= _bridge(graph, callers, index, kept)
    callees = Graph({index: graph.nodes[index] for index in kept}, edges).callees()
    connected = set(finishing_order(subject.roots or kept, callees))
    return Graph(
        {index: graph.nodes[index] for index in sorted(connected)},
        {link: edge for link, edge in edges.items() if link[0] in connected},
    )


def _bridge(graph: Graph, callers: dict[int, list[int]], callee: int, kept: set[int]) -> dict[Link, Edge]:
    """An edge for the widest path from a kept function to one whose callers were all left out."""
    waiting = [(-graph.nodes[callee].total, callee)]
    seen = set()
    while waiting:
        negative_width, index = heapq.heappop(waiting)
        if index != callee and index in kept:
            return {(index, callee): Edge(-negative_width, indirect=True)}
        if index not in seen:
            seen.add(index)
            for caller in callers[index]:
                heapq.heappush(waiting, (max(negative_width, -graph.edges[caller, index].total), caller))
    return {}


def _sizes_under_roots(subject: Subject) -> dict[int, int]:
    """The most that each function can have cost under the roots, for it may have other callers too.

    Callers come first, so that among equals a cut takes the end of a chain.
    """
    graph, callees = subject.graph, subject.graph.callees()
    order = finishing_order(subject.roots or graph.nodes, callees)[::-1]
    sizes = {index: min(graph.nodes[index].total, subject.root_total) for index in order}
    if subject.roots:
        callers = graph.callers()
        for index in order:
            if index not in subject.roots:
                inflow = sum(
                    min(graph.edges[each, index].total, sizes.get(each, 0)) for each in callers[index]
                )
                sizes[index] = min(sizes[index], inflow + graph.nodes[index].started)
    return sizes
