# SPDX-License-Identifier: GPL-2.0-or-later
"""A file's text, the same whether it is gzipped, has a byte order mark or has CRLF line ends."""

import codecs
import gzip
import io
import os
import sys
import zlib
from typing import BinaryIO

from memlab.errors import MemlabError
from memlab.units import format_size

MAX_BYTES = 1 << 30  # of text, after decompression
_CHUNK = 1 << 22
_OTHER_PACKERS = {b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh9": "bzip2", b"PK\x03\x04": "zip"}


def read_text(path: str) -> str:
    """Read a file, or standard input for "-". A byte that is not UTF-8 becomes \\xNN."""
    try:
        if path == "-":
            data = _read_all(sys.stdin.buffer)
        else:
            with open(path, "rb") as file:
                _check_size(os.fstat(file.fileno()).st_size)
                data = _read_all(file)
        if data.startswith(b"\x1f\x8b"):
            data = _read_all(gzip.GzipFile(fileobj=io.BytesIO(data)))
        return _decode(data)
    except EOFError:
        raise MemlabError(f"{path}: the gzip file is truncated") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise MemlabError(f"{path}: the gzip file is damaged ({error})") from None
    except OSError as error:
        raise MemlabError(f"{path}: {error.strerror}") from None
    except MemlabError as error:
        raise MemlabError(f"{path}: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise MemlabError(f"larger than the limit of {format_size(MAX_BYTES)}")


def _read_all(stream: gzip.GzipFile | BinaryIO) -> bytearray:
    data = bytearray()
    while chunk := stream.read(_CHUNK):
        data += chunk
        _check_size(len(data))
        if len(data) == len(chunk) and not data[:64].strip(b"\0"):
            raise MemlabError("not a text file: it starts with zero bytes")
    return data


def _decode(data: bytearray) -> str:
    for magic, packer in _OTHER_PACKERS.items():
        if data.startswith(magic):
            raise MemlabError(f"compressed with {packer}; unpack it first (only gzip is read directly)")
    # Windows PowerShell's ">" writes UTF-16.
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if utf16 else "utf-8-sig", "backslashreplace")
    if not text or text.isspace():
        raise MemlabError("the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
