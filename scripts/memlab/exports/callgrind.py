# SPDX-License-Identifier: GPL-2.0-or-later
"""The allocation stacks in callgrind's format, for kcachegrind, callgrind_annotate and gprof2dot."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from memlab import installation
from memlab.analysis.grouping import group_frames
from memlab.analysis.view import View
from memlab.exports import exported_metrics
from memlab.metrics import Metric
from memlab.model import Frame
from memlab.names import frame_location, frame_name, printable

# A stack's costs are packed into one integer, so that adding them to an edge is one addition.
_COST_BITS = 96


class _Names:
    """Callgrind's abbreviations: `(1) name` the first time, `(1)` after that."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __call__(self, name: str) -> str:
        if name in self.numbers:
            return f"({self.numbers[name]})"
        self.numbers[name] = len(self.numbers) + 1
        return f"({len(self.numbers)}) {printable(name).strip() or '???'}"


class _Graph:
    """Functions are numbered by their first frame, and edges run from a frame to a function."""

    def __init__(self, view: View, metrics: list[Metric]) -> None:
        self.frames = view.frames
        self.events = [metric.name for metric in metrics]
        self.total = 0
        self.own: dict[int, Counter[int]] = defaultdict(Counter)  # by function, then line
        self.calls: dict[int, Counter[tuple[int, int]]] = defaultdict(Counter)  # then (line, callee)
        function_of = group_frames(view.frames)
        edges: dict[tuple[int, int], int] = defaultdict(int)
        for row, *values in zip(view.rows, *map(view.values, self.events), strict=True):
            cost = sum(value << (_COST_BITS * position) for position, value in enumerate(values))
            stack = view.stacks[row]
            self.total += cost
            self.own[function_of[stack[0]]][self.frames[stack[0]].line] += cost
            # Under recursion a stack has the same pair of functions many times; the outermost counts.
            pairs = dict(zip(pairwise(map(function_of.__getitem__, stack)), stack[1:], strict=True))
            for (callee, caller), frame in pairs.items():
                if callee != caller:
                    edges[frame, callee] += cost
        for (frame, callee), cost in edges.items():
            self.calls[function_of[frame]][self.frames[frame].line, callee] += cost

    def costs(self, packed: int) -> list[int]:
        return [packed >> (_COST_BITS * index) & ((1 << _COST_BITS) - 1) for index in range(len(self.events))]

    def body(self) -> Iterator[str]:
        functions = sorted(self.own.keys() | self.calls.keys())
        names = _distinct_names({function: self.frames[function] for function in functions})
        objects, files, symbols = _Names(), _Names(), _Names()
        for function in functions:
            frame = self.frames[function]
            yield f"\nob={objects(frame.object)}\nfl={files(frame.file)}\nfn={symbols(names[function])}"
            for line, cost in sorted(self.own[function].items()):
                yield _row(line, *self.costs(cost))
            for (line, callee), cost in sorted(self.calls[function].items()):
                target, costs = self.frames[callee], self.costs(cost)
                # Stacks do not count calls, and readers misread calls=0: the count is of allocations.
                count = dict(zip(self.events, costs, strict=True)).get("allocations") or 1
                yield f"cob={objects(target.object)}\ncfi={files(target.file)}\ncfn={symbols(names[callee])}"
                yield f"calls={count} {target.line}\n{_row(line, *costs)}"


def _row(*numbers: int) -> str:
    return " ".join(map(str, numbers))


def _distinct_names(frames: dict[int, Frame]) -> dict[int, str]:
    """gprof2dot knows a function by its name alone, so a name that several have gets its file."""
    names = {function: frame_name(frame, full=True) for function, frame in frames.items()}
    uses = Counter(names.values())
    return {
        function: name if uses[name] == 1 else f"{name} [{frame_location(frames[function], line=False)}]"
        for function, name in names.items()
    }


def export_callgrind(view: View, chosen: Metric) -> str:
    """The chosen metric is the first event, the only one that gprof2dot reads."""
    metrics = [chosen, *(metric for metric in exported_metrics(view, chosen) if metric != chosen)]
    graph, process = _Graph(view, metrics), view.profile.process
    lines = [
        "# callgrind format",
        "version: 1",
        f"creator: memlab {installation.current.version}",
        f"pid: {process.pid}",
        f"cmd: {printable(process.command_line)}",
        "positions: line",
        *(f"event: {metric.name} : {metric.meaning}" for metric in metrics),
        f"events: {' '.join(graph.events)}",
        *graph.body(),
        f"\ntotals: {_row(*graph.costs(graph.total))}",
    ]
    return "\n".join(lines) + "\n"
