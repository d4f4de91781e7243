# SPDX-License-Identifier: GPL-2.0-or-later
"""The allocation stacks in callgrind's format, for kcachegrind, callgrind_annotate and gprof2dot."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from memlab import installation
from memlab.analysis.view import View
from memlab.exports import exported_metrics
from memlab.exports.functions import distinct_names, group_functions, with_plain_paths
from memlab.metrics import Metric
from memlab.names import printable

# A stack's costs are packed into one integer, so that adding them to an edge is one addition.
_COST_BITS = 96
_HEADERS = "/usr/include/"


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
    """A function has the number of one of its frames, and edges run from a frame to a function."""

    def __init__(self, view: View, metrics: list[Metric]) -> None:
        self.frames = with_plain_paths(view.frames)
        self.events = [metric.name for metric in metrics]
        self.total = 0
        self.own: dict[int, Counter[int]] = defaultdict(Counter)  # by function, then line
        self.calls: dict[int, Counter[tuple[int, int]]] = defaultdict(Counter)  # then (line, callee)
        function_of = group_functions(self.frames, knows_inlining=view.profile.format != "massif")
        # callgrind_annotate would list a function once for each file that it has lines in.
        lines = [
            frame.line if frame.file == self.frames[function].file else 0
            for frame, function in zip(self.frames, function_of, strict=True)
        ]
        edges: dict[tuple[int, int], int] = defaultdict(int)
        for row, *values in zip(view.rows, *map(view.values, self.events), strict=True):
            cost = sum(value << (_COST_BITS * position) for position, value in enumerate(values))
            stack = view.stacks[row]
            self.total += cost
            self.own[function_of[stack[0]]][lines[stack[0]]] += cost
            # Under recursion a stack has the same pair of functions many times; the outermost counts.
            pairs = dict(zip(pairwise(map(function_of.__getitem__, stack)), stack[1:], strict=True))
            for (callee, caller), frame in pairs.items():
                if callee != caller:
                    edges[frame, callee] += cost
        for (frame, callee), cost in edges.items():
            self.calls[function_of[frame]][lines[frame], callee] += cost

    def costs(self, packed: int) -> list[int]:
        return [packed >> (_COST_BITS * index) & ((1 << _COST_BITS) - 1) for index in range(len(self.events))]

    def spelt_paths(self) -> dict[str, str]:
        """callgrind_annotate takes its working directory off a file's path, but not in a call into that file.

        It would then list the callee under both paths. No working directory starts with "/./".
        """
        entered = {
            self.frames[callee].file
            for caller, calls in self.calls.items()
            for _, callee in calls
            if self.frames[callee].file != self.frames[caller].file
        }
        return {path: f"/.{path}" for path in entered if path[:1] == "/" and not path.startswith(_HEADERS)}

    def body(self) -> Iterator[str]:
        functions = sorted(self.own.keys() | self.calls.keys())
        names = distinct_names({function: self.frames[function] for function in functions})
        paths = self.spelt_paths()
        objects, files, symbols = _Names(), _Names(), _Names()
        for function in functions:
            frame = self.frames[function]
            path = paths.get(frame.file, frame.file)
            yield f"\nob={objects(frame.object)}\nfl={files(path)}\nfn={symbols(names[function])}"
            for line, cost in sorted(self.own[function].items()):
                yield _row(line, *self.costs(cost))
            for (line, callee), cost in sorted(self.calls[function].items()):
                target, costs = self.frames[callee], self.costs(cost)
                # Stacks do not count calls, and readers misread calls=0: the count is of allocations.
                count = dict(zip(self.events, costs, strict=True)).get("allocations") or 1
                yield f"cob={objects(target.object)}"
                if target.file != frame.file:
                    yield f"cfi={files(paths.get(target.file, target.file))}"
                yield f"cfn={symbols(names[callee])}"
                yield f"calls={count} {target.line}\n{_row(line, *costs)}"


def _row(*numbers: int) -> str:
    return " ".join(map(str, numbers))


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
