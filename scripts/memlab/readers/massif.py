# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of massif.out files. They give a timeline, `peak`, and `live` if the last snapshot has a tree.

What massif measures under --stacks=yes becomes a heap of its own, "stacks".
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from memlab.errors import MemlabError
from memlab.model import Frame, Heap, Process, Profile, TimelinePoint
from memlab.readers.native import MAX_STACK_FRAMES
from memlab.readers.source import numbered_lines

STACK_MEMORY = Frame("(stack memory)")
_NODE = re.compile(r"n([0-9]{1,20}): +([0-9]{1,20}) +(.+)")
_LABEL = re.compile(r"(0x[0-9A-Fa-f]+): (.*)")
_SOURCE = re.compile(r"(.*?) \(((?:[^()]|\([^()]*\))*):([0-9]{1,9})\)")
_RULE = re.compile(r"#-*")
_NUMBER = re.compile(r"([0-9]{1,20})")
_BELOW_THRESHOLD = re.compile(r"in \d+ places?, (all )?below ")
_LONGEST_HEADER = 100_000  # in lines; a command's arguments may have newlines in them
_UNLISTED = Frame("(below massif's threshold)")
_UNRECORDED = Frame("(growth since massif's last snapshot with stacks)")


@dataclass
class _Snapshot:
    time: int
    live: int
    stack_bytes: int
    is_peak: bool
    rows: dict[int, int] | None  # bytes by stack


@dataclass
class _OpenNode:
    children_left: int
    bytes_left: int


class _Parser:
    def __init__(self, pieces: Iterable[str]) -> None:
        self.lines = numbered_lines(pieces)
        self.line_number, self.line = 0, ""
        self.ends_in_rule = False
        self.upcoming = self.look_ahead()
        self.frames: dict[Frame, int] = {}
        self.frame_of_label: dict[str, int] = {}
        self.stacks: dict[tuple[int, ...], int] = {}

    def look_ahead(self) -> tuple[int, str] | None:
        """The next line that is no comment."""
        comment = ""
        for number, line in self.lines:
            if not line.startswith("#"):
                return number, line
            comment = line
        self.ends_in_rule = bool(_RULE.fullmatch(comment))
        return None

    def next_line(self) -> str:
        if not self.upcoming:
            raise MemlabError("the massif file is truncated")
        self.line_number, self.line = self.upcoming
        self.upcoming = self.look_ahead()
        return self.line

    def bad_line(self, expected: str) -> MemlabError:
        return MemlabError(
            f"the massif file is {'damaged' if self.upcoming else 'truncated'}: "
            f"expected {expected} on line {self.line_number}, found {self.line[:40]!a}"
        )

    def contradiction(self, problem: str) -> MemlabError:
        return MemlabError(f"the massif file is damaged on line {self.line_number}: {problem}")

    def header(self) -> dict[str, str]:
        header: dict[str, str] = {}
        while "time_unit" not in header:
            key, _, value = self.next_line().partition(":")
            header.setdefault(key, value.strip())
            if self.line_number > _LONGEST_HEADER:
                raise self.bad_line("'time_unit:'")
        if header["time_unit"] not in ("i", "ms", "B"):
            raise self.bad_line("a time unit of i, ms or B")
        return header

    def value(self, key: str) -> str:
        name, _, value = self.next_line().partition("=")
        if name.strip() != key:
            raise self.bad_line(f"'{key}='")
        return value.strip()

    def number(self, key: str) -> int:
        match = _NUMBER.fullmatch(self.value(key))
        if not match or int(match[1]) >> 64:
            raise self.bad_line("a number")
        return int(match[1])

    def snapshot(self) -> _Snapshot:
        self.number("snapshot")
        time, live = self.number("time"), self.number("mem_heap_B")
        self.number("mem_heap_extra_B")
        stack_bytes = self.number("mem_stacks_B")
        kind = self.value("heap_tree")
        if kind not in ("empty", "detailed", "peak"):
            raise self.bad_line("empty, detailed or peak")
        return _Snapshot(
            time, live, stack_bytes, kind == "peak", None if kind == "empty" else self.tree(live)
        )

    def node(self) -> tuple[int, int, str]:
        match = _NODE.fullmatch(self.next_line())
        if not match:
            raise self.bad_line("a tree node")
        return int(match[1]), int(match[2]), match[3]

    def tree(self, live: int) -> dict[int, int]:
        """A node's children are its callers, so the path from the root is a stack, innermost first."""
        rows: dict[int, int] = {}
        children, size, _ = self.node()
        if size != live:
            raise self.contradiction(f"the tree has {size:,} bytes and its snapshot {live:,}")
        path = [_OpenNode(children, size)]
        stack: list[int] = []
        while path:
            parent = path[-1]
            if not parent.children_left:
                path.pop()
                if parent.bytes_left > 0:
                    row = self.stacks.setdefault(tuple(stack) or (self.index(_UNLISTED),), len(self.stacks))
                    rows[row] = rows.get(row, 0) + parent.bytes_left
                del stack[-1:]
                continue
            parent.children_left -= 1
            children, size, label = self.node()
            if size > parent.bytes_left:
                raise self.contradiction("a node's children have more bytes than it has")
            if not children and _BELOW_THRESHOLD.match(label):
                continue  # its bytes stay with the parent, whose callers are unknown
            if len(path) > MAX_STACK_FRAMES:
                raise MemlabError(f"a stack is deeper than the limit of {MAX_STACK_FRAMES:,} frames")
            if label not in self.frame_of_label:
                self.frame_of_label[label] = self.index(_frame(label))
            parent.bytes_left -= size
            path.append(_OpenNode(children, size))
            stack.append(self.frame_of_label[label])
        return rows

    def index(self, frame: Frame) -> int:
        return self.frames.setdefault(frame, len(self.frames))


def _frame(label: str) -> Frame:
    address, file, line, binary = "", "", 0, ""
    label = label.replace("\uff03", "#")  # memlab writes this because "#" starts a comment for ms_print
    if match := _LABEL.fullmatch(label):
        address, label = match[1].lower(), match[2]
    if label.endswith(")") and " (in " in label:
        label, _, binary = label[:-1].partition(" (in ")
    elif match := _SOURCE.fullmatch(label):
        label, file, line = match[1], match[2], int(match[3])
    return Frame("" if label == "???" else label, file, line, binary, address)


def read_massif(pieces: Iterable[str], path: str) -> Profile:
    parser = _Parser(pieces)
    header = parser.header()
    snapshots = [parser.snapshot()]
    while parser.upcoming:
        snapshots.append(parser.snapshot())
    if parser.ends_in_rule:
        raise MemlabError("the massif file is truncated")

    unit = header["time_unit"]
    name = "pages" if "--pages-as-heap=yes" in header.get("desc", "") else "malloc"
    has_stacks = any(each.stack_bytes for each in snapshots)
    heaps = []
    if any(each.live for each in snapshots) or not has_stacks:
        heaps.append(_main_heap(parser, name, snapshots, unit))
    if has_stacks:
        heaps.append(_stack_heap(parser, snapshots, unit))
    process = Process(command=tuple(header.get("cmd", "").split()))
    creator = "heaptrack" if header.get("desc") == "heaptrack" else ""
    return Profile(path, "massif", list(parser.frames), heaps, process, creator=creator, time_unit=unit)


def _main_heap(parser: _Parser, name: str, snapshots: list[_Snapshot], unit: str) -> Heap:
    # Massif marks no peak in a program that never frees, and its last snapshots may be above the mark.
    peak = max(snapshots, key=lambda each: (each.live, each.is_peak, each.rows is not None))
    marked = next((each for each in snapshots if each.is_peak), None)
    if marked and peak.live <= marked.live * 1.01:  # massif's own default inaccuracy
        peak = marked
    by_stack = {"peak": _peak_rows(parser, snapshots, peak)}
    if snapshots[-1].rows is not None:
        by_stack["live"] = snapshots[-1].rows
    rows = range(len(parser.stacks))
    return Heap(
        name=name,
        stacks=list(parser.stacks),
        allocators=[""] * len(rows),
        columns={name: [sizes.get(row, 0) for row in rows] for name, sizes in by_stack.items()},
        peak_time=peak.time,
        timeline=_timeline(snapshots, peak, unit),
    )


def _stack_heap(parser: _Parser, snapshots: list[_Snapshot], unit: str) -> Heap:
    """Massif does not record which functions use the stacks, so all their bytes are in one row."""
    sizes = [replace(each, live=each.stack_bytes, rows={0: each.stack_bytes}) for each in snapshots]
    peak = max(sizes, key=lambda each: (each.live, each.is_peak))
    return Heap(
        name="stacks",
        stacks=[(parser.index(STACK_MEMORY),)],
        allocators=[""],
        columns={"peak": [peak.live], "live": [sizes[-1].live]},
        peak_time=peak.time,
        timeline=_timeline(sizes, peak, unit),
    )


def _timeline(snapshots: list[_Snapshot], peak: _Snapshot, unit: str) -> list[TimelinePoint]:
    return [
        TimelinePoint(
            time=each.time,
            instructions=each.time if unit == "i" else 0,
            live=each.live,
            live_blocks=0,
            peak=each is peak,
            top=None if each.rows is None else list(each.rows.items()),
        )
        for each in snapshots
    ]


def _peak_rows(parser: _Parser, snapshots: list[_Snapshot], peak: _Snapshot) -> dict[int, int]:
    """A peak without a tree takes the last one before it, and the growth since then under one label."""
    if peak.rows is not None or not peak.live:
        return peak.rows or {}
    earlier = [each.rows for each in snapshots if each.time <= peak.time and each.rows]
    rows = dict(earlier[-1]) if earlier else {}
    if (growth := peak.live - sum(rows.values())) > 0:
        rows[parser.stacks.setdefault((parser.index(_UNRECORDED),), len(parser.stacks))] = growth
    return rows
