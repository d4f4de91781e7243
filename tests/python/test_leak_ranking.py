# SPDX-License-Identifier: GPL-2.0-or-later
"""A lost head is ranked with all that is lost behind it."""

import re

import pytest

from memlab.analysis.caveats import no_blocks_notice
from memlab.analysis.view import View, ViewOptions
from support.profiles import memlab, profile, stack, write_profile

MIB = 1 << 20
STACKS = (
    stack("plain @/a.c:1", definite=MIB, definite_blocks=1),
    stack("body @/a.c:2", indirect=5 * MIB, indirect_blocks=5),
    stack("head @/a.c:3", definite=24, definite_blocks=1, behind=5 * MIB),
    stack("tidy @/a.c:4", allocations=1),
)


@pytest.fixture
def path(tmp_path):
    return write_profile(tmp_path / "p", *STACKS)


def ranked(*arguments):
    sites = memlab("report", *arguments, "--json").json["findings"][0]["sites"]
    return [(site["stack"][0]["function"], site["value"], site.get("behind", 0)) for site in sites]


def test_heads_come_first_and_their_shares_add_up(path):
    assert ranked(path) == [("head", 24, 5 * MIB), ("plain", MIB, 0), ("body", 5 * MIB, 0)]
    text = memlab("report", path).stdout
    rows = re.findall(r"^ +([\d.]+ MiB) +([\d.]+%)? +(\w+) \(", text, re.M)
    assert rows == [("5.0 MiB", "83.3%", "head"), ("1.0 MiB", "16.7%", "plain"), ("5.0 MiB", "", "body")]
    assert "24 B direct + 5.0 MiB indirect" in text
    assert "1.0 MiB  16.7%  2 more sites\n" in memlab("report", path, "--top", "1").stdout
    assert "1 more site, lost indirectly and counted above" in memlab("report", path, "--top", "2").stdout


def test_blocks_whose_head_is_hidden_count_by_themselves(path):
    assert ranked(path, "--ignore", "head") == [("body", 5 * MIB, 0), ("plain", MIB, 0)]
    assert "counted above" not in memlab("report", path, "--ignore", "head").stdout


def test_a_filter_is_not_taken_for_a_clean_heap():
    focus = ViewOptions(focus=[re.compile("tidy")])
    assert no_blocks_notice(View(profile(*STACKS), focus)) == (
        "No live block passes --focus and --ignore. "
        "Other stacks have 6.0 MiB in 7 blocks, 6.0 MiB of it leaked."
    )
    assert no_blocks_notice(View(profile(STACKS[-1]), focus)) == "Every block was freed."
