# SPDX-License-Identifier: GPL-2.0-or-later
"""What to draw: a file's graph for the metric and the root that the user asked for."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from memlab.analysis.attribution import CUT, RUNTIME
from memlab.analysis.grouping import group_frames
from memlab.analysis.view import View
from memlab.errors import MemlabError, suggestion
from memlab.graph.roots import find_roots
from memlab.graph.weights import Graph, finishing_order, from_calls, from_stacks
from memlab.metrics import METRICS, Metric, metric_named
from memlab.model import CallGraph, Profile, Stack
from memlab.readers.callgrind import CallgrindFile

_INSTRUCTIONS = Metric("instructions", "count", "instructions executed")
NATIVE_COSTS = {
    "instructions": _INSTRUCTIONS,
    **{name: METRICS[name] for name in ("allocated", "allocations", "leaked")},
}
# The events of callgrind, xtree and memlab files that stand for each of our metrics.
_EVENTS_OF = {
    "instructions": ("Ir",),
    "live": ("curB",),
    "allocated": ("AllocB", "totB"),
    "allocations": ("AllocN", "totBk"),
    "leaked": ("LeakB", "DB"),
    "indirect": ("IB",),
    "possible": ("PB",),
    "reachable": ("RB",),
}


@dataclass
class Subject:
    command: str
    metric: Metric
    total: int  # of the whole run
    graph: Graph
    roots: set[int]  # empty for the whole graph
    root_total: int  # the share of `total` under the roots


def callgrind_subject(file: CallgrindFile, name: str | None, root: str | None) -> Subject:
    metrics = {event: _event_metric(event, description) for event, description in file.events.items()}
    spellings = {metric.name: event for event, metric in metrics.items()} | {
        event: event for event in metrics
    }
    # A leak report's first event is reachable bytes, which is not what its reader is after.
    name = name or ("DB" if "DB" in metrics else next(iter(metrics)))
    event = spellings.get(name) or {key.lower(): each for key, each in spellings.items()}.get(name.lower())
    if not event:
        known = ", ".join(metric.name for metric in metrics.values())
        raise MemlabError(
            f"the file has no metric '{name}'{suggestion(name, spellings) or f'; it has {known}'}"
        )
    graph = from_calls(file.graph, event, {index: costs[event] for index, costs in file.recursive.items()})
    return _calls_subject(file.command, file.graph, graph, metrics, event, root)


def _event_metric(event: str, description: str) -> Metric:
    for name, events in _EVENTS_OF.items():
        if event in events:
            return METRICS.get(name, _INSTRUCTIONS)
    unit = "bytes" if re.search(r"\bbytes\b", description, re.I) else "count"
    return Metric(event, unit, description or event)


def call_graph_subject(profile: Profile, name: str | None, root: str | None) -> Subject:
    if profile.call_graph is None:
        raise MemlabError(f"{profile.path} has no call graph; run the program with --call-graph=yes")
    name = (name or "instructions").lower()
    if name not in NATIVE_COSTS:
        raise MemlabError(f"the call graph has no '{name}'; it has {', '.join(NATIVE_COSTS)}")
    if name != "instructions":
        profile.require(profile.heap(), METRICS[name])
    graph = from_calls(profile.call_graph, name)
    return _calls_subject(profile.process.command_line, profile.call_graph, graph, NATIVE_COSTS, name, root)


def _calls_subject(
    command: str, recorded: CallGraph, graph: Graph, metrics: dict[str, Metric], event: str, root: str | None
) -> Subject:
    totals = {each: sum(function.costs[each] for function in recorded.functions) for each in metrics}
    if not totals[event]:
        raise _all_zero(metrics[event], [metrics[each].name for each in totals if totals[each]])
    roots = find_roots({index: node.frame for index, node in graph.nodes.items()}, root) if root else set()
    under = min(_cost_under(graph, roots), totals[event]) if root else totals[event]
    if not under:
        raise _zero_under(metrics[event], root)
    return Subject(command, metrics[event], totals[event], graph, roots, under)


def _cost_under(graph: Graph, roots: set[int]) -> int:
    """With the threads and coroutines that start under the roots."""
    below = set(finishing_order(roots, graph.callees())) - roots
    return sum(graph.nodes[index].total for index in roots) + sum(
        graph.nodes[index].started for index in below
    )


def stacks_subject(view: View, name: str | None, root: str | None) -> Subject:
    metric = metric_named(name) if name else view.default_metric
    view = view.for_metric(metric)
    samples = view.samples(metric)
    if not samples.total:
        if view.is_filtered and not view.rows:
            raise MemlabError("--focus and --ignore leave no stack")
        raise _all_zero(metric, [each.name for each in view.heap.metrics if view.total(each.name)])
    groups = group_frames(view.frames)
    roots = find_roots({group: view.frames[group] for group in set(groups)}, root) if root else set()
    hidden = set()
    if not view.options.all_frames:
        hidden = {
            groups[frame] for frame, rank in enumerate(view.attribution.ranks) if rank == RUNTIME
        } - roots

    cut = groups[view.frames.index(CUT)]

    def paths() -> Iterator[tuple[Stack, int]]:
        for stack, value in zip(samples.stacks, samples.values, strict=True):
            path = [groups[frame] for frame in stack]
            if roots:
                if roots.isdisjoint(path):
                    continue
                while path[-1] not in roots:
                    path.pop()
            shown = [function for function in path if function not in hidden]
            mark = [cut] if path[-1] == cut and cut in hidden else []
            yield shown + mark if shown else path, value

    graph = from_stacks(view.frames, paths())
    if not graph.nodes:
        raise _zero_under(metric, root)
    under = sum(node.own for node in graph.nodes.values())
    return Subject(
        view.profile.process.command_line, metric, samples.total, graph, roots & set(graph.nodes), under
    )


def _all_zero(metric: Metric, others: Collection[str]) -> MemlabError:
    hint = f"; try --metric {', '.join(list(others)[:6])}" if others else ""
    return MemlabError(f"'{metric.name}' is zero everywhere, so there is nothing to draw{hint}")


def _zero_under(metric: Metric, root: str | None) -> MemlabError:
    return MemlabError(f"'{metric.name}' is zero under '{root}', so there is nothing to draw")
