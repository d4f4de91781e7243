# SPDX-License-Identifier: GPL-2.0-or-later
"""`stale`, `unread` and `untouched` in the memlab command."""

import csv
import io
import re

import pytest

from support.profiles import memlab, refusal, stack, write_profile

MIB = 1 << 20
TEN_MINUTES = {"stale_since": "time", "stale_ms": 600_000}
SINCE_CHECKPOINT = {"stale_since": "checkpoint", "stale_ms": 990}


def node(name, size, parent=None, **fields):
    """A root, or with `parent` a container below one."""
    place = {"kind": "global"} if parent is None else {"kind": "blocks", "parent": parent, "path": name}
    own = {} if parent is None else {"bytes": size, "blocks": 10}
    return {"id": name, "label": name, "retained": size, "retained_blocks": 10} | place | own | fields


def server(path, use, cache=4 * MIB, stale=3 * MIB, sessions=8 * MIB, skimmed=0, **fields):
    """A cache that is mostly stale, and sessions that are all in use but for `skimmed` bytes."""
    figures = {"stale": stale, "unread": cache // 2, "untouched": cache // 4} if use is not None else {}
    known = {"use": use} if use is not None else {}
    nodes = [
        node("app", cache + sessions, **figures | {"stale": stale + skimmed, "idle": stale}),
        node("app.sessions_", sessions, 0, stale=skimmed),
        node("app.cache_", cache, 0, **figures, idle=stale),
    ]
    stacks = [
        stack(frame, live=size, live_blocks=10, allocated=size, allocations=10, **more)
        for frame, size, more in (("put @cache.c:5", cache, figures), ("login @session.c:9", sessions, {}))
    ]
    return write_profile(path, *stacks, heap=known, holders={"nodes": nodes, **known}, **fields)


@pytest.fixture
def tracked(tmp_path):
    return server(tmp_path / "tracked.json", TEN_MINUTES)


def test_the_report_names_the_container_and_the_site(tracked):
    text = memlab("report", tracked).stdout
    assert "4.0 MiB retained by app.cache_: 3.0 MiB (75.0%) not used in the last 10 min\n" in text
    assert "4.0 MiB retained by app.cache_: 2.0 MiB (50.0%) never read\n" in text
    assert "75.0% of 4.0 MiB live" in text and "1.0 MiB never written either" in text
    assert "retained by app.sessions_" not in text


def test_json_has_totals_the_window_and_each_holders_figures(tracked):
    report = memlab("report", tracked, "--json", "--metric", "stale").json
    assert [report["totals"][name] for name in ("stale", "unread", "untouched")] == [3 * MIB, 2 * MIB, MIB]
    assert report["stale_window"] == {"ms": 600_000, "since_checkpoint": False}
    assert [each["stale"] for each in report["processes"][0]["holders"]["nodes"]] == [3 * MIB, 0, 3 * MIB]


def test_a_gate_fails_above_its_budget(tracked, tmp_path):
    memlab("check", tracked, "--max-stale", "3M", "--max-unread", "2M", "--max-untouched", "1M")
    assert "put (cache.c:5)" in memlab("check", tracked, "--max-stale", "2M", status=1).stdout
    base = server(tmp_path / "base.json", TEN_MINUTES, stale=MIB)
    memlab("check", tracked, "--base", base, "--metric", "stale", "--max-growth", "1M", status=1)


@pytest.mark.parametrize("metric", ["stale", "unread", "untouched"])
def test_a_profile_without_them_is_unknown_and_never_zero(tracked, tmp_path, metric):
    plain = server(tmp_path / "plain.json", None, process={"id": "b"})
    for words in (
        ["check", plain, f"--max-{metric}", "1G"],
        ["check", plain, tracked, f"--max-{metric}", "1G"],
        ["check", tracked, "--base", plain, "--metric", metric, "--max-growth", "5%"],
        ["report", plain, "--metric", metric],
        ["diff", plain, tracked, "--metric", metric],
        ["export", plain, "--format", "folded", "--metric", metric, "-o", "-"],
    ):
        assert f"'{metric}' is unknown; record it under Valgrind with --track=use" in refusal(*words)
    assert metric not in memlab("report", plain, "--json").json["totals"]


def test_stale_is_unknown_without_a_window(tmp_path):
    first = server(tmp_path / "first.json", {})
    assert "an earlier checkpoint, or --stale-after" in refusal("check", first, "--max-stale", "1G")
    memlab("check", first, "--max-unread", "1G")


def test_a_diff_shows_what_became_stale(tracked, tmp_path):
    text = memlab("diff", server(tmp_path / "old.json", TEN_MINUTES, stale=MIB), tracked).stdout
    assert "+2.0 MiB" in text and "stale" in text and "put (cache.c:5)" in text


def test_exports_have_them(tracked):
    rows = csv.DictReader(io.StringIO(memlab("export", tracked, "--format", "csv", "-o", "-").stdout))
    assert {row["function"]: int(row["stale"]) for row in rows} == {"put": 3 * MIB, "login": 0}
    assert "stale unread untouched" in memlab("export", tracked, "--format", "callgrind", "-o", "-").stdout


def series(folder, use, skimmed=0):
    """The sessions grow 200 times as fast as the cache, whose old entries are never used again."""
    return [
        server(
            folder / f"out.{number:04}",
            use,
            cache=number * MIB,
            stale=(number - 1) * MIB,
            sessions=number * 200 * MIB,
            skimmed=(number - 1) * skimmed,
            ending={"kind": "checkpoint", "number": number},
            elapsed_ms=number * 1000,
        )
        for number in range(1, 9)
    ]


@pytest.mark.parametrize(
    ("use", "holders", "sites"),
    [
        (None, ["app.sessions_", "app.cache_"], ["login", "put"]),
        (SINCE_CHECKPOINT, ["app.cache_", "app.sessions_"], ["put", "login"]),
    ],
)
def test_a_grower_whose_old_bytes_are_stale_comes_first(tmp_path, use, holders, sites):
    growth = memlab("report", *series(tmp_path, use), "--json").json["growth"]
    assert [each["members"][-1] for each in growth["holders"]] == holders
    assert [each["stack"][0]["function"] for each in growth["sites"]] == sites


def test_idle_blocks_come_before_those_that_are_used_in_part(tmp_path):
    growth = memlab("report", *series(tmp_path, SINCE_CHECKPOINT, skimmed=199 * MIB), "--json").json["growth"]
    ranked = [(each["members"][-1], each["abandoned"]) for each in growth["holders"]]
    assert ranked == [("app.cache_", True), ("app.sessions_", True)]


def test_the_fastest_grower_stays_in_the_report(tmp_path):
    text = memlab("report", *series(tmp_path, SINCE_CHECKPOINT), "--top", "1", "--metric", "live").stdout
    stale = "7.0 MiB (87.5%) not used since the last checkpoint"
    assert (
        text.index(stale)
        < text.index("-> app.cache_")
        < text.index("all of it used")
        < text.index("-> app.sessions_")
    )


def test_the_page_has_them_for_sites_holders_and_growers(show, tmp_path):
    page = show(*series(tmp_path, SINCE_CHECKPOINT))
    assert "7.0 MiB" in page.find(".card", "Stale").text
    assert re.search(r"7\.0 MiB\s+app\.cache_\s+87\.5% of its 8\.0 MiB", page.text(".unused"))
    page.click("#tab-holders")
    assert page.texts(".outline .share")[-2:] == ["87.5%", "50.0%"]
    page.click("#tab-growth")
    assert page.texts("#growth-sites .tag.grew") == ["stale"]
    page = show(*series(tmp_path, SINCE_CHECKPOINT), tab="flame?metric=stale")
    assert "put" in page.text(".flame") and "login" not in page.text(".flame")
