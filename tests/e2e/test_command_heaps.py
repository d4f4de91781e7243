# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports on real profiles with tracked heaps, resident memory, holders and an event log."""

import re

import pytest

from support.paths import line_of
from support.profiles import memlab

SOURCE = "command/resources.c"
DEVICE = (
    "--track-heap=device:kind=handles",
    "--track-alloc=device_create:size=arg1",
    "--track-free=device_destroy:ptr=arg1",
)


@pytest.fixture(scope="module")
def done(build, valgrind):
    return valgrind.memlab(build(SOURCE), *DEVICE, "--track=mmap,faults", "--event-log=events")


@pytest.fixture
def path(done):
    return done.file("memlab.out")


def test_handles_that_were_never_released(path):
    line = line_of(SOURCE, "the frame")
    assert re.search(
        rf"Never released: 12.0 MiB from 1 site\n.* render \(resources.c:{line}\)",
        memlab("report", path).stdout,
    )
    assert "leaked (device)" in memlab("check", path, "--max-leaked", "0", status=1).stdout


def test_the_survivors_that_pin_pages(path):
    rss = memlab("report", path, "--json").json["processes"][0]["rss"]
    assert rss["pinning"][0]["stack"][0]["line"] == line_of(SOURCE, "the survivors")
    assert rss["allocator"] >= rss["pinning"][0]["pinned"] > 0.9 * 2000 * 2000


def test_faults_and_resident_show_what_was_never_used(path):
    assert (
        "main;touch 100\n"
        in memlab("export", path, "-f", "folded", "-m", "faults", "--focus", "touch").stdout
    )
    totals = memlab("report", path, "--heap", "mmap", "--focus", "touch", "--json").json["totals"]
    assert totals["live"] == 8 << 20 and 100 * 4096 <= totals["resident"] <= 2 << 20


@pytest.mark.parametrize("heap", ["malloc", "device"])
@pytest.mark.parametrize(
    "metric", ["peak", "live", "allocated", "allocations", "temporary", "realloc_copied"]
)
def test_the_event_log_gives_the_profiles_figures_stack_by_stack(done, path, heap, metric):
    from_log, from_profile = (
        memlab("export", each, "-f", "folded", "-m", metric, "--heap", heap).stdout
        for each in (done.folder / "events", path)
    )
    assert from_log == from_profile and (from_log or (heap, metric) == ("device", "realloc_copied"))


def test_pages_as_heap_claims_nothing_that_it_did_not_measure(build, valgrind):
    path = valgrind.memlab(build(SOURCE), "--pages-as-heap=yes").file("memlab.out")
    pages = memlab("report", path, "--json").json
    assert (
        pages["heap"] == "pages" and "leaked" not in pages["totals"] and pages["totals"].get("resident") != 0
    )
    assert "leaked (malloc)" in memlab("check", path, "--max-leaked", "0").stdout


def test_holders_are_mallocs_when_pages_and_a_pool_come_before_it(build, valgrind):
    run = valgrind.memlab(build(SOURCE), "--pages-as-heap=yes", *DEVICE)
    assert [heap["name"] for heap in run.profile["heaps"]] == ["pages", "device", "malloc"]
    report = ["report", run.file("memlab.out"), "--heap"]
    assert "g_survivors" in memlab(*report, "malloc").stdout
    assert "g_survivors" not in memlab(*report, "device").stdout


def test_retained_adds_up_to_live_and_names_the_global(path):
    lines = memlab("export", path, "-f", "folded", "-m", "retained").stdout.splitlines()
    assert "global 'g_survivors';g_survivors[*]: fragment 48000" in lines
    live = memlab("report", path, "--json").json["totals"]["live"]
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == live
