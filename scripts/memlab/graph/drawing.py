# SPDX-License-Identifier: GPL-2.0-or-later
"""Has gprof2dot turn a graph into DOT, then puts our labels on it.

gprof2dot knows functions by name alone, labels in percentages only, and estimates totals inside cycles. So it
gets numbered functions and no cycles, and decides the colours and widths; the figures are ours.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from memlab.errors import MemlabError
from memlab.graph.programs import filter_through
from memlab.graph.subjects import Subject
from memlab.graph.weights import Edge, Graph, Node, finishing_order
from memlab.names import frame_location, frame_name, printable
from memlab.units import format_percent, plural

_LINE_WIDTH = 34
_LONGEST_NAME = 170
# "f3" is a function; "again3" stands in for it as the target of a call that closes a cycle.
_STATEMENT = re.compile(r'\s*"?(f|again)(\d+)"?(?: -> "?(f|again)(\d+)"?)? \[(.*)\];')
_WHITE = "ffffff"
_COLOUR = re.compile(r'\bcolor="#([0-9a-f]{6})"')
_FONT_COLOUR = re.compile(r'fontcolor="[^"]*"')
_LABEL = re.compile(r'\blabel=("[^"]*"|\w+)')


def dot_source(subject: Subject, graph: Graph, gprof2dot: list[str]) -> str:
    styled = filter_through(
        "gprof2dot", [*gprof2dot, "-f", "callgrind", "-n0", "-e0"], _callgrind_text(graph)
    )
    names = _names(graph, full=subject.metric.of_holders)
    lines, labelled = [], 0
    for line in styled.decode().splitlines():
        match = _STATEMENT.fullmatch(line)
        if line == "}":
            lines += [f"\tgraph [labelloc=t, fontsize=12, pad=0.2, label={_title(subject, graph)}];", line]
        elif not match:
            lines.append(line)
        elif match[4]:
            edge = graph.edges[int(match[2]), int(match[4])]
            label = [] if edge.indirect else _edge_label(subject, edge)
            # A call back to a caller must not pull that caller down the page.
            dashes = ", style=dashed, constraint=false" if match[3] == "again" else ""
            dashes += ", style=dotted" if edge.indirect else ""
            lines.append(f"\tf{match[2]} -> f{match[4]} [{_relabel(match[5], label, _WHITE)}{dashes}];")
        elif match[1] == "f":
            node = graph.nodes[int(match[2])]
            label = _node_label(subject, node, names[int(match[2])])
            fill = _COLOUR.search(match[5])
            lines.append(f"\tf{match[2]} [{_relabel(match[5], label, fill[1] if fill else _WHITE)}];")
            labelled += 1
    if labelled != len(graph.nodes):
        raise MemlabError("gprof2dot wrote something unexpected; install a current version of it")
    return "\n".join(lines) + "\n"


def _callgrind_text(graph: Graph) -> str:
    """Lets the cost flow down from the top. What a function does not pass to a drawn callee is its own."""
    callees = graph.callees()
    called = {callee for caller, callee in graph.edges if caller != callee}
    starts = sorted(graph.nodes, key=lambda index: (index in called, -graph.nodes[index].total))
    lines = ["events: cost"]
    inflow: dict[int, int] = defaultdict(int)
    done = set()
    for index in reversed(finishing_order(starts, callees)):
        done.add(index)
        flow = inflow[index] + graph.nodes[index].started if index in inflow else graph.nodes[index].total
        wanted = {callee: graph.edges[index, callee].total for callee in callees[index] if callee not in done}
        whole = max(sum(wanted.values()), graph.nodes[index].total, 1)
        passed = {callee: total * flow // whole for callee, total in wanted.items()}
        lines += [f"fn=f{index}", f"0 {flow - sum(passed.values())}"]
        for callee in callees[index]:
            inflow[callee] += passed.get(callee, 0)
            name = f"f{callee}" if callee in passed else f"again{callee}"
            lines += [f"cfn={name}", "calls=1 0", f"0 {passed.get(callee, 0)}"]
    return "\n".join(lines) + "\n"


def _names(graph: Graph, *, full: bool) -> dict[int, str]:
    """Short names, except that overloads get their parameters if those are few enough to read."""
    short = {index: frame_name(node.frame, full=full) for index, node in graph.nodes.items()}
    uses = Counter(short.values())
    return {
        index: node.frame.function
        if uses[short[index]] > 1 and 0 < len(node.frame.function) <= 2 * _LINE_WIDTH
        else short[index]
        for index, node in graph.nodes.items()
    }


def _amount(subject: Subject, value: int, at_most: bool = False) -> str:
    return f"{'≤ ' if at_most else ''}{subject.metric.format(value)} ({format_percent(value, subject.total)})"


def _node_label(subject: Subject, node: Node, name: str) -> list[str]:
    return [
        *_wrapped(name),
        _cut(frame_location(node.frame, line=False), _LINE_WIDTH),
        _amount(subject, node.total, node.at_most),
        f"self {_amount(subject, node.own)}" if node.own else "",
        plural(node.calls, "call") if node.calls else "",
    ]


def _edge_label(subject: Subject, edge: Edge) -> list[str]:
    amount = f"{'≤ ' if edge.at_most else ''}{subject.metric.format(edge.total)}"
    return [f"  {amount} " if edge.total else "", f"  {plural(edge.calls, 'call')} " if edge.calls else ""]


def _title(subject: Subject, graph: Graph) -> str:
    meaning = _cut(subject.metric.meaning, 80)
    noun = "holder" if subject.metric.of_holders else "function"
    lines = [
        _cut(subject.command, 80),
        f"{meaning[0].upper()}{meaning[1:]}: {subject.metric.format(subject.total)}",
        f"{len(graph.nodes):,} of {plural(len(subject.graph.nodes), noun)} shown",
    ]
    if subject.roots:
        under = set(finishing_order(subject.roots, subject.graph.callees())) - subject.roots
        inside = under | subject.roots
        if any(a not in inside and b in under and b in graph.nodes for a, b in subject.graph.edges):
            lines.append("Figures include calls from outside the root")
    return _quoted([*lines, " "])


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _wrapped(name: str) -> list[str]:
    """Breaks after "::" or a space where it can."""
    lines = [""]
    for piece in re.findall(
        rf".{{1,{2 * _LINE_WIDTH}}}?(?:::| |$)|.{{1,{_LINE_WIDTH}}}", _cut(name, _LONGEST_NAME), re.S
    ):
        if lines[-1] and len(lines[-1]) + len(piece) > _LINE_WIDTH:
            lines.append("")
        lines[-1] += piece
    return lines


def _relabel(attributes: str, lines: list[str], background: str) -> str:
    """Also makes the text readable: gprof2dot writes white on yellow, and yellow on white."""
    red, green, blue = bytes.fromhex(background)
    ink = "#1b2230" if 0.3 * red + 0.59 * green + 0.11 * blue > 135 else "#ffffff"
    inked = _FONT_COLOUR.sub(f'fontcolor="{ink}"', attributes)
    return _LABEL.sub(lambda _: f"label={_quoted(lines)}", inked)


def _quoted(lines: Iterable[str]) -> str:
    """Graphviz gives a meaning to backslashes, and to entities such as &lt;, even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines if line) + '"'
