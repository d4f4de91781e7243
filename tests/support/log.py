# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a text log in memcheck's wording: loss records, other errors and the summaries."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

KINDS = {
    "definitely lost": "definite",
    "indirectly lost": "indirect",
    "possibly lost": "possible",
    "still reachable": "reachable",
    "suppressed": "suppressed",
}
NUMBER = r"([\d,]+)(?: \([+-][\d,]+\))?"  # a repeated search adds the change in brackets
KIND = f"({'|'.join(KINDS)})"
PREFIX = re.compile(r"==(?:[\d:.]+ )?(\d+)== ?(.*)")
FRAME = re.compile(r"\s+(?:at|by) 0x([0-9A-F]+): (.*?)(?: \((?:in (.*)|([^()]*):(\d+))\))?")
RECORD = re.compile(
    rf"{NUMBER} (?:\({NUMBER} direct, {NUMBER} indirect\) )?bytes in {NUMBER} blocks are {KIND}"
    r" in (?:new )?loss record ([\d,]+) of ([\d,]+)"
)
TOTAL = re.compile(rf"\s*{KIND}: {NUMBER} bytes in {NUMBER} blocks")
IN_USE = re.compile(rf"\s*in use at exit: {NUMBER} bytes in {NUMBER} blocks")
USAGE = re.compile(rf"\s*total heap usage: {NUMBER} allocs, {NUMBER} frees, {NUMBER} bytes allocated")
ERROR_SUMMARY = re.compile(r"ERROR SUMMARY: (\d+) errors")


class Amount(NamedTuple):
    bytes: int
    blocks: int


class Usage(NamedTuple):
    allocs: int
    frees: int
    bytes: int


class Frame(NamedTuple):
    function: str
    file: str | None
    line: int | None
    object: str | None
    address: int


@dataclass
class Message:
    """A line that has a stack under it."""

    headline: str
    stack: list = field(default_factory=list)

    @property
    def functions(self):
        return [frame.function for frame in self.stack]


@dataclass
class LossRecord(Message):
    kind: str = ""
    bytes: int = 0  # direct bytes only
    indirect_bytes: int = 0
    blocks: int = 0
    number: int = 0
    out_of: int = 0


@dataclass
class Log:
    text: str = ""  # without the ==PID== prefixes
    records: list = field(default_factory=list)
    messages: list = field(default_factory=list)  # every other line with a stack, such as an invalid free
    summaries: list = field(default_factory=list)  # {kind: Amount} for each leak search
    in_use: Amount | None = None
    usage: Usage | None = None
    error_count: int | None = None

    @property
    def leaks(self):
        """The last search's totals by kind."""
        assert self.summaries, f"no leak summary in:\n{self.text}"
        return self.summaries[-1]

    def record(self, size):
        """The one loss record with that many direct bytes."""
        found = [record for record in self.records if record.bytes == size]
        assert len(found) == 1, f"{len(found)} records of {size} bytes in:\n{self.text}"
        return found[0]


def parse_log(text, pid=None):
    """Reads the lines of one process, or all of Valgrind's lines if no pid is given."""
    matches = filter(None, map(PREFIX.search, text.split("\n")))
    lines = [match[2] for match in matches if pid in (None, int(match[1]))]
    log = Log("\n".join(lines))
    message = None
    for previous, line in zip(["", *lines], lines):
        if frame := FRAME.fullmatch(line):
            message = message or _add_message(log, previous)
            address, function, binary, file, number = frame.groups()
            message.stack.append(Frame(function, file, number and int(number), binary, int(address, 16)))
        else:
            message = None
            _read_summary_line(log, line)
    return log


def _number(text):
    return int((text or "0").replace(",", ""))


def _add_message(log, headline):
    match = RECORD.fullmatch(headline)
    if not match:
        log.messages.append(Message(headline.strip()))
        return log.messages[-1]
    total, direct, indirect, blocks, kind, number, out_of = match.groups()
    numbers = map(_number, (direct or total, indirect, blocks, number, out_of))
    log.records.append(LossRecord(headline, [], KINDS[kind], *numbers))
    return log.records[-1]


def _read_summary_line(log, line):
    if line.startswith(("LEAK SUMMARY:", "All heap blocks were freed")):
        log.summaries.append(dict.fromkeys(KINDS.values(), Amount(0, 0)))
    elif match := TOTAL.fullmatch(line):
        log.summaries[-1][KINDS[match[1]]] = Amount(_number(match[2]), _number(match[3]))
    elif match := IN_USE.fullmatch(line):
        log.in_use = Amount(*map(_number, match.groups()))
    elif match := USAGE.fullmatch(line):
        log.usage = Usage(*map(_number, match.groups()))
    elif match := ERROR_SUMMARY.match(line):
        log.error_count = int(match[1])
