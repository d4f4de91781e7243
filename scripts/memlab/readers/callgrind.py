# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of callgrind files, xtree reports included, summed by function and by call edge."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from memlab.errors import MemlabError
from memlab.model import CallGraph, Frame, GraphCall, GraphFunction
from memlab.readers.source import numbered_lines

VERSION = 1
MAX_EVENTS = 200
_MARKER = re.compile(r"^(# callgrind format|events:|creator: *(callgrind|xtree|memlab))", re.M)
_LINE = re.compile(r"([a-z]+)([=:])\s*(.*)")
_NAME = re.compile(r"\((\d+)\)\s*(.*)")
_RECURSION_LEVEL = re.compile(r"'\d+$")
_WRITES_TOTALS = ("callgrind", "xtree", "memlab")
# Abbreviations are numbered apart for objects, files and functions.
_TABLE_OF = {
    **dict.fromkeys(("ob", "cob"), "object"),
    **dict.fromkeys(("fl", "fi", "fe", "cfi", "cfl", "jfi"), "file"),
    **dict.fromkeys(("fn", "cfn", "jfn"), "function"),
}


@dataclass
class CallgrindFile:
    command: str
    events: dict[str, str]  # each name, in the file's order, with its description if any
    graph: CallGraph
    # For a file that names recursive calls apart, as f'2: the functions that recursed, each with the
    # inclusive costs of its outermost calls. Empty if the file has no such names.
    recursive: dict[int, dict[str, int]]


def is_callgrind(head: str) -> bool:
    return bool(_MARKER.search(head))


def read_callgrind(pieces: Iterable[str]) -> CallgrindFile:
    parser = _Parser()
    # memlab writes "#" as its full-width form, because callgrind_annotate takes it for a comment.
    parser.read(numbered_lines(piece.replace("\uff03", "#") for piece in pieces))
    return parser.result()


class _Parser:
    def __init__(self) -> None:
        self.header: dict[str, str] = {}
        self.events: list[str] = []
        self.descriptions: dict[str, str] = {}
        self.position_count = 1
        self.abbreviations: dict[tuple[str, str], str] = {}
        self.names: dict[str, str] = {}  # the latest value of ob=, fl=, fn=...
        self.function: Frame | None = None
        self.own: dict[Frame, list[int]] = {}
        self.calls: dict[tuple[Frame, Frame], list[int]] = {}  # the costs, then the count
        self.open_call: list[int] | None = None  # after calls=, whose costs are on the next line
        self.outermost: dict[Frame, list[int]] = {}  # inclusive
        self.recursive: set[Frame] = set()
        self.is_outermost = True
        self.complete = False
        self.totals: list[int] = []  # as the parts so far have stated them

    def read(self, lines: Iterator[tuple[int, str]]) -> None:
        for number, line in lines:
            try:
                self.line(line)
            except ValueError as error:
                if self.is_cut() and not next(lines, None):
                    break
                raise MemlabError(f"line {number}: {error}") from None
        if self.is_cut():
            raise MemlabError("the callgrind file is truncated")
        if self.writes_totals():
            self.check_totals()

    def writes_totals(self) -> bool:
        return self.header.get("creator", "").startswith(_WRITES_TOTALS)

    def check_totals(self) -> None:
        for index, (event, stated) in enumerate(zip_longest(self.events, self.totals, fillvalue=0)):
            if (found := sum(costs[index] for costs in self.own.values())) != stated:
                raise MemlabError(
                    f"the callgrind file is damaged or cut short: {event} adds up to {found:,}, "
                    f"and 'totals:' says {stated:,}"
                )

    def is_cut(self) -> bool:
        return not self.events or self.open_call is not None or (self.writes_totals() and not self.complete)

    def line(self, line: str) -> None:
        if line[0] == "#":
            return
        self.complete = line.startswith("totals:")
        if line[0] in "0123456789+-*":
            return self.costs(line.split()[self.position_count :])
        match = _LINE.fullmatch(line)
        if not match or self.open_call is not None:
            raise ValueError(f"expected {'costs' if match else 'a callgrind line'}, found '{line[:40]}'")
        key, separator, value = match.groups()
        if separator == ":":
            self.header_line(key, value)
        elif key == "calls":
            self.call(value)
        elif key in _TABLE_OF:
            self.position(key, value)

    def header_line(self, key: str, value: str) -> None:
        self.header.setdefault(key, value)
        if key == "version" and _number(value.partition(".")[0]) > VERSION:
            raise ValueError(f"the callgrind file has version {value} and this memlab reads {VERSION}")
        if key == "totals":
            stated = map(_number, value.split()[: len(self.events)])
            self.totals = [sum(pair) for pair in zip_longest(self.totals, stated, fillvalue=0)]
        elif key == "positions":
            self.position_count = len(value.split())
        elif key == "event":
            name, _, description = value.partition(":")
            self.descriptions[name.strip()] = description.strip()
        elif key == "events":
            if self.events and self.events != value.split():
                raise ValueError("the parts of this file count different events")
            self.events = value.split()
            if len(self.events) > MAX_EVENTS:
                raise ValueError(f"more events than the limit of {MAX_EVENTS}")
            if len(set(self.events)) < len(self.events):
                raise ValueError("two events have the same name")

    def position(self, key: str, name: str) -> None:
        if match := _NAME.fullmatch(name):
            abbreviation = _TABLE_OF[key], match[1]
            if match[2]:
                self.abbreviations[abbreviation] = match[2]
            elif abbreviation not in self.abbreviations and _TABLE_OF[key] == "function":
                raise ValueError(f"{key}=({match[1]}) was never given a name")
            name = self.abbreviations.get(abbreviation, "")  # an object or a file need not have one
        if key in ("fl", "fi", "fe"):
            self.names["source"] = name
        self.names["cfi" if key == "cfl" else key] = name
        if key == "fn":
            if not self.events:
                raise ValueError("a function comes before the 'events:' line")
            self.function = self.frame(name, self.names.get("fl", ""), self.names.get("ob", ""))
            self.own.setdefault(self.function, [0] * len(self.events))
            self.outermost.setdefault(self.function, [0] * len(self.events))
            self.is_outermost = name == self.function.function
            if not self.is_outermost:
                self.recursive.add(self.function)

    def frame(self, name: str, file: str, binary: str) -> Frame:
        # Valgrind's xtree gives the file of each line, which splits a function that has inlined code.
        if file == "???" or self.header.get("creator", "").startswith("xtree"):
            file = ""
        return Frame(_RECURSION_LEVEL.sub("", name), file, 0, "" if binary == "???" else binary)

    def call(self, value: str) -> None:
        if self.function is None or "cfn" not in self.names:
            raise ValueError("'calls=' comes before 'fn=' and 'cfn='")
        file = self.names.pop("cfi", self.names.get("source", ""))
        callee = self.frame(self.names["cfn"], file, self.names.pop("cob", self.names.get("ob", "")))
        self.open_call = self.calls.setdefault((self.function, callee), [0] * (len(self.events) + 1))
        self.open_call[-1] += _number(value.split()[0] if value else "")

    def costs(self, words: list[str]) -> None:
        if self.function is None:
            raise ValueError("costs come before 'fn='")
        if len(words) > len(self.events):
            raise ValueError("more costs than events")
        sums = self.open_call or self.own[self.function]
        for index, cost in enumerate(map(_number, words)):
            sums[index] += cost
            if self.is_outermost:
                self.outermost[self.function][index] += cost
        self.open_call = None

    def result(self) -> CallgrindFile:
        indexes = {frame: index for index, frame in enumerate(self.own)}
        by_name = {frame.function: index for frame, index in indexes.items()}
        calls = []
        for (caller, callee), sums in self.calls.items():
            # Some writers name a callee without its file or object.
            index = indexes.get(callee, by_name.get(callee.function))
            if index is None:
                index = by_name[callee.function] = len(self.own)
                self.own[callee] = [0] * len(self.events)
            calls.append(GraphCall(indexes[caller], index, sums[-1], self.named(sums)))
        return CallgrindFile(
            command=self.header.get("cmd", ""),
            events={name: self.descriptions.get(name, "") for name in self.events},
            graph=CallGraph(
                [GraphFunction(frame, self.named(own)) for frame, own in self.own.items()], calls
            ),
            recursive={indexes[frame]: self.named(self.outermost[frame]) for frame in self.recursive},
        )

    def named(self, costs: list[int]) -> dict[str, int]:
        return dict(zip(self.events, costs, strict=False))


def _number(word: str) -> int:
    if word.isascii() and word.isdigit() and len(word) <= 20:
        return int(word)
    if re.fullmatch(r"0x[0-9a-fA-F]{1,16}", word):
        return int(word, 16)
    raise ValueError(f"'{word[:40]}' is not a count")
