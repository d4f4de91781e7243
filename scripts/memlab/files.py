# SPDX-License-Identifier: GPL-2.0-or-later
"""Output files that are whole or absent, never half written."""

import contextlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterable

from memlab.errors import MemlabError


def write_output(path: str, data: bytes | str, *, inputs: Iterable[str] = ()) -> None:
    """Write to a file, or to standard output for "-". Refuses to replace one of `inputs`."""
    content = data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        return
    if not os.path.basename(path):
        raise MemlabError(f"cannot write '{path}': it is not a file's name")
    try:
        if not os.path.exists(path):
            _replace(path, content, 0o666 & ~_umask())
        elif os.path.isfile(path) and not path.startswith(("/dev/std", "/dev/fd/")):
            if any(os.path.exists(each) and os.path.samefile(path, each) for each in inputs):
                raise MemlabError(f"{path} is also an input; choose another name for the output")
            _replace(path, content, stat.S_IMODE(os.stat(path).st_mode))
        else:
            with open(path, "ab") as device:
                device.write(content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MemlabError(f"cannot write {path}: {error.strerror}") from None


def _umask() -> int:
    mask = os.umask(0)
    os.umask(mask)
    return mask


def _replace(path: str, content: bytes, mode: int) -> None:
    target = os.path.realpath(path)
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".memlab-")
    try:
        with open(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(content)
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
