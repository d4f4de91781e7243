# SPDX-License-Identifier: GPL-2.0-or-later
"""Small native profiles written by hand, and the memlab command run in this process."""

import contextlib
import io
import json
import re
import zlib
from dataclasses import dataclass

from memlab.cli import main
from memlab.readers import parse_profile

FRAME = re.compile(r"(.*?)(?: @(\S+):(\d+))?(?: in (\S+))?( inlined)?", re.S)


def stack(*frames, **fields):
    """Frames are innermost first, each like "parse @/src/parse.c:12 in /usr/lib/libx.so inlined"."""
    return {"frames": frames, "allocator": "malloc", **fields}


def document(*stacks, process=None, ending=None, heap=None, **top):
    """A profile as JSON data. Without `process`, each has the same id."""
    frames = {}
    rows = [
        {**row, "frames": [frames.setdefault(text, len(frames)) for text in row["frames"]]} for row in stacks
    ]
    return {
        "format": "memlab",
        "version": 1,
        "process": {"id": "a", "pid": 100, "command": ["./app"], **(process or {})},
        "ending": ending or {"kind": "exit", "status": 0},
        "heaps": [{"name": "malloc", "observed": True, "leak_checked": True, "stacks": rows, **(heap or {})}],
        "frames": [_frame(text) for text in frames],
        **top,
    }


def _frame(text):
    function, file, line, binary, inlined = FRAME.fullmatch(text).groups()
    frame = {"address": hex(zlib.crc32(text.encode())), "function": function, "object": binary or "/src/app"}
    return (
        frame | ({"file": file, "line": int(line)} if file else {}) | ({"inlined": True} if inlined else {})
    )


def profile(*stacks, **fields):
    return parse_profile(json.dumps(document(*stacks, **fields)), "test.json")


def write_profile(path, *stacks, **fields):
    path.write_text(json.dumps(document(*stacks, **fields)))
    return path


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def memlab(*arguments, status=0):
    """Runs a subcommand and checks its exit status."""
    stdout, stderr = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline=""), io.StringIO()
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        actual = main([str(argument) for argument in arguments])
    stdout.seek(0)
    result = Result(actual, stdout.read(), stderr.getvalue())
    assert actual == status, f"status {actual}, not {status}\n{result.stdout}{result.stderr}"
    return result


def refusal(*arguments):
    """The one line with which a subcommand exits 2."""
    result = memlab(*arguments, status=2)
    assert result.stdout == "" and result.stderr.count("\n") == 1, result
    return result.stderr.strip()
