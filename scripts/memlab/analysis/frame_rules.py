# SPDX-License-Identifier: GPL-2.0-or-later
"""Applies frame_rules.def, the table of the frames that are not the user's own."""

import ast
import re
from collections import defaultdict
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
def _rules_by_pattern(field: str) -> list[tuple[re.Pattern[str], int]]:
    """Each distinct pattern of the field, with its rules. A set of rules has a bit for each."""
    sets: dict[str, int] = defaultdict(int)
    for number, rule in enumerate(_rules()):
        sets[getattr(rule, field)] |= 1 << number
    return [(re.compile(expression, re.S), rules) for expression, rules in sets.items()]


@cache
def _rules_for(field: str, path: str) -> int:
    path = path[:_MOST_CHARACTERS]
    return sum(rules for pattern, rules in _rules_by_pattern(field) if pattern.fullmatch(path))


@cache
def _function_pattern(candidates: int) -> tuple[re.Pattern[str], list[str]]:
    """One expression with a group for each of these rules, and their kinds."""
    rules = [rule for number, rule in enumerate(_rules()) if candidates >> number & 1]
    return re.compile("|".join(f"({rule.function})" for rule in rules), re.S), [rule.kind for rule in rules]


@cache
def kind_by_rules(function: str, file: str, binary: str) -> str | None:
    """RUNTIME, ALLOCATOR or LIBRARY; None for the user's own code."""
    pattern, kinds = _function_pattern(_rules_for("file", file) & _rules_for("object", binary))
    found = pattern.fullmatch(bare_name(function)[:_MOST_CHARACTERS])
    return kinds[found.lastindex - 1] if found and found.lastindex else None
