# SPDX-License-Identifier: GPL-2.0-or-later
"""Checked access to parsed JSON, a whole column at a time where there are many records."""

import contextlib
from array import array
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, TypeVar

from memlab.errors import MemlabError

Record = dict[str, Any]
_T = TypeVar("_T")
_KINDS = {str: "text", bool: "true or false", list: "an array", dict: "an object"}


class DamagedError(MemlabError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"the profile is damaged: {problem}")
        self.problem = problem


def column(records: Sequence[Record], key: str, default: _T) -> list[_T]:
    """Each record's field, which must have the type of `default`."""
    values: list[Any] = list(map(dict.get, records, repeat(key), repeat(default)))
    if set(map(type, values)) - {type(default)}:
        raise DamagedError(f"'{key}' must be {_KINDS[type(default)]}")
    return values


def field(record: Record, key: str, default: _T) -> _T:
    return column([record], key, default)[0]


def texts(records: Sequence[Record], key: str) -> list[str]:
    values = column(records, key, "")
    return values if "".join(values).isascii() else list(map(encodable, values))


def text(record: Record, key: str) -> str:
    return texts([record], key)[0]


def encodable(value: str) -> str:
    """JSON can spell half a surrogate pair, which no output could encode."""
    return value.encode("utf-8", "backslashreplace").decode()


def numbers(records: Sequence[Record], key: str) -> list[int]:
    values: list[Any] = list(map(dict.get, records, repeat(key), repeat(0)))
    check_numbers(values, key)
    return values


def number(record: Record, key: str) -> int:
    return numbers([record], key)[0]


def optional_index(record: Record, key: str, length: int) -> int | None:
    if key not in record:
        return None
    check_indexes([record[key]], length, key)
    return int(record[key])


def tuples(record: Record, key: str, size: int, length: int) -> list[Any]:
    """Arrays of `size` numbers, of which the first is an index below `length`."""
    values: list[Any] = field(record, key, [])
    if any(not isinstance(each, list) or len(each) != size for each in values):
        raise DamagedError(f"'{key}' must hold {'pairs' if size == 2 else f'arrays of {size} numbers'}")
    check_numbers(list(chain.from_iterable(values)), key)
    if any(each[0] >= length for each in values):
        raise DamagedError(f"'{key}' refers to an entry that does not exist")
    return list(map(tuple, values))


def strings(record: Record, key: str) -> list[str]:
    values: list[str] = field(record, key, [])
    if set(map(type, values)) - {str}:
        raise DamagedError(f"'{key}' must hold text")
    return list(map(encodable, values))


def _all_ints(values: list[int]) -> bool:
    """Python would take JSON's true for 1."""
    return set(map(type, values)) <= {int}


def check_numbers(values: list[int], key: str) -> None:
    with contextlib.suppress(TypeError, OverflowError):
        array("Q", values)
        if _all_ints(values):
            return
    raise DamagedError(f"'{key}' must be a whole number, 0 or more")


def check_indexes(values: list[int], length: int, key: str) -> None:
    if not _all_ints(values):
        raise DamagedError(f"'{key}' must hold indexes")
    if values and not 0 <= min(values) <= max(values) < length:
        raise DamagedError(f"'{key}' refers to an entry that does not exist")


def records(record: Record, key: str) -> list[Record]:
    values: list[Record] = field(record, key, [])
    if set(map(type, values)) - {dict}:
        raise DamagedError(f"'{key}' must hold objects")
    return values
