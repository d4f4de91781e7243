# SPDX-License-Identifier: GPL-2.0-or-later
"""A file's text, the same whether it is gzipped, has a byte order mark or has CRLF line ends."""

import codecs
import contextlib
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO, cast

from memlab.errors import MemlabError
from memlab.units import format_size

MAX_BYTES = 1 << 30  # of text that is read whole, after decompression
_CHUNK = 1 << 20
_OTHER_PACKERS = {b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh": "bzip2", b"PK\x03\x04": "zip"}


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


def read_text(path: str) -> str:
    with naming(path):
        return whole_text(read_pieces(path), path)


def whole_text(pieces: Iterable[str], path: str) -> str:
    kept = []
    size = 0
    for piece in pieces:
        kept.append(piece)
        size += len(piece)
        if size > MAX_BYTES or (
            len(kept) == 1 and os.path.isfile(path) and os.path.getsize(path) > MAX_BYTES
        ):
            raise MemlabError(f"larger than the limit of {format_size(MAX_BYTES)}")
    text = "".join(kept)
    if not text or text.isspace():
        raise MemlabError("the file is empty")
    return text


def read_pieces(path: str) -> Iterator[str]:
    """Read a file, or standard input for "-". A byte that is not UTF-8 becomes \\xNN."""
    with contextlib.ExitStack() as opened:
        file = sys.stdin.buffer if path == "-" else opened.enter_context(open(path, "rb"))
        chunk = file.read(_CHUNK)
        stream: BinaryIO | gzip.GzipFile = file
        if chunk.startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=cast(BinaryIO, _Rewound(chunk, file)), mode="rb")
            chunk = stream.read(_CHUNK)
        decoder = _decoder(chunk)
        while chunk:
            yield decoder.decode(chunk)
            chunk = stream.read(_CHUNK)
        yield decoder.decode(b"", final=True)


class _Rewound:
    """A pipe with its first bytes put back."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def read(self, size: int) -> bytes:
        return self.head.read(size) or self.rest.read(size)


def _decoder(head: bytes) -> io.IncrementalNewlineDecoder:
    if head and not head[:64].strip(b"\0"):
        raise MemlabError("not a text file: it starts with zero bytes")
    for magic, packer in _OTHER_PACKERS.items():
        if head.startswith(magic):
            raise MemlabError(f"compressed with {packer}; unpack it first (only gzip is read directly)")
    # Windows PowerShell's ">" writes UTF-16.
    encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("backslashreplace"), True)
