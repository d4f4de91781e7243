# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives holders their paths, from the offsets that the tool has recorded as `ways` (docs/format.md).

The tool spells paths in the same way, in paths.c.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from memlab.names import file_name
from memlab.readers.fields import Record, check_numbers, field, number, optional_index, records, text
from memlab.symbols.analyser import Slot
from memlab.symbols.objects import Object, Objects, address

_MOST_ARRAYS = 8  # inside each other
_SMALLEST_POINTER = 4
_SAMPLES = 32  # of the offsets at each end of a long run


class Position(NamedTuple):
    """What a way leads to."""

    path: str
    join: str  # how a member attaches to the path: ".", "->" or "::"
    shape: str
    start: int = 0  # of the shape in the block
    file: str = ""
    line: int = 0
    type: str = ""
    is_inside: bool = False  # of a container


def _joined(source: Position, step: str, *, is_from_array: bool = False) -> str:
    bracketed = f"({source.path})" if source.path.startswith("*") else source.path
    if is_from_array:
        return f"{bracketed}[*]{step}"
    if step.startswith("."):
        return bracketed + source.join + step[1:]
    if source.join == "->":
        return f"(*{source.path}){step}" if step else f"*{source.path}"
    return bracketed + step if step else source.path


class _Namer:
    def __init__(self, objects: Objects) -> None:
        self.objects, self.analyser = objects, objects.analyser
        self.named: list[Position | None] = []  # by way
        self.sources: list[Position | None] = []  # how its blocks are read, which a class may tell too

    def _slots(self, shape: str, offset: int) -> list[Slot]:
        slots: list[Slot] = []
        while offset >= 0 and len(slots) < _MOST_ARRAYS and (slot := self.analyser.slot(shape, offset)):
            slots.append(slot)
            if slot.kind != "array" or not slot.target:
                break
            shape, offset = slot.target, (offset - slot.start) % slot.stride
        return slots

    def _step(self, source: Position, offset: int, stride: int = 0) -> Position | None:
        offset -= source.start
        shape = self.analyser.shape(source.shape) if source.shape else None
        if not shape:
            return None
        is_from_array = "r" in shape.flags and stride > 0 and stride % max(shape.size, 1) == 0
        # A struct that ends in an open array is no element of one.
        is_from_array = is_from_array and not self.analyser.slot(source.shape, shape.size)
        slots = self._slots(source.shape, offset % max(shape.size, 1) if is_from_array else offset)
        if not slots or slots[-1].kind == "dead":
            return None
        # An optional may be empty, and then its pointers are stale copies.
        if any(each.is_guarded and ".value()" in each.path for each in slots):
            return None
        last = slots[-1]
        if is_from_array and last.kind in ("data", "array"):
            return None
        if last.kind == "inside":
            return source._replace(shape=last.target)
        declared = next((each for each in reversed(slots) if each.file), source)
        target = self.analyser.shape(last.target) if last.target and last.kind != "array" else None
        return Position(
            _joined(source, "".join(each.path for each in slots), is_from_array=is_from_array),
            "." if last.container else "->",
            last.target if target and (last.container or target.size >= _SMALLEST_POINTER) else "",
            file=declared.file,
            line=declared.line,
            type=last.container or (target.name if target else ""),
            is_inside=last.kind == "container",
        )

    def _from_variable(self, home: Object, way: Record, offset: int) -> Position | None:
        if "code" in way:
            for local in self.analyser.locals(home.number, address(way, "code")):
                if local.base == "c" and 0 <= (inside := -offset - local.offset) < local.size:
                    source = Position(local.name, ".", local.shape, 0, local.file, local.line)
                    return self._step(source, local.start + inside)
            return None
        at = address(way, "tls" if "tls" in way else "data") + offset
        if not (found := self.analyser.variable(home.number, at, is_thread_local="tls" in way)):
            return None
        return self._step(Position(found.name, ".", found.shape, 0, found.file, found.line), at - found.start)

    def _stepper(self, way: Record) -> Callable[[int], Position | None]:
        if (earlier := optional_index(way, "from", len(self.sources))) is not None:
            source = self.sources[earlier]
            return lambda offset: source and self._step(source, offset, number(way, "stride"))
        index = optional_index(way, "object", len(self.objects.all))
        if index is None or not self.objects.is_usable(home := self.objects.all[index]):
            return lambda offset: None
        return lambda offset: self._from_variable(home, way, offset)

    def _by_class(self, way: Record) -> Position | None:
        index = optional_index(way, "class_object", len(self.objects.all))
        if index is None or not self.objects.is_usable(home := self.objects.all[index]):
            return None
        found = self.analyser.class_named(home.number, text(way, "class"))
        shape = found and self.analyser.shape(found[0])
        return Position(shape.name, "::", *found, type=shape.name) if found and shape else None

    def _with_links(self, position: Position, links: list[int]) -> Position | None:
        """None unless each link is known to lead to a block of the same kind."""
        names = set()
        for offset in links:
            step = self._step(position._replace(path="", join="."), offset)
            if not step or step.type != position.type:
                return None
            names |= {step.path.removeprefix(".")} - {""}
        if not names or position.join == "::":
            return position
        spelled = ",".join(sorted(names))
        spelled = spelled if spelled.isidentifier() else f"{{{spelled}}}"
        return position._replace(path=_joined(position, f"{'' if position.is_inside else '.'}{spelled}*"))

    def _name(self, way: Record, by_class: Position | None) -> Position | None:
        """A way has a name only if all its pointers have the same one."""
        offsets = range(number(way, "first"), number(way, "last") + 1, max(number(way, "stride"), 1))
        steps = set(map(self._stepper(way), {*offsets[:_SAMPLES], *offsets[-_SAMPLES:]}))
        # Only one of a container's pointers tells what its blocks are, and these all come from one stack.
        telling = [each for each in steps if each and each.is_inside and each.shape]
        steps -= {each._replace(shape="") for each in telling}
        if len(steps) != 1 or not (found := steps.pop()):
            return None
        shape = self.analyser.shape(found.shape) if found.shape else None
        if by_class and shape and "v" in shape.flags:
            found = found._replace(shape=by_class.shape, start=by_class.start, type=by_class.type)
        elif number(way, "depth") and not (shape and "b" in shape.flags):
            found = found._replace(shape="" if found.is_inside else found.shape, start=number(way, "depth"))
        links: list[int] = field(way, "links", [])
        check_numbers(links, "links")
        linked = found.shape and not field(way, "other_links", False) and self._with_links(found, links)
        # The path still leads to all these blocks, but they may be of several types.
        return linked or found._replace(shape="", type=found.type if found.is_inside or not links else "")

    def add(self, way: Record) -> None:
        by_class = self._by_class(way)
        found = self._name(way, by_class)
        self.named.append(found)
        self.sources.append(found if found and found.shape else by_class)


def _name_root(root: Record, child: Record, way: Record, objects: Objects) -> None:
    if root.get("kind") == "data":
        root["label"] = text(root, "label").removeprefix("unnamed ")
    elif root.get("kind") == "global" and "data" in way and "object" in way:
        variable = objects.analyser.variable(objects.all[way["object"]].number, address(way, "data"))
        if variable and variable.file:
            root.update(file=file_name(variable.file), line=variable.line)
            name = text(root, "label").rpartition("'")[0]
            root["label"] = f"{name}' ({root['file']}:{root['line']})"
            if member := re.match(r"\.(\w+)", child["path"].removeprefix(variable.name)):
                child["member"] = member[1]


def name_holders(top: Record, objects: Objects) -> int:
    """Gives how many have a new path."""
    holders: Record = field(top, "holders", {})
    namer = _Namer(objects)
    ways = records(holders, "ways")
    for way in ways:
        namer.add(way)
    nodes, count = records(holders, "nodes"), 0
    for node in nodes:
        index = optional_index(node, "way", len(namer.named))
        if index is None or "path" in node or not (found := namer.named[index]):
            continue
        fields = {"path": found.path, "type": found.type, "file": file_name(found.file), "line": found.line}
        node.update((name, value) for name, value in fields.items() if value)
        if "parent" in node:
            _name_root(nodes[node["parent"]], node, ways[index], objects)
        count += 1
    return count
