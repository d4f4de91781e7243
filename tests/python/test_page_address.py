# SPDX-License-Identifier: GPL-2.0-or-later
"""The address holds the whole view: a reload, Back and a copied link show the same, in both browsers."""

import pytest
from selenium.webdriver.common.keys import Keys

from support.browser import SCREENS, in_both_browsers
from support.profiles import stack, write_profile

MAIN = "main @/src/main.c:9"
# All that a reader sees: the text, the controls' states, and where the boxes and marks are.
PICTURE = """
const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
return [
    document.body.innerText,
    shown("input, select").map((each) => (/radio|checkbox/.test(each.type) ? each.checked : each.value)),
    shown(".flame > div, [aria-sort], [aria-selected=true]").map((each) => each.className + each.textContent),
    shown(".timeline .selected").map((each) => each.getAttribute("x1")),
];"""


@pytest.fixture
def profile(tmp_path):
    stacks = [
        stack(f"f{n % 4} @/src/f.c:{n % 4 + 1}", f"by{n} @/src/by.c:{n + 1}", f"in{n % 2} @/src/in.c:1", MAIN)
        | {"peak": 100 + n, "live": 50 - n, "definite": 50 - n, "definite_blocks": 1, "allocations": n}
        for n in range(24)
    ]
    points = [{"ms": 10 * n, "instructions": n * n, "live": 50 * n, "top": [[n, 40 * n]]} for n in range(9)]
    points[4] |= {"peak": True, "live": sum(each["peak"] for each in stacks)}
    nodes = [
        {"id": name, "kind": "global", "label": f"global '{name}'", "bytes": 0, "retained": size}
        for name, size in (("big", 900), ("small", 100))
    ]
    nodes += [
        {
            "id": f"{name}/",
            "parent": index,
            "kind": "heap",
            "label": f"of_{name}",
            "bytes": size,
            "retained": size,
        }
        for index, (name, size) in enumerate((("big", 900), ("small", 100)))
    ]
    return write_profile(tmp_path / "p.json", *stacks, heap={"timeline": points}, holders={"nodes": nodes})


def walk(page, *steps):
    """Takes the steps. Each must change the view, survive Back and Forward, and the last a reload too."""
    pictures = [page.run(PICTURE)]
    for step in steps:
        step()
        page.settle()
        pictures.append(page.run(PICTURE))
        assert pictures[-1] != pictures[-2]
    page.reload()
    assert page.run(PICTURE) == pictures[-1]
    for picture in reversed(pictures[:-1]):
        page.back()
        assert page.run(PICTURE) == picture
    page.forward()
    assert page.run(PICTURE) == pictures[1]


@in_both_browsers
def test_the_flame_graph(show, profile, engine):
    page = show(profile, tab="flame", **SCREENS[engine])
    walk(
        page,
        lambda: page.click(".flame > div", "in1"),
        lambda: page.click(".choice label", "Live"),
        lambda: page.click("button.more"),
        lambda: page.find("input[type=search]").send_keys("/f[13]|a&b=#%/"),
        lambda: page.click(".check", "Invert"),
        lambda: page.click(".flame > div", "f3"),
        lambda: page.click("#zoomed summary"),
    )


def test_tables_and_leaks(show, profile, engine):
    page = show(profile, tab="tables", **SCREENS[engine])
    walk(
        page,
        lambda: page.click(".choice label", "Functions"),
        lambda: page.click("th button", "Peak"),
        lambda: page.click("td.text", "f2"),
        lambda: page.click(".opened summary"),
        lambda: page.click("#tab-leaks"),
        lambda: page.click("#leaks-definite summary"),  # which was open at first
        lambda: page.click("#tab-tables"),
    )


def test_the_timeline_and_the_holders(show, profile, engine):
    page = show(profile, **SCREENS[engine])
    walk(
        page,
        lambda: page.click(".finding.peak summary"),
        lambda: page.find(".timeline").send_keys(Keys.END, Keys.LEFT),
        lambda: page.click(".choice label", "Instructions"),
        lambda: page.find(".timeline").send_keys("++"),
        lambda: page.click("#tab-holders"),
        lambda: page.click("[role=treeitem]", "100 B"),
        lambda: page.find("input[type=search]").send_keys("of_big"),
    )


@in_both_browsers
def test_the_process_stays_chosen_on_every_tab(show, profile, tmp_path, engine):
    other = write_profile(tmp_path / "b", stack("g @/g.c:1", peak=11), process={"id": "b", "pid": 101})
    page = show(profile, other, tab="flame?search=g", **SCREENS[engine])
    walk(page, lambda: page.choose("process 101"), lambda: page.click("#tab-overview"))
    assert page.text("#matches") == "Matches: 11 B, 100.0%"


@in_both_browsers
def test_a_link_opens_at_the_top_and_back_returns_to_the_place(show, profile, engine):
    page = show(profile, **SCREENS[engine], height=300)
    page.run("scrollTo(0, 150)")
    page.run("document.querySelector('a.card').click()")
    page.settle()
    assert page.all("#view-flame") and page.run("return scrollY") == 0
    page.back()
    assert page.run("return scrollY") == 150


def test_an_address_from_another_page_opens_what_it_can(show, profile, engine):
    words = (
        "scope=9&heap=x&metric=__proto__&zoom=7.x.99999&at=77&range=9-1&holder=99&unfolded=99&sort-line=99up"
    )
    page = show(profile, tab=f"none?{words}&search=/(/", **SCREENS[engine])
    assert page.text("#tabs [aria-selected=true]") == "Overview"
    for tab in ("flame", "tables", "holders"):
        page.run("location.hash = arguments[0]", f"{tab}?{words}")
        page.settle()
        assert page.all(f"#view-{tab} :is(.flame > div, td, [role=treeitem])")
