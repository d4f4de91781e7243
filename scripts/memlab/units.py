# SPDX-License-Identifier: GPL-2.0-or-later
"""Sizes, counts and percentages: as users type them and as reports show them."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from memlab.errors import MemlabError

_PREFIXES = "kmgt"
_SIZE = re.compile(r"(?P<number>[0-9.,_]{1,40})\s*(?:(?P<prefix>[kmgt])(?P<rest>ib?|b)?|b|bytes?)?")
_COUNT = re.compile(r"(?P<number>[0-9.,_]{1,40})\s*(?P<prefix>[kmg])?")
_PERCENT = re.compile(r"(?P<number>[0-9.]{1,40})\s*%?")
_DURATION = re.compile(r"(?P<number>[0-9.,_]{1,20})\s*(?P<unit>ms|s|sec|m|min|h|d)?")
_UNIT_MS = {"ms": 1, "s": 1000, "sec": 1000, "m": 60_000, "min": 60_000, "h": 3_600_000, "d": 86_400_000}
_NUMBER = re.compile(r"(\d+|[1-9]\d{0,2}([,_]\d{3})+)(\.\d*)?|\.\d+")


def _match(pattern: re.Pattern[str], text: str, expected: str) -> tuple[re.Match[str], Fraction]:
    match = pattern.fullmatch(text.strip().lower())
    if not match or not _NUMBER.fullmatch(match["number"]):
        raise MemlabError(f"'{text}' is not {expected}")
    return match, Fraction(re.sub("[,_]", "", match["number"]))


def _round_down(number: Fraction, text: str, unit: str) -> int:
    if 0 < number < 1:  # 0 has a meaning of its own
        raise MemlabError(f"'{text}' is less than one {unit}")
    return int(number)


def parse_size(text: str) -> int:
    """K, M, G, T and KiB, MiB... are powers of 1024; kB, MB... are powers of 1000."""
    match, number = _match(_SIZE, text, "a size such as 4096, 200M, 200MB or 1.5GiB")
    if match["prefix"]:
        number *= (1000 if match["rest"] == "b" else 1024) ** (_PREFIXES.index(match["prefix"]) + 1)
    elif number.denominator != 1:
        raise MemlabError(f"'{text}' is not a whole number of bytes")
    return _round_down(number, text, "byte")


def parse_count(text: str) -> int:
    """In a count, k, M and G are powers of 1000."""
    match, number = _match(_COUNT, text, "a count such as 500, 20,000 or 1.5M")
    if match["prefix"]:
        number *= 1000 ** (_PREFIXES.index(match["prefix"]) + 1)
    if number.denominator != 1:
        raise MemlabError(f"'{text}' is not a whole number")
    return int(number)


def parse_percent(text: str) -> Fraction:
    """Return the share: 1/20 for "5%" or "5"."""
    return _match(_PERCENT, text, "a percentage such as 5% or 0.5%")[1] / 100


def parse_duration(text: str) -> int:
    """Return milliseconds. A bare number is seconds."""
    match, number = _match(_DURATION, text, "a time such as 500ms, 30s, 5m or 2h")
    return _round_down(number * _UNIT_MS[match["unit"] or "s"], text, "millisecond")


class Rate(NamedTuple):
    size: float  # bytes a second, or for each `unit`
    unit: str  # of work, such as "allocation"; empty for time
    text: str  # as it was typed


def parse_rate(text: str) -> Rate:
    """A size for a time or for a unit of work: 10K/s, 1M/10min, 100/request, 1/1000 allocations. Or 0."""
    size, _, per = (part.strip().lower() for part in text.partition("/"))
    match = re.fullmatch(r"(?P<count>[0-9.,_]{0,20})\s*(?P<unit>[^\W\d_]+)", per)
    if not match:
        if text.strip() == "0":
            return Rate(0, "", "0")
        raise MemlabError(f"'{text}' is not a rate such as 10K/s, 1M/h, 100/request or 0")
    count, unit = match["count"] or "1", singular(match["unit"])
    unit = {"second": "s", "minute": "min", "hour": "h", "hr": "h", "day": "d"}.get(unit, unit)
    is_time = unit in _UNIT_MS
    if not (divisor := parse_duration(count + unit) / 1000 if is_time else parse_count(count)):
        raise MemlabError(f"'{text}' divides by zero")
    return Rate(parse_size(size) / divisor, "" if is_time else unit, text.strip())


def format_size(size: int) -> str:
    if abs(size) < 1024:
        return f"{size:,} B"
    # A half rounds away from zero, as in the log and the page.
    value = math.nextafter(size / 1024, size)
    for unit in ("KiB", "MiB", "GiB", "TiB"):
        if abs(value) < 1023.95:
            return f"{value:.1f} {unit}"
        value /= 1024
    return f"{value:,.1f} PiB"


def format_rate(per_second: float) -> str:
    """In the shortest time in which it comes to 1 KiB."""
    units = (("s", 1), ("min", 60), ("h", 3600))
    unit, seconds = next((each for each in units if abs(per_second) * each[1] >= 1024), units[-1])
    size = round(per_second * seconds)
    return f"{'+' if size > 0 else ''}{format_size(size)}/{unit}"


def format_work_rate(per_unit: float, unit: str) -> str:
    """Less than a byte is given for a thousand units, or a million..."""
    units = 1
    while 0 < abs(per_unit) * units < 1 and units < 10**12:
        units *= 1000
    size = per_unit * units
    text = f"{size:.1f} B" if abs(size) < 10 and round(size, 1) % 1 else format_size(round(size))
    return f"{'+' if size > 0 else ''}{text}/{plural(units, unit) if units > 1 else unit}"


def format_percent(part: float, whole: float) -> str:
    """Never rounds a share to all or nothing."""
    if not whole:
        return "-"
    percent = 100 * part / whole
    if 0 < percent < 0.05:
        return "<0.1%"
    if 99.95 <= percent < 100:
        return "99.9%"
    return f"{percent:.0f}%" if part in (0, whole) else f"{percent:.1f}%"


def format_growth(old: int, new: int) -> str:
    if not old or not new:
        return "new" if new else "gone" if old else "0%"
    percent = 100 * (new - old) / old
    return f"{percent:+,.1f}%" if abs(percent) >= 0.1 or not percent else f"{percent:+.1g}%"


def format_duration(ms: float) -> str:
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 120_000:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 120 else f"{minutes // 60} h {minutes % 60} min"


def format_microseconds(us: int) -> str:
    sign, ms = "-" * (us < 0), abs(us) / 1000
    return sign + (f"{ms / 1000:.2f} s" if 1000 <= ms < 10_000 else format_duration(ms))


def plural(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def singular(noun: str) -> str:
    """Of a regular English plural; any other word stays."""
    if len(noun) < 4 or noun.endswith("ss"):
        return noun
    return re.sub(r"(?<=ch|sh|ss)es$|s$", "", re.sub(r"ies$", "y", noun))
