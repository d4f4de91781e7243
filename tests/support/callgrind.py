# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a file in callgrind's format: a call graph or an xtree. Functions are keyed by name."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

NAME_TABLES = {"fl": "fl", "fi": "fl", "fe": "fl", "cfi": "fl", "cfl": "fl", "fn": "fn", "cfn": "fn"}
NAME_TABLES |= {"ob": "ob", "cob": "ob"}


def _counters():
    return field(default_factory=lambda: defaultdict(Counter))


@dataclass
class CallgrindFile:
    """Costs are Counters keyed by event name."""

    header: dict = field(default_factory=dict)  # "cmd", "totals"... as text
    events: list = field(default_factory=list)
    self_costs: dict = _counters()  # by function
    line_costs: dict = _counters()  # self costs by (file, line)
    call_costs: dict = _counters()  # inclusive, by (caller, callee)
    call_counts: Counter = field(default_factory=Counter)  # by (caller, callee)

    @property
    def totals(self):
        """What the file states, which a test may compare with summed_costs."""
        stated = self.header.get("totals") or self.header["summary"]
        return Counter(dict(zip(self.events, map(int, stated.split()))))

    @property
    def summed_costs(self):
        return sum(self.self_costs.values(), Counter())

    def inclusive(self, function):
        """Self cost plus calls to other functions."""
        calls = (cost for (caller, callee), cost in self.call_costs.items() if caller == function != callee)
        return sum(calls, self.self_costs.get(function, Counter()))


class _Parser:
    def __init__(self):
        self.file = CallgrindFile()
        self.abbreviations = {}
        self.names = {}
        self.position = []
        self.call_count = None

    def read(self, line):
        if not line or line.startswith("#"):
            return
        if line[0] in "0123456789+-*":
            self.read_costs(line.split())
        elif match := re.match(r"(\w+)=(.*)", line):
            self.read_assignment(*match.groups())
        else:
            key, colon, value = line.partition(":")
            assert colon, f"not callgrind's format: {line!r}"
            self.file.header[key] = value.strip()
            if key == "events":
                self.file.events = value.split()

    def read_assignment(self, key, value):
        if key == "calls":
            self.call_count = int(value.split()[0])
            return
        table = NAME_TABLES[key]
        if match := re.fullmatch(r"\((\d+)\)(?: (.*))?", value):
            if match[2] is not None:
                self.abbreviations[table, match[1]] = match[2]
            value = self.abbreviations[table, match[1]]
        self.names["fl" if key in ("fi", "fe") else key] = value

    def read_costs(self, words):
        columns = len(self.file.header.get("positions", "line").split())
        previous = self.position or [0] * columns
        self.position = [_position(word, last) for word, last in zip(words, previous)]
        assert len(words) - columns <= len(self.file.events), f"more costs than events: {words}"
        costs = dict(zip(self.file.events, map(int, words[columns:])))
        if self.call_count is None:
            self.file.self_costs[self.names["fn"]].update(costs)
            self.file.line_costs[self.names.get("fl"), self.position[-1]].update(costs)
        else:
            edge = self.names["fn"], self.names["cfn"]
            self.file.call_costs[edge].update(costs)
            self.file.call_counts[edge] += self.call_count
            self.call_count = None


def _position(word, last):
    if word == "*":
        return last
    return int(word, 0) + (last if word[0] in "+-" else 0)


def parse_callgrind(path):
    parser = _Parser()
    for line in Path(path).read_bytes().decode(errors="backslashreplace").split("\n"):
        parser.read(line)
    return parser.file
