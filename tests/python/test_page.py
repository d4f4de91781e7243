# SPDX-License-Identifier: GPL-2.0-or-later
"""The HTML page in a real browser: what each tab shows, by mouse and by keyboard."""

import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from support.profiles import document, memlab, refusal, stack, write_profile

MAIN = "main @/src/main.c:9"
VECTOR = (
    "std::vector<int, std::allocator<int> >::reserve(unsigned long) @/usr/include/c++/12/bits/vector.tcc:70"
)
STACKS = (
    stack(
        VECTOR, "grow @/src/table.c:4", "load @/src/load.c:20", MAIN, peak=600, allocations=2, allocated=900
    ),
    stack(
        "grow @/src/table.c:4", "walk @/src/walk.c:3", "walk @/src/walk.c:5", MAIN, peak=300, allocations=1
    ),
    stack(
        *("lose @/src/lose.c:5", MAIN),
        **{
            "peak": 100,
            "live": 100,
            "live_blocks": 4,
            "definite": 100,
            "definite_blocks": 4,
            "allocations": 97,
        },
    ),
)
HEAP = {
    "timeline": [
        {"ms": 0, "top": []},
        {"ms": 20, "instructions": 900, "live": 320, "top": [[1, 300]]},
        {"ms": 50, "instructions": 950, "live": 1000, "peak": True, "top": [[0, 600], [1, 300], [2, 100]]},
        {"ms": 100, "instructions": 1000, "live": 100, "live_blocks": 4, "top": [[2, 100]]},
    ],
    "sizes": [
        {"up_to": 32, "allocations": 97, "allocated": 250},
        {"up_to": 128, "allocations": 3, "allocated": 750},
    ],
    "threads": [{"id": 1, "name": "app", "allocated": 5}, {"id": 2, "name": "worker", "allocated": 15}],
}


@pytest.fixture
def sample(tmp_path):
    (tmp_path / "lose.c").write_text("".join(f"line {number};\f\r\n" for number in range(1, 10)))
    return write_profile(tmp_path / "sample.json", *STACKS, heap=HEAP)


def point_at_time(page, share):
    chart = page.find(".timeline")
    width = chart.size["width"]
    return chart, round(64 + share * (width - 78) - width / 2), 0


def test_the_overview_has_totals_findings_and_the_peak(show, sample):
    page = show(sample)
    assert page.texts(".card strong") == ["1,000 B", "100 B", "100 B", "900 B", "100", "0"]
    assert page.texts(".finding h3") == ["Leaks", "Peak", "Allocation hot spots"]
    assert page.texts(".finding.peak summary") == ["900 B grow table.c:4", "100 B lose lose.c:5"]
    assert page.text("text.peak") == "peak 1,000 B"
    assert page.texts(".legend li") == ["grow table.c:4", "lose lose.c:5", "everything else"]
    assert page.texts("#moment .amount") == ["600 B", "300 B", "100 B"]

    page.click(".card", "Allocations")
    assert (2, "lose", 97) in page.flame()


def test_bands_are_stacked_to_scale(show, sample):
    page = show(sample)
    heights = page.run(
        "return [...document.querySelectorAll('.total, .band')].map((e) => e.getBBox().height)"
    )
    assert [round(1000 * height / heights[0]) for height in heights] == [1000, 1000, 900]


def test_small_stacks_count_at_the_peak_but_make_no_bump_in_a_band(show, tmp_path):
    points = [{"ms": ms, "live": 1000, "peak": ms == 50, "top": [[0, 600]]} for ms in (0, 50, 100)]
    page = show(write_profile(tmp_path / "p", *STACKS, heap={"timeline": points}))
    heights = page.run(
        "return [...document.querySelectorAll('.total, .band')].map((e) => e.getBBox().height)"
    )
    assert [round(1000 * height / heights[0]) for height in heights] == [1000, 600]
    page.actions().move_to_element_with_offset(*point_at_time(page, 0.5)).perform()
    assert page.text("#tooltip").endswith("grow table.c:4 900 B")


def test_a_click_on_the_timeline_shows_that_moment(show, sample):
    page = show(sample)
    page.actions().move_to_element_with_offset(*point_at_time(page, 0.22)).perform()
    assert (
        page.text("#tooltip")
        == "320 B after 20 ms grow table.c:4 300 B A line's small stacks are not counted"
    )
    page.actions().click().perform()
    page.settle()
    assert page.texts("#moment summary") == ["300 B grow table.c:4 ← walk ← main"]
    assert page.text("#moment .note") == "20 B is in other stacks."
    assert [name for _, name, _ in page.flame()] == ["largest stacks", "main", "walk", "grow"]


def test_dragging_zooms_the_timeline_and_the_clock_can_change(show, sample):
    page = show(sample)
    drag = page.actions().move_to_element_with_offset(*point_at_time(page, 0.39)).click_and_hold()
    drag.move_to_element_with_offset(*point_at_time(page, 0.61)).release().perform()
    times = [text for text in page.texts(".timeline text") if text.endswith("ms")]
    assert (times[0], times[-1]) == ("40 ms", "60 ms")
    page.click("button", "Whole run")
    assert "100 ms" in page.texts(".timeline text")
    page.click(".choice label", "Instructions")
    assert "At the peak: 1,000 B after 950 instructions" in page.texts("h2")


def test_a_short_run_opens_on_instructions(show, tmp_path):
    page = show(write_profile(tmp_path / "short.json", *STACKS, heap=HEAP, elapsed_ms=100))
    assert "At the peak: 1,000 B after 950 instructions" in page.texts("h2")


def test_the_flame_graph_zooms_inverts_and_searches(show, sample):
    page = show(sample, tab="flame")
    assert page.flame() == [
        *[(0, "all stacks", 100), (1, "main", 100)],
        *[(2, "load", 60), (2, "walk", 30), (2, "lose", 10), (3, "grow", 60), (3, "grow", 30)],
    ]
    page.click(".flame > div", "walk")
    assert page.flame()[-2:] == [(2, "walk", 100), (3, "grow", 100)]
    assert page.texts("#zoomed .amount") == ["300 B"]
    page.click("button", "Reset zoom")

    page.find("input[type=search]").send_keys("/GROW|load/")
    assert page.text("#matches") == "Matches: 900 B, 90.0%"
    assert len(page.all(".flame .match")) == 3

    page.click(".check", "Invert")
    assert page.flame()[1:5] == [(1, "grow", 90), (1, "lose", 10), (2, "load", 60), (2, "walk", 30)]
    page.click(".check", "All frames")
    assert page.flame()[1] == (1, "std::vector<>::reserve", 60)
    page.click(".check", "Recursion")
    page.click(".check", "Split by line")
    assert {(2, "walk walk.c:3", 30), (3, "walk walk.c:5", 30)} <= set(page.flame())
    page.click(".choice label", "Temporary")
    assert "It is zero for every stack" in page.text("#view-flame") and not page.all(".flame")


def test_functions_too_narrow_to_draw_are_not_a_gap(show, tmp_path):
    stacks = [stack(f"f{n} @/src/f.c:{n}", MAIN, peak=1) for n in range(1000)]
    path = write_profile(tmp_path / "wide.json", stack("big @/src/f.c:1", MAIN, peak=3000), *stacks)
    assert show(path, tab="flame").flame()[2:] == [(2, "big", 75), (2, "1,000 smaller", 25)]


def test_the_difference_pairs_stacks_across_a_rebuild(show, sample, tmp_path):
    old = write_profile(
        tmp_path / "old.json",
        stack("grow @/old/table.c:7", "load @/old/load.c:23", "main @/old/main.c:12", peak=200),
        stack("lose @/old/lose.c:6", "main @/old/main.c:12", peak=100),
        stack("gone @/old/gone.c:1", "main @/old/main.c:12", peak=1000),
    )
    page = show(sample, "--base", old)
    assert page.texts(".card")[0] == "Peak 1,000 B −300 B from base"
    page.click("#tab-flame")
    assert page.flame()[2:6] == [(2, "gone", 50), (2, "load", 30), (2, "walk", 15), (2, "lose", 5)]
    colours = {
        name: page.find(".flame > div", name).value_of_css_property("background-color")
        for name in ("gone", "walk")
    }
    gone, walk = ([float(part) for part in re.findall(r"[\d.]+", colour)] for colour in colours.values())
    assert gone[2] > gone[0] and walk[0] > walk[2]
    assert page.texts("#zoomed .amount") == ["−1,000 B", "+400 B", "+300 B"]
    page.click(".choice label", "Changes only")
    assert [name for depth, name, _ in page.flame() if depth == 2] == ["gone", "load", "walk"]
    page.click(".choice label", "Base")
    assert page.text(".status").startswith("1.3 KiB")
    page.click("#tab-tables")
    assert [row[:3] for row in page.rows()] == [
        ["grow table.c:4", "900 B", "+700 B"],
        ["lose lose.c:5", "100 B", ""],
        ["gone gone.c:1", "–", "−1,000 B"],
    ]


def test_a_renamed_caller_changes_no_line_of_the_page_as_in_a_diff(show, tmp_path):
    old = write_profile(tmp_path / "old", stack("lose @/a.c:5", "serve @/a.c:9", definite=70, peak=70))
    new = write_profile(
        tmp_path / "new",
        stack("lose @/a.c:8", "serve_all @/a.c:12", definite=70, peak=70),
        stack("extra @/b.c:1", peak=3),
    )
    page = show(new, "--base", old)
    assert page.texts(".change summary") == ["+3 B extra b.c:1 new"]
    page.click("#tab-tables")
    assert [row[:3] for row in page.rows()] == [["extra b.c:1", "3 B", "+3 B"], ["lose a.c:8", "70 B", ""]]


def test_code_without_symbols_keeps_its_addresses_apart_beside_a_base(show, tmp_path):
    path = write_profile(tmp_path / "p", stack(" in /a/app", peak=1), stack(" in /b/app", peak=9999))
    page = show(path, "--base", path, tab="tables")
    page.click(".choice label", "Functions")
    assert len({row[0] for row in page.rows()}) == 2
    page.click("#tab-flame")
    page.click(".choice label", "This profile")
    page.click(".flame > div", "0x")
    assert "99.9%" in page.text(".status")


def test_tables_sort_group_filter_and_open(show, sample):
    page = show(sample, tab="tables")
    assert [row[:2] for row in page.rows()] == [["grow table.c:4", "900 B"], ["lose lose.c:5", "100 B"]]
    page.click("th button", "Allocations")
    assert [row[5] for row in page.rows()] == ["97", "3"]
    page.click("th button", "Allocations")
    assert [row[5] for row in page.rows()] == ["3", "97"]
    page.click("td.text", "grow")
    assert page.texts(".opened summary") == [
        "2 via load load.c:20 ← main through std::vector<>::reserve",
        "1 via walk walk.c:3 ← main",
    ]

    page.click(".choice label", "Functions with callees")
    peaks = {row[0].split()[0]: row[1] for row in page.rows()}
    assert (peaks["main"], peaks["walk"], peaks["grow"]) == ("1,000 B", "300 B", "900 B")
    page.click(".choice label", "Stacks")
    page.find("input[type=search]").send_keys("walk.c")
    assert [row[1] for row in page.rows()] == ["300 B"]


def test_a_long_table_is_sorted_whole_and_shown_in_batches(show, tmp_path):
    stacks = [stack(f"f{n} @/src/f.c:{n}", MAIN, peak=n * 37 % 251) for n in range(1, 251)]
    page = show(write_profile(tmp_path / "many.json", *stacks), tab="tables")
    page.click("button.more", "Show more (150 left)")
    assert [row[1] for row in page.rows()] == [f"{size} B" for size in range(250, 50, -1)]


def test_leaks_come_with_their_source_when_it_is_there(show, sample, tmp_path):
    page = show(sample, "--source-dir", tmp_path, tab="leaks")
    assert page.text("#leaks-definite summary") == "100 B in 4 blocks lose lose.c:5 ← main"
    assert page.texts(".frames li") == ["malloc", "lose lose.c:5", "main main.c:9"]
    assert page.texts(".source .line") == ["2", "3", "4", "5", "6", "7"]
    assert "line 5;" in page.text(".source .here")
    assert show(sample, tab="leaks").all(".source") == []


@pytest.mark.parametrize(
    ("name", "options", "shown"),
    [("a.c", [], True), ("a.c", ["--no-source"], False), ("notes.txt", [], False)],
)
def test_only_source_files_are_quoted_and_only_if_wanted(show, tmp_path, name, options, shown):
    (tmp_path / name).write_text("private\n")
    leak = stack(f"f @{tmp_path / name}:1", definite=0, definite_blocks=1)
    path = write_profile(tmp_path / "p.json", leak, process={"started_ms": 1000})
    text = show(path, *options, tab="leaks").text("#leaks-definite")
    assert "0 B in 1 block" in text
    assert ("private" in text) == ("newer than the run" in text) == shown


def test_a_narrow_screen_shows_the_tab_that_a_link_opens(show, sample):
    page = show(sample, tab="run", width=320)
    assert page.run("return document.getElementById('tab-run').getBoundingClientRect().right") <= 320


def test_sizes_keep_their_gaps_and_threads_are_listed(show, sample):
    page = show(sample, tab="sizes")
    assert page.rows() == [
        ["≤ 32 B", "97 97.0%", "250 B 25.0%"],
        ["≤ 64 B", "", ""],
        ["≤ 128 B", "3 3.0%", "750 B 75.0%"],
    ]
    page.click("#tab-run")
    assert [row[:2] for row in page.rows()] == [["2 worker", "15 B"], ["1 app", "5 B"]]


def tab_to(page, selector):
    for _ in range(40):
        if page.run("return document.activeElement.matches(arguments[0])", selector):
            return
        page.actions().send_keys(Keys.TAB).perform()
    pytest.fail(f"Tab never reaches {selector}")


def test_the_keyboard_alone_is_enough(show, sample):
    page = show(sample)
    tab_to(page, ".timeline")
    page.press(Keys.END)
    assert page.focused.get_attribute("aria-valuetext") == "100 B in 4 blocks after 100 ms"
    page.press("p", Keys.LEFT)
    assert page.texts("#moment .amount") == ["300 B"]
    page.press(Keys.TAB, Keys.ENTER)
    assert "walk walk.c:5" in page.texts("#moment .frames li")

    page.press("2", "/", "lose")
    assert page.text("#matches") == "Matches: 100 B, 10.0%"
    tab_to(page, ".flame")
    page.press(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert page.text(".status") == "300 B, 30.0% walk walk.c:3"
    page.press(Keys.ENTER)
    assert (2, "walk", 100) in page.flame()
    page.press(Keys.ESCAPE)
    assert (2, "walk", 30) in page.flame()

    page.press("2", Keys.RIGHT)
    tab_to(page, "th button")
    page.press(Keys.ENTER, Keys.ENTER)
    tab_to(page, "tbody tr")
    page.press(Keys.ENTER)
    assert page.texts(".opened .frames li")[1] == "lose lose.c:5"


def test_the_theme_follows_the_system_until_it_is_switched(show, sample):
    page = show(sample, dark=True)
    background = "return getComputedStyle(document.body).backgroundColor"
    assert page.run(background) == "rgb(16, 19, 24)"
    page.click("#theme")
    assert page.run(background) == "rgb(244, 245, 247)"


def visit_every_tab(page):
    for tab in page.all("#tabs a"):
        tab.click()
        page.settle()
        yield page.text("main")


def test_symbols_stay_text_and_nothing_overflows_a_narrow_screen(show, tmp_path):
    evil = "</script><img src=x onerror=alert(1)>\"'&amp;{{7*7}}<!--" + "W" * 200
    (tmp_path / "a.c").write_text(evil)
    leak = stack(f"(x){evil} @{tmp_path}/a.c:1", "__proto__", f"g @/{'<i>' * 50}.c:2", allocator=evil)
    data = document(
        leak | {"peak": 9, "definite": 9, "definite_blocks": 1},
        process={"command": [evil], "host": evil},
        heap={
            "name": evil,
            "threads": [{"id": 1, "name": evil}],
            "timeline": [{"live": 9, "peak": True, "top": [[0, 9]]}],
        },
    )
    (tmp_path / "evil.json").write_text(json.dumps(data))
    page = show(tmp_path / "evil.json", width=380)
    assert "</script><img src=x" in page.text("h1")
    for text in visit_every_tab(page):
        assert evil in text
        assert page.run("return document.documentElement.scrollWidth") <= 380
    assert page.run("return document.querySelectorAll('img, i').length") == 0
    assert page.run("return performance.getEntriesByType('resource').length") == 0


@pytest.mark.parametrize(
    ("heap", "tabs", "words"),
    [
        ({"observed": False}, ["Overview", "Run"], "found no allocator"),
        ({"leak_checked": False}, ["Overview", "Flame graph", "Tables", "Run"], "leaks are unknown"),
        (
            {"timeline": [{"top": []}]},
            ["Overview", "Flame graph", "Tables", "Leaks", "Run"],
            "0 B after 0 ms",
        ),
    ],
)
def test_empty_and_unknown_are_told_apart(show, tmp_path, heap, tabs, words):
    page = show(write_profile(tmp_path / "empty.json", heap=heap))
    assert page.texts("#tabs a") == tabs
    texts = list(visit_every_tab(page))
    assert words in texts[0] and not re.search("NaN|undefined|null|Infinity", "".join(texts))


def test_several_processes_add_up_and_each_keeps_its_timeline(show, sample, tmp_path):
    other = write_profile(
        tmp_path / "b.json", stack("f @/src/f.c:1", peak=11), process={"id": "b", "pid": 101}
    )
    page = show(sample, other)
    assert page.texts(".card strong")[0] == "1,011 B" and not page.all(".timeline")
    page.find("select").send_keys(Keys.DOWN)
    page.settle()
    assert page.text("text.peak") == "peak 1,000 B"


def test_processes_of_different_programs_are_named_by_them(show, sample, tmp_path):
    other = write_profile(tmp_path / "b.json", process={"id": "b", "pid": 101, "command": ["/bin/as"]})
    names = show(sample, other).run("return [...document.querySelector('select').options].map((o) => o.text)")
    assert names == ["all processes", "app 100", "as 101"]


def test_a_filter_keeps_the_timeline_pointing_at_the_right_stacks(show, sample):
    page = show(sample, "--ignore", "load")
    assert "Only 2 of 3 stacks" in page.texts(".warning")[0]
    page.find(".timeline").send_keys(Keys.END)
    assert page.texts("#moment summary") == ["100 B lose lose.c:5 ← main"]


def test_bad_calls_are_refused_and_leave_files_alone(sample, tmp_path, monkeypatch):
    before = sample.read_text()
    assert "also an input" in refusal("html", sample, "-o", sample)
    assert "not a directory" in refusal("html", sample, "--source-dir", tmp_path / "none")
    pages = write_profile(tmp_path / "pages.json", heap={"name": "pages"})
    assert "no heap named 'malloc'" in refusal("html", sample, "--base", pages)
    monkeypatch.chdir(tmp_path)
    assert memlab("html", sample).stdout == "Wrote sample-json.html\n"  # which `sample.json*` does not match
    assert sample.read_text() == before
