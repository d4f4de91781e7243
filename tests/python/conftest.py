# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures for the tests that open a page in a browser."""

import pytest

from support.browser import Browser
from support.profiles import memlab


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def show(chromium, tmp_path):
    """Makes a page with these arguments and opens it. No test may leave a complaint in the console."""

    def make_and_open(*arguments, tab="", **screen):
        memlab("html", *arguments, "-o", tmp_path / "page.html")
        return chromium.open(tmp_path / "page.html", tab, **screen)

    yield make_and_open
    assert chromium.complaints() == []
