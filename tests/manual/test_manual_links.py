# SPDX-License-Identifier: GPL-2.0-or-later
"""Every link in the manual leads somewhere, and every page and picture has a link."""

import re

import pytest
from pages import DOCS, PAGES, prose

from support.paths import ROOT


def links(page):
    """Each link within the project, as a path and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set(DOCS.glob("*.md")) <= {path for path, _ in links(ROOT / "README.md")}


def test_every_picture_is_shown():
    assert set(DOCS.glob("images/*")) <= {path for page in PAGES for path, _ in links(page)}


def test_the_pages_that_the_sources_name_exist():
    sources = [*ROOT.glob("memlab/**/*.[ch]"), *ROOT.glob("scripts/**/*.py"), *ROOT.glob("tests/**/*.py")]
    named = {name for source in sources for name in re.findall(r"docs/([\w-]+\.md)", source.read_text())}
    assert "format.md" in named
    assert named <= {page.name for page in PAGES}
