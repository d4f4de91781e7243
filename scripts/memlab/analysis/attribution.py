# SPDX-License-Identifier: GPL-2.0-or-later
"""Which frame of a stack is the user's own: the line to look at, rather than std::allocator."""

import re
from collections.abc import Sequence
from functools import cache

from memlab.model import Frame, Stack
from memlab.names import short_name

# How likely a frame is to be the one that the user wants to see; the lowest wins.
OWN_SOURCE, OWN_BINARY, LIBRARY, RUNTIME = range(4)

_RUNTIME_OBJECT = re.compile(
    r"(^|/)(lib(c|m|dl|rt|pthread|stdc\+\+|c\+\+|c\+\+abi|gcc_s|gomp)(-[\d.]+)?"
    r"|ld|ld64|ld-[^/]*|vgpreload_[^/]*)\.so[.\d]*$"
)
_SYSTEM_OBJECT = re.compile(r"(/usr)?/lib(32|64|x32)?/")
_RUNTIME_FILE = re.compile(r"/include/(\S+/)?c\+\+/|/libstdc\+\+-v3/|^/rustc/|/sysdeps/")
_SYSTEM_FILE = re.compile(r"/usr/(local/)?include/|/usr/lib/")
# Massif gives no directories, so the files of the C and C++ libraries are known by name.
_RUNTIME_FILE_NAME = re.compile(
    r"(stl_\w+|new_allocator|alloc_traits|allocated_ptr|basic_string|hashtable(_policy)?|unique_ptr"
    r"|shared_ptr(_base)?|std_function|std_thread|unordered_(map|set)|allocator|invoke)\.h$|\w+(\.tcc)?$"
    r"|(dl-[\w-]+|rtld|filedoalloc|genops|fileops|io(fopen|puts|getdelim)|v?fprintf(-internal)?"
    r"|allocatestack)\.c$"
)
_RUNTIME_FUNCTION = re.compile(
    r"(std|__gnu_cxx|__cxxabiv1)::|operator new|\(below main\)|__libc_|_IO_|_dl_"
    r"|(_start|start_thread|clone3?|(__)?strn?dup|(__)?v?asprintf"
    r"|x2?[in]{0,2}(m|c|z|p|re)alloc(array)?|xi?memdup0?|xstrn?dup"
    # The wrappers of Redis, GLib, OpenSSL, CPython, FFmpeg and nginx.
    r"|z(try)?(m|c|re)alloc(_usable)?|zstrdup|g_(try_)?(m|re)alloc0?(_n)?|CRYPTO_(m|z|re)alloc"
    r"|_?Py(Mem|Object)_(Raw)?(M|C|Re)alloc|av_(m|c|re)allocz?|ngx_c?alloc)$"
)


@cache
def _is_runtime(function: str) -> bool:
    # Only a template's name starts with its return type; shortening the others would be wasted time.
    before_parameters = function.partition("(")[0]
    may_have_type = " " in before_parameters or "<" in before_parameters or "::" not in before_parameters
    return bool(_RUNTIME_FUNCTION.match(short_name(function) if may_have_type else function))


@cache
def _place_rank(file: str, binary: str) -> int:
    if _RUNTIME_OBJECT.search(binary) or _RUNTIME_FILE.search(file) or _RUNTIME_FILE_NAME.match(file):
        return RUNTIME
    if _SYSTEM_OBJECT.match(binary) or _SYSTEM_FILE.match(file):
        return LIBRARY
    return OWN_SOURCE if file else OWN_BINARY if binary else LIBRARY


def is_of_runtime(frame: Frame) -> bool:
    return _is_runtime(frame.function) or _place_rank(frame.file, frame.object) == RUNTIME


class Attribution:
    """Ranks the frames of one profile. `wrappers` match functions that only allocate for their callers."""

    def __init__(self, frames: Sequence[Frame], wrappers: Sequence[re.Pattern[str]] = ()) -> None:
        passed_over = {
            name
            for name in {frame.function for frame in frames}
            if _is_runtime(name) or any(each.search(name) for each in wrappers)
        }
        self.ranks = [
            RUNTIME if frame.function in passed_over else _place_rank(frame.file, frame.object)
            for frame in frames
        ]

    def site_depth(self, stack: Stack) -> int:
        """The position of the innermost frame of the best rank."""
        ranks = self.ranks
        best, best_rank = 0, RUNTIME
        for depth, frame in enumerate(stack):
            rank = ranks[frame]
            if rank == OWN_SOURCE:
                return depth
            if rank < best_rank:
                best, best_rank = depth, rank
        return best

    def trim(self, stack: Stack) -> Stack:
        """The stack from the user's own frame outwards."""
        depth = self.site_depth(stack)
        return stack[depth:] if depth else stack
