# SPDX-License-Identifier: GPL-2.0-or-later
"""A file's text, in pieces or in lines, within the limits on its size."""

import contextlib
import gzip
import io
import os
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, NamedTuple, cast

from memlab.errors import MemlabError
from memlab.units import format_size

MAX_BYTES = 1 << 30  # of text after unpacking; an event log has no such limit
LONGEST_LINE = 64 << 20
_CHUNK = 1 << 20
_MOST_IN_MEMORY = 128 << 20  # of text whose size is not known yet
_GZIP_START = b"\x1f"


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    """Turns whatever goes wrong in reading a file into one line that starts with its name."""
    try:
        yield
    except EOFError:
        raise MemlabError(f"{path}: the gzip file is truncated") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise MemlabError(f"{path}: the gzip file is damaged ({error})") from None
    except OSError as error:
        raise MemlabError(f"{path}: {error.strerror}") from None
    except MemlabError as error:
        raise MemlabError(f"{path}: {error}") from None


def read_pieces(path: str) -> Iterator[str]:
    """Read a file, or standard input for "-". A byte that is not UTF-8 becomes \\xNN."""
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(_GZIP_START) else file
        text = io.TextIOWrapper(cast(IO[bytes], stream), "utf-8-sig", "backslashreplace")
        while piece := text.read(_CHUNK):
            yield piece


def with_head(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The start of the text, which tells its format, and all of its pieces."""
    first = next(pieces, "")
    if not (head := first.lstrip()[:4096]):
        raise MemlabError("the file is empty")
    return head, chain([first], pieces)


class Spool:
    """A text that can be gone through any number of times."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.lengths: list[int] = []

    def __iter__(self) -> Iterator[str]:
        self.file.seek(0)
        return (self.file.read(length).decode() for length in self.lengths)


@contextlib.contextmanager
def within_limit(pieces: Iterable[str], path: str) -> Iterator[Spool]:
    """A gzip file or a pipe does not tell its size, so a large text waits for its end in a temporary file."""
    too_large = MemlabError(f"larger than the limit of {format_size(MAX_BYTES)}")
    if os.path.isfile(path) and os.path.getsize(path) > MAX_BYTES:
        raise too_large
    with tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY) as file:
        text = Spool(file)
        for piece in pieces:
            text.lengths.append(file.write(piece.encode(errors="backslashreplace")))
            if file.tell() > MAX_BYTES:
                raise too_large
        yield text


class Lines(NamedTuple):
    first: int  # its number in the file
    lines: list[str]
    is_ended: bool  # by a newline, as all but the text's last line are


def batches_of_lines(pieces: Iterable[str]) -> Iterator[Lines]:
    rest, first = "", 1
    for piece in pieces:
        *lines, end = piece.split("\n")
        if lines:
            lines[0], rest = rest + lines[0], ""
            yield Lines(first, lines, True)
            first += len(lines)
        rest += end
        if len(rest) > LONGEST_LINE:
            raise MemlabError(f"line {first:,} is longer than the limit of {format_size(LONGEST_LINE)}")
    yield Lines(first, [rest], False)


def numbered_lines(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Stripped, and without the empty ones."""
    for first, lines, _ in batches_of_lines(pieces):
        yield from ((number, line) for number, line in enumerate(map(str.strip, lines), first) if line)
