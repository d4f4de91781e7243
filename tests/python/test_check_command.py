# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab check` as a CI gate."""

from xml.etree import ElementTree

import pytest

from support.paths import ROOT
from support.profiles import memlab, refusal, stack, write_profile

LEAK = stack("reply @/http.c:7", "main @/main.c:2", definite=60, indirect=40, allocations=2)


@pytest.fixture
def old(tmp_path):
    return write_profile(
        tmp_path / "old", stack("load @/a.c:1", peak=1_000_000), stack("big @/a.c:8", peak=1_000_000), LEAK
    )


@pytest.fixture
def new(tmp_path):
    return write_profile(
        tmp_path / "new", stack("load @/a.c:3", peak=1_100_000), stack("big @/a.c:9", peak=1_000_000), LEAK
    )


@pytest.mark.parametrize(
    "option, enough, too_little",
    [
        ("--max-leaked", "100", "99"),
        ("--max-peak", "2MB", "1999999"),
        ("--max-peak", "1.91M", "1.9 MiB"),
        ("--max-allocations", "2", "1"),
    ],
)
def test_a_budget_is_inclusive(old, option, enough, too_little):
    assert "Within budget." in memlab("check", old, option, enough).stdout
    assert "Over 1 of 1 budget." in memlab("check", old, option, too_little, status=1).stdout


def test_a_budget_of_0_allows_no_lost_block_however_small(tmp_path):
    path = write_profile(tmp_path / "p", stack("open_door @/a.c:1", definite_blocks=3), stack("g", peak=9))
    text = memlab("check", path, "--max-leaked", "0", status=1).stdout
    assert "in 3 blocks, and a budget of 0 allows none" in text and "open_door (a.c:1)" in text
    memlab("check", path, "--max-leaked", "1", "--max-possible", "0")
    leaks = memlab("report", path, "--json").json["findings"][0]
    assert (leaks["metric"], leaks["site_count"], leaks["sites"][0]["blocks"]) == ("leaked", 1, 3)


def test_a_pass_comes_with_what_makes_it_doubtful(tmp_path):
    path = write_profile(tmp_path / "p", heap={"unmatched": ["pool_aloc"]})
    assert "No function matched pool_aloc" in memlab("check", path, "--max-leaked", "0").stdout


def test_the_guilty_stack_is_shown(old):
    text = memlab("check", old, "--max-leaked", "0", "--max-peak", "1G", status=1).stdout
    assert "reply (http.c:7)" in text and "< main (main.c:2)" in text and "load" not in text


def test_growth_blames_what_grew(old, new):
    memlab("check", new, "--base", old, "--max-growth", "5%")
    text = memlab("check", new, "--base", old, "--max-growth", "4.99%", status=1).stdout
    assert "load (a.c:3)" in text and "big" not in text
    memlab("check", old, "--base", new, "--max-growth", "0")


def test_growth_as_an_amount(old, new):
    memlab("check", new, "--base", old, "--metric", "peak", "--max-growth", "100kB")
    memlab("check", new, "--base", old, "--metric", "peak", "--max-growth", "99kB", status=1)


def test_any_growth_from_zero_is_over_a_percentage(tmp_path, old):
    memlab("check", old, "--base", write_profile(tmp_path / "empty"), "--max-growth", "1000%", status=1)


@pytest.mark.parametrize(
    "options, cause",
    [
        ([], "no budget"),
        (["--max-peak", "lots"], "--max-peak: 'lots' is not a size"),
        (["--max-growth", "5%"], "go together"),
        (["--base", "x", "--max-growth", "5"], "write a percentage with %"),
        (["--max-peak", "1", "--metric", "peak"], "--metric chooses"),
        (["--max-leak", "0"], "unrecognized arguments"),
    ],
)
def test_a_bad_call(old, options, cause):
    assert cause in refusal("check", old, *options)


def test_what_was_not_measured_cannot_pass(tmp_path, old):
    blind = write_profile(tmp_path / "blind", heap={"leak_checked": False})
    assert "no leak search ran" in refusal("check", blind, "--max-leaked", "0")
    assert "no leak search ran" in refusal("check", blind, "--base", old, "--max-growth", "5%")
    write_profile(blind, heap={"observed": False})
    assert "no allocator" in refusal("check", blind, "--max-peak", "1G")
    other = write_profile(tmp_path / "other", process={"id": "b"})
    assert f"{blind}: memlab found no allocator" in refusal("check", other, blind, "--max-peak", "1G")
    assert "has no 'leaked'" in refusal("check", ROOT / "tests/samples/shop.massif", "--max-leaked", "0")


def test_a_filter_that_leaves_nothing_is_pointed_out(old):
    assert "no stack passes" in memlab("check", old, "--focus", "typo", "--max-leaked", "0").stderr


def test_junit_keeps_names_as_text(tmp_path):
    path = write_profile(
        tmp_path / "p", stack('a]]>&"\x01\uffff @/x.c:1', definite=1), process={"command": ["<\x02>"]}
    )
    memlab("check", path, "--max-leaked", "0", "--max-peak", "1", "--junit", tmp_path / "out.xml", status=1)
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("name")) == ("2", "1", r"memlab.<\x02>")
    assert suite.find("testcase[@name='peak']/failure") is None
    assert r'a]]>&"\x01\uffff (x.c:1)' in suite.find("testcase[@name='leaked']/failure").text
