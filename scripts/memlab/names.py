# SPDX-License-Identifier: GPL-2.0-or-later
"""Readable names for display. Matching and exports keep the full ones."""

import re
from functools import cache

from memlab.model import Frame

_OPERATOR = r"\boperator\s*(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?|(?:new|delete)(?:\[\])?|(?=\s[\w:]))"
_TOKEN = re.compile(rf"{_OPERATOR}|\(anonymous namespace\)|->|[<>(){{}} ]|\w+|.", re.S)
_NOISE = re.compile(
    r"\[abi:\w+\]| \[clone [^\]]*\]|__cxx11::|(?<=std::)__1::|\(anonymous namespace\)::|@@?\w[\w.]*$"
)
_CLONE = re.compile(r"(\.(isra|constprop|part|cold|lto_priv|llvm|localalias)(\.\d+)?)+$")
_QUALIFIERS = re.compile(r"(?<=\))( const| volatile| &&?)+(?=$|::)")
_PLAIN_SIGNATURE = re.compile(r"([\w:~]+)\([^()]*\)( const)?")
_PLAIN_NAME = re.compile(r"[\w:~]*[\w~]")
_CLOSERS = {"<": ">", "(": ")"}
# Control characters, and those that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, or that a line or XML cannot hold."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


@cache
def short_name(function: str) -> str:
    """Drop the return type, template arguments and parameters: `std::vector<>::push_back`."""
    if (plain := _PLAIN_SIGNATURE.fullmatch(function)) and "operator" not in plain[1]:
        return short_name(plain[1])  # most of a name's length is in its parameters
    name = _CLONE.sub("", _NOISE.sub("", function))
    if name.startswith(("(", "<")) or ".(*" in name or not ("(" in name or "<" in name):
        # C, a note such as "(below main)", Rust's <T as Trait>::f, or Go's main.(*T).f
        return name or function
    words = [""]
    closers: list[str] = []
    in_operator = False
    for token in _TOKEN.findall(_QUALIFIERS.sub("", name)):
        if closers:
            if token == closers[-1]:
                closers.pop()
            elif token == "(" or (token == "<" and closers[-1] == ">"):
                closers.append(_CLOSERS[token])
        elif token in _CLOSERS:
            closers.append(_CLOSERS[token])
            words[-1] += token + closers[-1]
        elif token == " " and not in_operator and words[-1].count("{") <= words[-1].count("}"):
            words.append("")
        else:
            in_operator = in_operator or (token.startswith("operator") and not token[8:9].isalnum())
            words[-1] += token
    if closers:
        return name
    name = re.sub(r"(?<!operator)\(\)(?=::|$|#)", "", words[-1])
    return name.lstrip("*& ") or function


def bare_name(function: str) -> str:
    """The name with its namespaces alone: `std::vector::push_back`."""
    if (head := function.partition("(")[0]) and _PLAIN_NAME.fullmatch(head):
        return head  # much quicker, and right for most functions
    return short_name(function).replace("<>", "")


def base_name(function: str) -> str:
    """The name as an inlined frame has it: `push_back`."""
    return short_name(function).replace("<>", "").rpartition("::")[2].strip()


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def frame_name(frame: Frame, *, full: bool = False) -> str:
    """The function, or the address where there is no symbol."""
    if not frame.function:
        return frame.address or "???"
    return frame.function if full else short_name(frame.function)


def frame_location(frame: Frame, *, line: bool = True) -> str:
    """`cache.c:31`, or the object's name where there is no debug information."""
    if not frame.file:
        return file_name(frame.object)
    return file_name(frame.file) + (f":{frame.line}" if line and frame.line else "")
