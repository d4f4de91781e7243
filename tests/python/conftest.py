# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures for the tests that open a page in a browser."""

import os

import pytest

from support.browser import Browser, Chromium
from support.firefox import Firefox
from support.profiles import memlab

ENGINES = {"chromium": Chromium, "firefox": Firefox}


@pytest.fixture(scope="session")
def browsers():
    """Starts each browser when a test first wants it."""
    started = {}
    yield lambda name: started.get(name) or started.setdefault(name, Browser(ENGINES[name]))
    for browser in started.values():
        browser.close()


@pytest.fixture
def engine():
    """A test that must hold in both browsers has this as a parameter."""
    return os.environ.get("MEMLAB_BROWSER", "chromium")


@pytest.fixture
def show(browsers, engine, tmp_path):
    """Makes a page with these arguments and opens it. No test may leave a complaint in the console."""

    def make_and_open(*arguments, tab="", **screen):
        memlab("html", *arguments, "-o", tmp_path / "page.html")
        return browsers(engine).open(tmp_path / "page.html", tab, **screen)

    yield make_and_open
    assert browsers(engine).complaints() == []
