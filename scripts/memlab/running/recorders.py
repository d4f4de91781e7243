# SPDX-License-Identifier: GPL-2.0-or-later
"""The two ways in which `memlab run` can start a program: under the Valgrind tool, or natively."""

import contextlib
import glob
import os
import shlex
import shutil
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memlab import installation
from memlab.errors import MemlabError
from memlab.running import advice, child
from memlab.running.elf import read_traits

_NATIVE_OPTIONS = "MEMLAB_OPTIONS"


class Call(NamedTuple):
    command: list[str]
    environment: dict[bytes, bytes]


def _tool_folder() -> str:
    if not (folder := installation.current.valgrind_lib or os.environ.get("VALGRIND_LIB", "")):
        raise MemlabError("set VALGRIND_LIB to the folder with the tool, or use the installed memlab command")
    return os.path.abspath(folder)


def _words(path: str) -> list[str]:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read()).split()
    return []


class ValgrindTool:
    def find(self) -> str:
        """Valgrind's launcher."""
        if not (valgrind := shutil.which(installation.current.valgrind) or shutil.which("valgrind")):
            raise MemlabError("cannot find valgrind; install it, for example with 'apt install valgrind'")
        if not glob.glob(os.path.join(glob.escape(_tool_folder()), "memlab-*")):
            raise MemlabError(f"the memlab tool is not in {_tool_folder()}; run make, or make install")
        return valgrind

    def preset(self) -> list[str]:
        """The options that Valgrind reads before its command line, in its order."""
        from_environment = os.environ.get("VALGRIND_OPTS", "").split()
        return [*_words(os.path.expanduser("~/.valgrindrc")), *from_environment, *_words(".valgrindrc")]

    def obstacles(self, program: str) -> Iterator[str]:
        return advice.before_run(program, "Valgrind")

    def call(self, ours: Sequence[str], options: Sequence[str], command: Sequence[str]) -> Call:
        words = [self.find(), "--tool=memlab", *ours, "--sigill-diagnostics=yes", *options, *command]
        return Call(words, child.original_environment() | {b"VALGRIND_LIB": os.fsencode(_tool_folder())})


def _gains_rights(program: str) -> bool:
    """The loader preloads nothing into such a program."""
    status = os.stat(program)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        return False
    return bool(
        (status.st_mode & stat.S_ISUID and status.st_uid != os.getuid())
        or (status.st_mode & stat.S_ISGID and status.st_gid != os.getgid())
        or (os.getuid() != 0 and "security.capability" in _attributes(program))
    )


def _attributes(path: str) -> list[str]:
    with contextlib.suppress(OSError):
        return os.listxattr(path)
    return []


class NativeRecorder:
    def find(self) -> str:
        """The library."""
        if not os.path.isfile(library := os.path.join(_tool_folder(), "libmemlab.so")):
            raise MemlabError(f"the native recorder is not in {_tool_folder()}; run make, or make install")
        if " " in library or ":" in library:
            raise MemlabError(
                f"the loader cannot preload '{library}', whose path has a space or a colon; "
                "install memlab in another folder"
            )
        return library

    def preset(self) -> list[str]:
        try:
            return shlex.split(os.environ.get(_NATIVE_OPTIONS, ""))
        except ValueError as error:
            raise MemlabError(f"{_NATIVE_OPTIONS}: {str(error).lower()}") from None

    def obstacles(self, program: str) -> Iterator[str]:
        """Refuses a program that would run without the recorder."""
        if read_traits(program, ()).is_static:
            raise MemlabError(f"{program} is statically linked, so it loads no recorder; leave out --native")
        if _gains_rights(program):
            raise MemlabError(
                f"{program} is setuid, setgid or has capabilities, so it loads no recorder; "
                "run it as its owner, or run a copy of it"
            )
        for obstacle in advice.before_run(program, "the native recorder"):
            raise MemlabError(obstacle)
        return iter(())

    def call(self, ours: Sequence[str], options: Sequence[str], command: Sequence[str]) -> Call:
        # The recorder must come before an allocator that the user preloads.
        preloaded = ":".join(filter(None, (self.find(), os.environ.get("LD_PRELOAD"))))
        added = {"LD_PRELOAD": preloaded, _NATIVE_OPTIONS: shlex.join([*ours, *self.preset(), *options])}
        encoded = {os.fsencode(name): os.fsencode(value) for name, value in added.items()}
        return Call(list(command), child.original_environment() | encoded)
