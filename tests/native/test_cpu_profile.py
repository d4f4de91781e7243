# SPDX-License-Identifier: GPL-2.0-or-later
"""--cpu-profile on a threaded program that measures its own split, through every report."""

import glob
import json
import re
import subprocess

import pytest

from support.browser import Browser
from support.graphs import run_graph
from support.profiles import memlab, refusal

SOURCE = "native/cpu_split.c"
FUNCTIONS = ("parse", "render", "answer", "tidy")


@pytest.fixture(scope="module")
def run(build, native):
    return native.memlab(build(SOURCE, "-O2"), "--cpu-profile=250", args=[2400])


@pytest.fixture(scope="module")
def measured(run):
    return {name: int(value) for name, value in map(str.split, run.stdout.splitlines())}


@pytest.fixture(scope="module")
def files(run):
    """The parent's profile, and its child's."""
    return sorted(run.folder.glob("memlab.out.*"), key=lambda path: "forked_from" in path.read_text())


def folded(*arguments):
    lines = memlab("export", *arguments, "--format", "folded", "--metric", "cpu").stdout.splitlines()
    return [(line.rpartition(" ")[0].split(";"), int(line.rpartition(" ")[2])) for line in lines]


def time_in(function, stacks):
    return sum(us for stack, us in stacks if function in stack)


def assert_shares(shares, measured):
    total = sum(measured[name] for name in FUNCTIONS)
    expected = {name: 100 * measured[name] / total for name in FUNCTIONS}
    assert {name: shares[name] for name in FUNCTIONS} == pytest.approx(expected, abs=3)


def test_the_shares_and_the_total_are_those_that_the_program_measured(files, measured):
    stacks = folded(files[0])
    total = sum(us for _, us in stacks)
    assert_shares({name: 100 * time_in(name, stacks) / total for name in FUNCTIONS}, measured)
    assert total == pytest.approx(sum(measured[name] for name in FUNCTIONS), rel=0.08)
    assert ["main", "tidy", "compute"] in [stack for stack, _ in stacks]


def test_the_program_keeps_its_own_profiling_timer(measured):
    assert 0 < measured["signals"] <= 2400 // 50 + 5


def test_a_child_has_only_its_own_time_and_both_add_up(files):
    parent, child, both = folded(files[0]), folded(files[1]), folded(*files)
    assert time_in("in_child", child) > 0 == time_in("parse", child) == time_in("in_child", parent)
    assert time_in("compute", both) == time_in("compute", parent) + time_in("compute", child)


def test_pprof_shows_the_same_shares(files, measured, tmp_path):
    memlab("export", files[0], "--format", "pprof", "--metric", "cpu", "-o", tmp_path / "cpu.pb.gz")
    pprof = max(glob.glob("/usr/lib/go*/pkg/tool/*/pprof"))
    text = subprocess.run([pprof, "-top", tmp_path / "cpu.pb.gz"], capture_output=True, text=True).stdout
    assert re.search(r"^Type: cpu$", text, re.M) and re.search(r"of 2\.\d+s total|of 2\d{3}ms total", text)
    assert_shares(
        {name: float(share) for share, name in re.findall(r"([\d.]+)% +(\w+)$", text, re.M)}, measured
    )


def test_the_graph_is_of_cpu_time_unless_a_metric_is_given(files, measured):
    source = run_graph(files[0], "-o", "-").stdout
    boxes = re.findall(r'label="(\w+)\\n[^"]*?s +\(?([\d.]+)%', source)
    assert_shares({name: float(share) for name, share in boxes}, measured)
    assert "Bytes ever allocated" in run_graph(files[0], "-o", "-", "--metric", "allocated").stdout


def test_reports_show_it_only_when_asked(files):
    report = memlab("report", files[0]).stdout
    assert "compute" not in report and "--metric cpu shows where" in report
    assert re.search(r"cpu +2\.\d\d s +in \d+ samples", memlab("report", files[0], "--metric", "cpu").stdout)
    flat = json.loads(memlab("report", files[0], "--metric", "cpu", "--flat", "--json").stdout)["flat"]
    assert flat[0]["function"] == "compute"
    changes = json.loads(memlab("diff", files[1], files[0], "--metric", "cpu", "--json").stdout)
    assert changes["metrics"]["cpu"]["change"] > 2_000_000


def test_a_profile_without_samples_is_refused(native):
    path = native.memlab("/bin/true").file("memlab.out")
    assert "--cpu-profile" in refusal("export", path, "--format", "folded", "--metric", "cpu")


def test_the_page_has_a_flame_graph_of_it(files, tmp_path):
    memlab("html", files[0], "-o", tmp_path / "page.html")
    page = Browser()
    try:
        page.open(tmp_path / "page.html").click(".card", "CPU time")
        stacks, widths = folded(files[0]), {name: share for _, name, share in page.flame()}
        for name in FUNCTIONS:
            assert widths[name] == pytest.approx(
                100 * time_in(name, stacks) / sum(us for _, us in stacks), abs=1
            )
        assert page.complaints() == []
    finally:
        page.close()
