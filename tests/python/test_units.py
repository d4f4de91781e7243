# SPDX-License-Identifier: GPL-2.0-or-later
"""Sizes, counts and percentages, as typed and as shown."""

from fractions import Fraction

import pytest

from memlab.errors import MemlabError
from memlab.units import format_growth, format_percent, format_size, parse_count, parse_percent, parse_size


@pytest.mark.parametrize(
    "text, size",
    [
        ("0", 0),
        ("4096", 4096),
        ("12 B", 12),
        ("1,048,576", 1 << 20),
        ("200M", 200 << 20),
        ("200m", 200 << 20),
        (" 200 MiB ", 200 << 20),
        ("200\u00a0Mi", 200 << 20),
        ("200MB", 200_000_000),
        ("3kB", 3000),
        ("1.5g", 3 << 29),
        (".5K", 512),
        ("1.1GB", 1_100_000_000),
        ("2T", 2 << 40),
    ],
)
def test_size(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    "text", ["", "M", "-1", "1.5", "1,5M", "0,500M", "1.2.3M", "5X", "1e6", "5%", "9" * 99]
)
def test_bad_size_is_refused_by_name(text):
    with pytest.raises(MemlabError, match=f"'{text}' is not"):
        parse_size(text)


def test_counts_are_decimal():
    assert [parse_count(text) for text in ("7", "20,000", "20k", "1.5M")] == [7, 20_000, 20_000, 1_500_000]
    with pytest.raises(MemlabError):
        parse_count("2MB")


def test_percentages_are_exact():
    assert parse_percent("5%") == parse_percent("5") == parse_percent(" 5 % ") == Fraction(1, 20)
    assert parse_percent("0.1%") == Fraction(1, 1000)


def test_sizes_change_unit_before_they_show_1024():
    sizes = (0, 1023, 1024, (1 << 20) - 1, -1536, 5 << 30)
    assert list(map(format_size, sizes)) == ["0 B", "1,023 B", "1.0 KiB", "1.0 MiB", "-1.5 KiB", "5.0 GiB"]


def test_half_a_tenth_rounds_away_from_zero_as_in_the_log():
    assert [format_size(32_000), format_size(-32_000)] == ["31.3 KiB", "-31.3 KiB"]


def test_a_share_is_never_rounded_to_all_or_nothing():
    shares = [format_percent(part, 100_000) for part in (0, 1, 50_000, 99_999, 100_000)]
    assert shares == ["0%", "<0.1%", "50.0%", "99.9%", "100%"]


def test_growth():
    pairs = [(0, 5), (5, 0), (100, 150), (100, 99), (10_000, 10_001)]
    assert [format_growth(*pair) for pair in pairs] == ["new", "gone", "+50.0%", "-1.0%", "+0.01%"]
