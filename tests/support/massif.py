# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a massif file, as strictly as massif-visualizer does."""

import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path

RULE = "#-----------"
LABEL = re.compile(r"0x[0-9A-F]+: (.*?)(?: \((in .*|[^()]*:\d+)\))?")


@dataclass
class Node:
    bytes: int
    label: str
    children: list

    @property
    def function(self):
        """None for the root and for the node that sums small ones."""
        match = LABEL.fullmatch(self.label)
        return match and match[1]

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def bytes_in(self, function):
        """The bytes with that function anywhere on their stack."""
        if self.function == function:
            return self.bytes
        return sum(child.bytes_in(function) for child in self.children)


@dataclass
class Snapshot:
    time: int
    heap: int
    extra: int
    stacks: int
    kind: str  # empty, detailed or peak
    tree: Node | None

    @property
    def total(self):
        return self.heap + self.extra + self.stacks


@dataclass
class MassifFile:
    description: str
    command: str
    time_unit: str
    snapshots: list

    @property
    def peak(self):
        marked = [snapshot for snapshot in self.snapshots if snapshot.kind == "peak"]
        assert len(marked) == 1, f"{len(marked)} snapshots are marked as the peak"
        return marked[0]


def parse_massif(path):
    text = Path(path).read_bytes().decode(errors="backslashreplace")
    assert text.endswith("\n"), "the last line is not ended"
    lines = deque(text[:-1].split("\n"))
    file = MassifFile(*(_field(lines, name) for name in ("desc: ", "cmd: ", "time_unit: ")), [])
    while lines:
        assert [lines.popleft() for _ in range(3)] == [RULE, f"snapshot={len(file.snapshots)}", RULE]
        names = ("time=", "mem_heap_B=", "mem_heap_extra_B=", "mem_stacks_B=")
        numbers = [int(_field(lines, name)) for name in names]
        kind = _field(lines, "heap_tree=")
        assert kind in ("empty", "detailed", "peak")
        file.snapshots.append(Snapshot(*numbers, kind, None if kind == "empty" else _node(lines, 0)))
    return file


def _field(lines, name):
    line = lines.popleft()
    assert line.startswith(name), f"expected {name!r}, found {line!r}"
    return line[len(name) :]


def _node(lines, depth):
    line = lines.popleft()
    match = re.fullmatch(rf" {{{depth}}}n(\d+): (\d+) (.*)", line)
    assert match, f"not a node of depth {depth}: {line!r}"
    return Node(int(match[2]), match[3], [_node(lines, depth + 1) for _ in range(int(match[1]))])
