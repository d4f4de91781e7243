# SPDX-License-Identifier: GPL-2.0-or-later
"""Applies frame_rules.def, the table of the frames that are not the user's own."""

import ast
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from memlab.names import bare_name

_RULE = re.compile(r'^([A-Z]+)(\(.*?"\))$', re.M | re.S)
_SIGNS = {"*": ".*", "?": ".", "%": "[A-Za-z0-9_-]+", "{": "(?:", ",": "|", "}": ")"}
# Longer texts are cut, as in the tool. Patterns with several * would take too long on them.
_MOST_CHARACTERS = 500


class _Rule(NamedTuple):
    kind: str
    function: str  # these three are regular expressions
    file: str
    object: str


def _expression(pattern: str) -> str:
    return "".join(_SIGNS.get(character) or re.escape(character) for character in pattern)


@cache
def _rules() -> list[_Rule]:
    table = Path(__file__).with_suffix(".def").read_text(encoding="utf-8")
    return [_Rule(kind, *map(_expression, ast.literal_eval(texts))) for kind, texts in _RULE.findall(table)]


@cache
def _rules_for_object(binary: str) -> list[_Rule]:
    return [rule for rule in _rules() if re.fullmatch(rule.object, binary[:_MOST_CHARACTERS], re.S)]


@cache
def _rules_for_place(file: str, binary: str) -> tuple[re.Pattern[str], list[str]]:
    """One expression for the function, with a group for each rule that fits the place, and their kinds."""
    rules = [
        each for each in _rules_for_object(binary) if re.fullmatch(each.file, file[:_MOST_CHARACTERS], re.S)
    ]
    return re.compile("|".join(f"({rule.function})" for rule in rules), re.S), [rule.kind for rule in rules]


@cache
def kind_by_rules(function: str, file: str, binary: str) -> str | None:
    """RUNTIME, ALLOCATOR or LIBRARY; None for the user's own code."""
    expression, kinds = _rules_for_place(file, binary)
    found = expression.fullmatch(bare_name(function)[:_MOST_CHARACTERS])
    return kinds[found.lastindex - 1] if found and found.lastindex else None
