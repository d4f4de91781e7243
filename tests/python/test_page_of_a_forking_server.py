# SPDX-License-Identifier: GPL-2.0-or-later
"""Leaks, growth and comparisons on the page are the terminal's, in both browsers."""

import re

import pytest

from support.browser import SCREENS, in_both_browsers
from support.profiles import memlab


class Server:
    def __init__(self, run):
        self.files = sorted(run.folder.glob("memlab.out.*"))
        finals = [path for path in self.files if path.name.count(".") == 2]
        self.workers = [path for path in finals if list(run.folder.glob(f"{path.name}.*"))]
        (self.parent,) = set(finals) - set(self.workers)
        self.series = [path for path in self.files if path.name.startswith(f"{self.workers[0].name}.")]


@pytest.fixture(scope="module")
def old(valgrind, build):
    return Server(valgrind.memlab(build("page/workers.c")))


@pytest.fixture(scope="module")
def new(valgrind, build):
    return Server(valgrind.memlab(build("page/workers.c", "-DSECOND_BUILD")))


def lines(page, selector):
    """The texts without their line numbers."""
    return [re.sub(r" workers\.c:\d+", "", text) for text in page.texts(selector)]


def fits(page):
    return page.run("return document.documentElement.scrollWidth <= innerWidth")


@in_both_browsers
def test_a_lost_head_counts_with_what_it_holds(show, new, engine):
    page = show(new.parent, **SCREENS[engine])
    assert lines(page, ".finding.leaked summary") == [
        "4.8 MiB lose_head 24 B direct + 4.8 MiB indirect",
        "1,000 B lose_note",
        "4.8 MiB lose_head counted above",
    ]
    page.click(".finding.mappings summary", "8.0 MiB map_arena")
    assert "mmap(NULL" in page.text(".mappings .source .here")
    assert page.texts(".card")[-1].startswith("Anonymous mappings 8.0 MiB")
    page.click("#tab-leaks")
    assert lines(page, "#leaks-definite summary") == [
        "4.8 MiB lose_head 24 B direct + 4.8 MiB indirect",
        "1,000 B in 1 block lose_note",
    ]
    assert fits(page)


@in_both_browsers
def test_the_workers_growers_are_summed(show, new, engine):
    page = show(*new.files, **SCREENS[engine])
    assert "global 'sessions'" in page.texts(".finding.growing a")[0]
    page.click(".finding.growing a")
    rate, work_rate = re.search(r"(\S+ \S+) +in all, (.*)", memlab("report", *new.files).stdout).groups()
    assert page.texts(".card")[0] == f"The heaps of 2 processes Grows steadily {rate}, {work_rate}"
    assert lines(page, "#growth-sites .growing summary") == [f"{rate} open_session {work_rate}"]
    assert "Last 288.0 KiB" in page.texts("#growth-holders .growing .facts > div") and fits(page)


@in_both_browsers
def test_the_headline_agrees_with_a_sawtooth(show, new, engine):
    page = show(*new.series, "--ignore", "open_session", tab="growth", **SCREENS[engine])
    assert page.texts(".card strong")[0] == "Rises and falls"
    assert lines(page, ".fluctuating summary") == ["up to 293.0 KiB collect_batch"]


@in_both_browsers
def test_a_comparison_finds_the_regression_and_outlasts_the_menu(show, old, new, engine):
    page = show(*new.files, "--base", *old.files, **SCREENS[engine])
    assert lines(page, ".grew-live summary") == ["+58.6 KiB remember new"]
    assert page.text(".shrank-live > header") == "Live shrank −976.6 KiB at 5 lines"

    page.choose(f"process {new.workers[0].name.split('.')[2]}")
    assert re.search(r"compared with memlab\.out\.\d+$", page.text("header .title .note"))
    assert lines(page, ".grew-live summary") == ["+29.3 KiB remember new"] and fits(page)
    page.click(".shrank-retained a")
    assert "load_tables" in page.text("#holder h2") and "Only the base" in page.text("#holder")
    assert "0 B global 'tables' gone −488.3 KiB" in lines(page, "[role=treeitem]")
    page.click("a", "As a flame graph")
    page.click(".choice label", "Changes only")
    assert page.text(".status").split("(")[1].startswith("−470,000 B")


def test_each_moment_is_compared_with_its_like_or_says_why_not(show, old, new):
    page = show(new.workers[0], *new.series, "--base", old.workers[0], *old.series)
    page.choose("at checkpoint 9 (round)")
    assert page.text("header .title .note").endswith(f"compared with {old.series[-1].name}")
    assert lines(page, ".grew-live summary") == ["+29.3 KiB remember new"]

    page = show(new.workers[0], *new.series, "--base", old.workers[0], tab="flame?scope=1")
    assert page.texts(".warning")[-1].startswith("Not compared") and "compared" not in page.text(
        "body > header"
    )
