# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the manual's Markdown."""

import re

from support.paths import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "DEVELOPERS.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    """The text without its fenced and indented code."""
    return re.sub(r"^```.*?^```$|^    [^\n]*", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def section(page, title):
    """The text under a second-level heading."""
    (text,) = [part for part in prose(page).split("\n## ") if part.startswith(f"{title}\n")]
    return text


def rows(text, first_heading):
    """The cells of each row, in all tables whose first column has this heading."""
    for table in re.findall(rf"^\| {first_heading} \|.*\n\|-.*\n((?:\|.*\n)+)", text, re.MULTILINE):
        for line in table.splitlines():
            yield [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def code_spans(text):
    return re.findall(r"`([^`]+)`", text)
