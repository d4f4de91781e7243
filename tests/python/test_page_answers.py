# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page answers must be true and agree with the terminal, in both browsers."""

import re

import pytest

from support.browser import SCREENS, in_both_browsers
from support.profiles import memlab, stack, write_profile

MAIN = "main @/src/main.c:9"
RESERVE = "std::vector<int>::reserve(unsigned long) @/usr/include/c++/12/bits/vector.tcc:70"
GROW = "grow @/src/table.c:4"
STACKS = (
    stack(RESERVE, GROW, MAIN, allocator="operator new(unsigned long)", peak=600, allocations=1),
    stack(GROW, MAIN, peak=200, allocations=1),
    stack("deflateInit_ in /usr/lib/libz.so.1", "pack @/src/pack.c:7", MAIN, peak=150, allocations=1),
    stack("walk @/src/walk.c:3", "walk @/src/walk.c:5", truncated=True, peak=50, allocations=1),
    stack("churn @/src/churn.c:2", "read @/src/io.c:1", MAIN, allocated=1_234_567, allocations=1),
    stack("churn @/src/churn.c:2", "write @/src/io.c:9", MAIN, allocated=1000, allocations=1),
    stack("lose @/src/lose.c:5", MAIN, live=70, live_blocks=1, definite=70, definite_blocks=1),
)
MASSIF_SNAPSHOT = (
    "snapshot={0}\ntime={0}00\nmem_heap_B={1}\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree={2}\n"
)


@pytest.fixture
def profile(tmp_path):
    return write_profile(tmp_path / "p.json", *STACKS)


def search(page, text):
    page.run("arguments[0].select()", page.find("input[type=search]"))
    page.find("input[type=search]").send_keys(text)
    page.settle()


@in_both_browsers
def test_a_search_finds_hidden_frames_and_allocators(show, profile, engine):
    page = show(profile, tab="flame", **SCREENS[engine])
    marks = (
        "return [...document.querySelectorAll('.match')].map((box) => box.style.getPropertyValue('--share'))"
    )
    search(page, "std::vector")
    assert page.text("#matches").startswith("Matches: 600 B, 60.0%")
    assert page.texts(".flame .match > :first-child") == ["grow"] and page.run(marks) == ["75%"]
    assert page.texts("#zoomed .amount") == ["600 B"]
    search(page, "malloc")
    assert page.text("#matches").startswith("Matches: 400 B, 40.0%")

    page.click("#tab-tables")
    search(page, "std::vector")
    assert [row[:2] for row in page.rows()] == [["grow table.c:4", "600 B"]]


@pytest.mark.parametrize("options", [[], ["--all-frames"]], ids=" ".join)
@in_both_browsers
def test_the_inverted_graph_agrees_with_the_table_and_the_terminal(show, profile, engine, options):
    page = show(profile, *options, tab="flame?invert=yes")
    inverted = {name: 10 * share for depth, name, share in page.flame() if depth == 1}
    page.click("#tab-tables")
    page.click(".choice label", "Functions")
    table = {row[0].split()[0]: int(row[1].split()[0]) for row in page.rows() if row[1] != "–"}
    text = memlab("report", profile, *options, "--flat").stdout
    terminal = {
        name: int(size) for size, name in re.findall(r"^ *([1-9]\d*) B .*% +(\S+) ", text, re.MULTILINE)
    }
    assert table == terminal and sum(table.values()) == 1000
    assert list(inverted.values()) == list(table.values())
    assert all(full.endswith(name) for name, full in zip(inverted, table, strict=True))


def test_a_search_in_a_comparison_has_the_change_of_what_it_finds(show, profile, tmp_path):
    old = write_profile(tmp_path / "old", STACKS[0], STACKS[1] | {"peak": 50}, *STACKS[2:])
    page = show(profile, "--base", old, tab="flame?search=std::vector")
    assert page.text("#matches").startswith("Matches: 600 B, 60.0%, no change")
    page = show(profile, "--base", old, tab="tables?search=malloc")
    assert page.rows()[0][:3] == ["grow table.c:4", "200 B", "+150 B"]


def test_a_cut_stack_is_marked_wherever_it_shows(show, profile):
    page = show(profile, tab="flame")
    assert {name for depth, name, _ in page.flame() if depth == 1} == {"main", "(outer callers cut)"}
    assert page.texts("#zoomed summary:has(.tag)") == ["50 B walk walk.c:3 cut"]
    page.click("#tab-tables")
    page.click(".choice label", "Stacks")
    assert [row[0].split()[0] for row in page.rows() if "cut" in row[0]] == ["walk"]
    page.click("td.text", "walk")
    assert page.texts(".opened .frames li")[-2:] == [
        "walk walk.c:5",
        "outer frames were cut; --depth keeps more",
    ]


@in_both_browsers
def test_a_row_opens_to_exact_figures_that_it_has(show, profile, engine):
    page = show(profile, tab="tables", **SCREENS[engine])
    page.click("td.text", "churn")  # the table is sorted by the peak, of which it has nothing
    assert page.texts(".opened .amount") == ["1.2 MiB", "1,000 B"]
    assert page.texts(".opened .facts > div") == ["Allocated 1.2 MiB (1,235,567 B)", "Allocations 2"]
    assert page.run("return arguments[0].getBoundingClientRect().right <= innerWidth", page.find(".group"))
    page.click("#tab-overview")
    assert page.texts(".card")[3] == "Allocated 1.2 MiB 1,235,567 B in 6 blocks"
    page.click(".card", "Allocated")
    assert page.text(".status").startswith("1.2 MiB (1,235,567 B)")


@in_both_browsers
def test_a_filter_does_not_pass_for_a_clean_heap(show, profile, engine):
    page = show(profile, "--focus", "churn", tab="leaks", **SCREENS[engine])
    assert page.text("#view-leaks > div > .note").endswith(
        "Other stacks have 70 B in 1 block, 70 B of it leaked."
    )
    for tab in page.all("#tabs a"):
        tab.click()
        assert "Only 2 of 7 stacks" in page.texts(".warning")[0]
        assert not re.search(r"\b1 (block|stack|line|record|row)s", page.text("main"))


@in_both_browsers
def test_the_peaks_label_selects_the_peak(show, tmp_path, engine):
    points = [{"ms": n, "live": 900 + n, "top": [[0, 600]]} for n in range(100)]
    points[-2] |= {"live": 1000, "peak": True}
    page = show(
        write_profile(tmp_path / "p", *STACKS, heap={"timeline": points}),
        tab="overview?at=5",
        **SCREENS[engine],
    )
    label = (
        "const box = document.querySelector('text.peak').getBoundingClientRect(); return [box.left, box.top]"
    )
    page.run("document.querySelector('.timeline').scrollIntoView()")
    assert "At this moment: 905 B after 5 ms" in page.texts("h2")
    left, top = page.run(label)
    page.click_at(left + 5, top + 5)
    assert "At the peak: 1,000 B after 98 ms" in page.texts("h2")


@in_both_browsers
def test_a_massif_file_has_bands_only_where_it_has_stacks(show, tmp_path, engine):
    trees = {2: ("detailed", "first"), 5: ("peak", "second"), 6: ("detailed", "second")}
    text = "desc: (none)\ncmd: app\ntime_unit: ms\n"
    for number, size in enumerate([0, 500, 600, 100, 800, 900, 700, 400]):
        kind, site = trees.get(number, ("empty", ""))
        text += MASSIF_SNAPSHOT.format(number, size, kind)
        text += f"n1: {size} (heap allocation functions)\n n0: {size} 0x1: {site} (a.c:{len(site)})\n" * bool(
            site
        )
    (tmp_path / "massif.out").write_text(text)
    page = show(tmp_path / "massif.out", **SCREENS[engine])
    is_coloured = """
        const whole = document.querySelector(".total").getBBox();
        const point = new DOMPoint(whole.x + (arguments[0] * whole.width) / 700, whole.y + whole.height - 2);
        return [...document.querySelectorAll(".band")].some((band) => band.isPointInFill(point));"""
    assert [time for time in (50, 150, 200, 250, 350, 450, 550, 650) if page.run(is_coloured, time)] == [
        200,
        550,
    ]
    assert page.texts(".legend li")[-1] == "no stacks were recorded"


def test_an_unusual_ending_is_told(show, tmp_path):
    for kind, words in (("unfinished", "killed or still running"), ("exec", "replaced by another program")):
        page = show(write_profile(tmp_path / "p", *STACKS, ending={"kind": kind}), tab="flame")
        assert words in page.text("body > header")
        assert [words in text for text in page.texts(".warning")] == [True] * (kind == "unfinished")
