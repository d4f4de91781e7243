# SPDX-License-Identifier: GPL-2.0-or-later
"""The client of memlab-analyser (docs/analyser.md)."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from memlab import installation
from memlab.errors import MemlabError

_NO_FILES_BYTE = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")  # JSON can spell these


class Frame(NamedTuple):
    function: str
    file: str
    line: int


class Variable(NamedTuple):
    name: str
    start: int
    shape: str
    file: str
    line: int


class Local(NamedTuple):
    base: str
    offset: int
    size: int
    start: int
    name: str
    shape: str
    file: str
    line: int


class Shape(NamedTuple):
    name: str
    size: int
    identity: int
    flags: str


class Slot(NamedTuple):
    kind: str
    path: str
    file: str
    line: int
    target: str
    container: str
    start: int
    stride: int
    length: int
    is_guarded: bool  # only the program's memory says whether it is in use


def analyser_path() -> str | None:
    folder = installation.current.valgrind_lib or os.environ.get("VALGRIND_LIB", "")
    path = os.path.join(folder, "memlab-analyser")
    return path if folder and os.access(path, os.X_OK) else None


class Analyser(contextlib.AbstractContextManager["Analyser"]):
    """`add_object` numbers the objects. Addresses are in their files' own terms."""

    def __init__(self, debug_folders: Iterable[str] = ()) -> None:
        if not (path := analyser_path()):
            raise MemlabError(
                "this memlab was built without its analyser; install libdw-dev and build it again"
            )
        pipe = subprocess.PIPE
        self._process = subprocess.Popen([path], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._answers: dict[tuple[object, ...], list[list[str]]] = {}
        self._numbers: dict[tuple[str, str], int] = {}
        for folder in debug_folders:
            self._send("folder", folder)

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.communicate()

    def _send(self, *fields: object) -> None:
        assert self._process.stdin
        line = "\t".join(str(field).replace("\t", "?").replace("\n", "?") for field in fields) + "\n"
        line = _NO_FILES_BYTE.sub("?", line)
        # If the analyser has ended, the missing answer says so.
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(line.encode(errors="surrogateescape"))
            self._process.stdin.flush()

    def ask(self, *fields: object) -> list[list[str]]:
        """The rows of the answer."""
        if fields not in self._answers:
            assert self._process.stdout
            self._send(*fields)
            rows = []
            while (line := self._process.stdout.readline()) != b"\n":
                if not line.endswith(b"\n"):
                    raise MemlabError("the analyser ended early; the debug information may be damaged")
                rows.append(line[:-1].decode(errors="backslashreplace").split("\t"))
            self._answers[fields] = rows
        return self._answers[fields]

    def add_object(self, path: str, build_id: str) -> int:
        if (path, build_id) not in self._numbers:
            self._send("object", len(self._numbers), build_id, path)
        return self._numbers.setdefault((path, build_id), len(self._numbers))

    def status(self, number: int) -> str:
        return self.ask("status", number)[0][0]

    def frames(self, number: int, address: int) -> list[Frame]:
        return [
            Frame(function, file, int(line)) for _, function, file, line in self.ask("code", number, address)
        ]

    def variable(self, number: int, address: int, *, is_thread_local: bool = False) -> Variable | None:
        rows = self.ask("tls" if is_thread_local else "data", number, address)
        for _, symbol, start, _, name, shape, file, line in rows:
            return Variable(name or symbol, int(start), shape, file, int(line))
        return None

    def locals(self, number: int, address: int) -> list[Local]:
        return [
            Local(base, int(offset), int(size), int(start), name, shape, file, int(line))
            for _, base, offset, size, start, name, shape, file, line in self.ask("locals", number, address)
        ]

    def class_named(self, number: int, mangled: str) -> tuple[str, int] | None:
        """Its shape, and where that starts in the block."""
        for _, shape, start in self.ask("class", number, mangled):
            return shape, int(start)
        return None

    def shape(self, handle: str) -> Shape | None:
        for _, name, size, identity, flags, *_ in self.ask("shape", handle):
            return Shape(name, int(size), int(identity), flags)
        return None

    def slot(self, handle: str, offset: int) -> Slot | None:
        for kind, path, file, line, target, container, start, stride, length, *rest in self.ask(
            "slot", handle, offset
        ):
            return Slot(
                kind,
                path,
                file,
                int(line),
                target,
                container,
                int(start),
                int(stride),
                int(length),
                len(rest) > 4,
            )
        return None
