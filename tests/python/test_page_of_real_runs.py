# SPDX-License-Identifier: GPL-2.0-or-later
"""The page in a real browser on the tool's own output: holders, growth, heaps, RSS and event logs."""

import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from support.paths import line_of
from support.profiles import memlab, refusal

SOURCE = "page/server.c"
TEXTURES = """\
heap textures: kind=handles
alloc texture_create: size=arg1
free texture_release: ptr=arg1
free texture_relese: ptr=arg1
"""
ROW, SELECTED = "[role=treeitem]", "[role=treeitem][aria-selected=true]"


def at(marker):
    return f"server.c:{line_of(SOURCE, marker)}"


@pytest.fixture(scope="module")
def series(valgrind, build):
    """The profile at exit, then checkpoints 1 to 12."""
    run = valgrind.memlab(build(SOURCE), "--event-log=events")
    return sorted(run.folder.glob("memlab.out.*"))


@pytest.fixture(scope="module")
def tracked(valgrind, build, tmp_path_factory):
    spec = tmp_path_factory.mktemp("spec") / "textures.spec"
    spec.write_text(TEXTURES)
    return valgrind.memlab(build(SOURCE), "--track=faults", f"--track-spec={spec}").file("memlab.out")


def test_the_holder_tree_opens_on_the_way_to_most_bytes(show, series):
    page = show(series[0])
    page.click(".finding.holders a")
    sessions = f"global 'sessions' {at('volatile sessions')}"
    assert page.texts(ROW)[:3] == [
        f"1.2 MiB {sessions}",
        f"1.2 MiB sessions->next* open_session {at('Session* session =')} linked 18.8 KiB 1,200",
        f"1.2 MiB ->history open_session {at('// the history')} 1.2 MiB 1,200",
    ]
    page.click("#holder button", "sessions->next*->history")
    assert "// the history" in page.text("#holder .source .here")
    assert page.texts("#holder button")[-1] == sessions

    page.click(ROW, "48.8 KiB shared by")
    assert sorted(text.split("'")[1] for text in page.texts("#holder li")[:2]) == ["by_age", "by_name"]
    assert page.text(".cycle p") == "48 B in 2 blocks, lost in 1 cycle"
    assert page.texts(".cycle li > div") == ["↓ pointer at offset 16"] * 2
    assert page.rows() == [
        [f"start {at('+ 40')}", "300 B", "1", "40", f"global 'cursor' {at('volatile cursor')}", "0"]
    ]


def test_one_variable_in_many_threads_is_one_finding(show, valgrind, build):
    path = valgrind.memlab(build("holders/workers.c", "-pthread")).file("memlab.out")
    text = memlab("report", path, "--top", "1").stdout
    assert re.search(r"'t_cache' of thread .*\n.*\n +1.8 MiB .* the same in 7 other threads, 7 blocks", text)
    first = show(path).texts(".finding.holders a")[0]
    assert first.startswith("2.0 MiB thread-local 't_cache' of 8 threads")


def test_the_holder_tree_by_keyboard_and_by_search(show, series):
    page = show(series[0], tab="holders")
    page.press("/", Keys.TAB, Keys.TAB, Keys.LEFT, Keys.DOWN)
    assert page.text(SELECTED).startswith("600.0 KiB global 'cache'")
    page.press(Keys.RIGHT, Keys.RIGHT)
    assert page.focused.get_attribute("aria-level") == "2"
    assert page.text("#holder h2").startswith("fill_cache")
    page.press(Keys.LEFT, Keys.LEFT, Keys.END)
    assert "lost" in page.text(SELECTED) and "fill_cache" not in page.text(".outline")

    page.press("/", "collect_b")
    assert [text.split()[2] for text in page.texts(ROW)] == ["global", "batch"]
    page.press("x")
    assert page.text(".outline") == "Nothing matches."


def test_small_holders_wait_behind_one_row(show, series, tmp_path):
    data = json.loads(series[0].read_text())
    small = {"kind": "global", "bytes": 100, "retained": 100}
    data["holders"]["nodes"] += [small | {"id": f"s{n}", "label": f"global 'small{n}'"} for n in range(5)]
    (tmp_path / "more").write_text(json.dumps(data))
    page = show(tmp_path / "more", tab="holders")
    assert page.texts(ROW)[-2:] == ["48 B nothing (lost)", "800 B 6 smaller"]
    page.press("/", "small3")
    assert page.text(SELECTED) == "100 B global 'small3'" and "Held by" not in page.text("#holder")


def test_retained_bytes_nest_in_the_flame_graph_and_can_be_compared(show, series):
    page = show(series[12], tab="flame?metric=retained")
    assert {
        (1, "global 'sessions'", 45),
        (2, "sessions->next*: open_session", 45),
        (1, "global 'cache'", 23),
    } <= set(page.flame())

    page = show(series[12], "--base", series[6], tab="flame?metric=retained")
    page.click(".choice label", "Changes only")
    assert [name for depth, name, _ in page.flame() if depth == 1] == ["global 'sessions'"]
    assert page.texts("#zoomed .amount") == ["+590.6 KiB", "+9.4 KiB"]
    page.click("#tab-holders")
    assert page.texts(".outline .grew") == ["+600.0 KiB", "+600.0 KiB", "+590.6 KiB"]
    page.click("#tab-overview")
    assert page.texts(".grew-live summary")[0] == f"+590.6 KiB open_session {at('// the history')}"


def test_holders_are_paired_across_a_rebuild(show, series, tmp_path):
    old = json.loads(series[6].read_text())
    old["process"]["id"] = "another"
    for node in old["holders"]["nodes"]:
        node["id"] += "0"
        node["label"] = re.sub(r"server\.c:(\d+)", lambda at: f"server.c:{int(at[1]) + 1000}", node["label"])
    for frame in old["frames"]:
        if frame.get("file", "").endswith("server.c"):
            frame["line"] += 1000
    (tmp_path / "old").write_text(json.dumps(old))
    page = show(series[12], "--base", tmp_path / "old", tab="holders")
    assert page.texts(".outline .grew") == ["+600.0 KiB", "+600.0 KiB", "+590.6 KiB"]


def test_only_the_steady_grower_is_flagged(show, series):
    page = show(*series)
    assert "global 'sessions'" in page.texts(".finding.growing a")[0]
    page.click(".finding.growing a")

    def names(selector):
        return page.texts(f"{selector} > div > .record > summary .name")

    assert names("#growth-holders .growing") == ["global 'sessions'"]
    assert names("#growth-holders .levelled") == ["global 'cache'"]
    assert names("#growth-sites .growing") == ["open_session", "open_session"]
    assert names("#growth-sites .levelled") == ["fill_cache"]
    assert names("#growth-sites .fluctuating") == ["collect_batch"]
    rate = page.texts("#growth-holders .growing .amount")[0]
    assert re.search(rf"{re.escape(rate)} +global 'sessions'", memlab("report", *series).stdout)

    line = page.find("#growth-holders .line:last-of-type polyline")
    points = page.run("return [...arguments[0].points].map((point) => point.y)", line)
    assert [round(11 * (points[0] - y) / (points[0] - points[-1])) for y in points] == list(range(12))
    page.find("#growth-holders .lines").send_keys(Keys.HOME, Keys.RIGHT)
    assert re.match(
        r"checkpoint 2 \(round\), after .* global 'sessions' \S+ 200.0 KiB", page.text("#tooltip")
    )
    page.click("#growth-holders a")
    assert at("// the history") in page.text(SELECTED)
    assert page.text(".outline .tag.grew") == rate


def test_a_short_series_is_not_judged_and_its_last_checkpoint_is_on_offer(show, series):
    page = show(*series[:3])
    assert "takes 4 checkpoints, not 2" in page.text(".warning") and not page.all("#tab-growth")
    page.click("#tab-holders")
    page.find("select").send_keys(Keys.DOWN)
    page.settle()
    assert any(text.startswith("200.0 KiB global 'sessions'") for text in page.texts(ROW))


def test_each_heap_has_its_own_page_and_handles_are_never_released(show, tracked):
    page = show(tracked)
    assert ["textures", "16.0 MiB", "12.0 MiB", "12.0 MiB never released", "48.0 MiB"] in page.rows()
    page.click(".heaps a", "textures")
    assert page.text("text.peak") == "peak 16.0 MiB"
    assert "No function matched texture_relese" in page.text(".warning")
    page.click("#tab-leaks")
    assert page.texts("#leaks-definite summary") == [
        f"12.0 MiB in 3 blocks draw_frame {at('// the texture')} ← main"
    ]
    assert "Never released" in page.text("main") and " lost" not in page.text("main")

    page = show(tracked, "--heap", "textures")
    assert page.texts(".card")[2] == "Never released 12.0 MiB 12,582,912 B in 3 blocks" and not page.all(
        ".heaps"
    )
    assert "no heap named 'texture'" in refusal("html", tracked, "--heap", "texture")


def test_faults_have_a_flame_graph(show, tracked):
    page = show(tracked, tab="flame?metric=faults")
    page.click(".flame > div", "touch_pages")
    assert page.text(".status").startswith("100, ")
    page.click(".choosers label", "faults")
    page.click("#tab-overview")
    assert page.texts(".card > span") == ["Faults", "Touched", "Peak", "Live"] and not page.all(".warning")


def test_resident_says_whose_allocator_it_was_measured_under(show, series, tracked):
    page = show(series[0], tab="resident")
    assert "under memlab's allocator" in page.text(".warning") and not page.all(".split")
    assert re.fullmatch(
        rf"5\d\d.\d KiB start {at('MIB / 2')} of 512.0 KiB",
        next(text for text in page.texts("#untouched summary") if "start" in text),
    )
    page.click("a", "What is resident")
    assert "under memlab's allocator" in page.text("#view-flame")
    assert "memlab's allocator" not in show(tracked, tab="resident").text("main")


def test_the_rss_is_split_to_scale_and_names_what_pins_it(show, valgrind, build):
    run = valgrind.memlab(build("residency/fragments.c"), "--allocator=program")
    page = show(run.file("memlab.out"), tab="resident")
    rss = run.profile["rss"]
    shares = [rss[part] / rss["total"] for part in ("live", "allocator", "mappings", "stacks", "files")]
    widths = [part.size["width"] for part in page.all(".split span")]
    assert [width / sum(widths) for width in widths] == pytest.approx(shares, abs=0.005)
    assert re.search(r"MiB open_session \S+ by 976.6 KiB in 5,000 blocks", page.texts("#pinning summary")[0])


def test_an_event_log_lists_its_outstanding_blocks_by_age(show, series, tmp_path):
    lines = (series[0].parent / "events").read_text().splitlines()
    cut = tmp_path / "cut"
    cut.write_text("\n".join(lines)[:-5])
    events = [json.loads(line) for line in lines[:-1]]
    histories = [event for event in events if event.get("size") == 1008]
    page = show(cut, tab="outstanding")
    assert page.texts("summary")[0].startswith("1.2 MiB in 1,200 blocks open_session")

    # The rounds are 20 ms apart, so this age keeps the first round alone.
    age = events[-1]["ms"] - histories[99]["ms"] - 10
    page.find("input[type=number]").send_keys(str(age / 1000))
    page.click("summary", "98.4 KiB in 100 blocks open_session")
    assert page.rows()[0][:2] == [histories[0]["address"], "1,008 B"]


def test_leak_records_can_be_filtered_and_show_their_cycle(show, series):
    page = show(series[0], tab="leaks")
    assert page.texts("h2")[:2] == ["Definitely lost: 1 record", "Lost cycles"]
    page.press("/", "fill_c")
    assert page.texts("h2") == ["Still reachable: 1 record"]


def test_a_member_of_a_global_struct_is_named(show, valgrind, build):
    run = valgrind.memlab(build("holders/shapes.c"), args=["members"])
    page = show(run.file("memlab.out"), tab="holders")
    member = next(node["member"] for node in run.profile["holders"]["nodes"] if "member" in node)
    page.press("/", f".{member}")
    assert page.text(f"{SELECTED} .step") == f"g_state.{member}"
    assert f"g_state.{member}" in page.texts("#holder code")


def test_holders_from_the_peak_say_so(show, valgrind, build):
    run = valgrind.memlab(build("holders/shapes.c"), "--holders-at=peak", args=["peak"])
    page = show(run.file("memlab.out"), tab="holders")
    assert "near the peak" in page.text(".warning") and "global 'g_list'" in page.text(SELECTED)


def test_names_stay_text_on_every_tab_of_a_narrow_screen(show, series, tmp_path):
    evil = "<img src=x onerror=alert(1)>&amp;" + "W" * 100
    for path in series:
        text = re.sub("sessions|open_session|pair_peers|cursor|by_name|round", evil, path.read_text())
        (tmp_path / path.name).write_text(text)
    page = show(*(tmp_path / path.name for path in series), width=380, dark=True)
    for tab in ("overview", "growth", "holders", "leaks", "resident"):
        page.click(f"#tab-{tab}")
        assert evil in page.text("body") and not re.search("NaN|undefined|null", page.text("main"))
        assert page.run("return document.documentElement.scrollWidth") <= 380, tab
    assert not page.run("return document.querySelector('img')")
