# SPDX-License-Identifier: GPL-2.0-or-later
"""Holds the log's loss records back, until it is known whether the report has the same leaks."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

# A process that goes on for this long after a search had asked for it, and is not ending.
PATIENCE_S = 10

_PREFIX = rb"(?:==|--|\*\*)(?:[\d:.]+ )?(\d+)(?:==|--|\*\*) "
_PIECES = re.compile(rb"(?<=\n)|(?=%s)" % _PREFIX.replace(rb"(\d+)", rb"\d+"))
_LINE = re.compile(_PREFIX + rb"(.*)")
_HEADLINE = re.compile(rb"[\d,]+ (?:\(.*indirect\) )?bytes in ([\d,]+) blocks? are [a-z ]+ in loss record ")
_SCOPE = re.compile(rb" lost [\d,]+ bytes in ([\d,]+) blocks?:$")
_THREAD = re.compile(rb"Thread \d+( .*)?:$")


@dataclass
class _Record:
    blocks: int
    text: bytearray = field(default_factory=bytearray)
    is_open: bool = True


class HeldRecords:
    def __init__(self) -> None:
        self._held: dict[int, list[_Record]] = defaultdict(list)
        self._due: dict[int, float] = {}
        self._left_in_scope: dict[int, int] = defaultdict(int)  # blocks
        # Valgrind writes a long line in parts, between which another process may write.
        self._unfinished: list[_Record | None] = []

    def filter(self, data: bytes) -> bytes:
        """What is to be shown now. `data` ends where a write did."""
        shown = bytearray()
        for piece in filter(None, _PIECES.split(data)):
            if line := _LINE.match(piece):
                pid = int(line[1])
                if not (record := self._record_of(pid, line[2])):
                    shown += self._release(pid)
            else:
                record = self._unfinished.pop() if self._unfinished else None
            (record.text if record else shown).extend(piece)
            if not piece.endswith(b"\n"):
                self._unfinished.append(record)
        return bytes(shown)

    def overdue(self, is_running: Callable[[int], bool]) -> bytes:
        late = [pid for pid, due in self._due.items() if due <= time.monotonic()]
        for pid in late:
            del self._due[pid]
        return b"".join(map(self._release, filter(is_running, late)))

    def unreported(self, reported: Mapping[int, int]) -> bytes:
        """All but the records of the last search. The report has that many lost blocks of each pid."""
        for pid, blocks in reported.items():
            records = self._held[pid]
            while records and records[-1].blocks <= blocks:
                blocks -= records.pop().blocks
        return b"".join(map(self._release, list(self._held)))

    def _release(self, pid: int) -> bytes:
        return b"".join(record.text for record in self._held.pop(pid, ()))

    def _record_of(self, pid: int, line: bytes) -> _Record | None:
        records = self._held[pid]
        if records and records[-1].is_open and line[:1] in (b"", b" "):
            records[-1].is_open = bool(line)
            return records[-1]
        if scope := _SCOPE.search(line):
            self._left_in_scope[pid] = _number(scope[1])
        headline = _HEADLINE.match(line)
        blocks = _number(headline[1]) if headline else 0
        if self._left_in_scope[pid] > 0:  # the program checks itself, and may be about to say so
            self._left_in_scope[pid] -= blocks
            return None
        if not headline and not _THREAD.match(line):
            return None
        records.append(_Record(blocks))
        self._due[pid] = time.monotonic() + PATIENCE_S
        return records[-1]


def _number(text: bytes) -> int:
    return int(text.replace(b",", b"") or 0)
