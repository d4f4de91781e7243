# SPDX-License-Identifier: GPL-2.0-or-later
"""Go's pprof reads `memlab export --format pprof`, without the binaries."""

import glob
import re
import subprocess

import pytest

from support.paths import ROOT
from support.profiles import memlab, stack, write_profile

SAMPLE = ROOT / "tests/samples/shop.v1.json"


def pprof(*arguments):
    programs = glob.glob("/usr/lib/go*/pkg/tool/*/pprof")
    assert programs, "Go's pprof is not installed; scripts/test installs what the tests need"
    done = subprocess.run([max(programs), *map(str, arguments)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def top(*arguments):
    """{function: (flat, cumulative)}"""
    text = pprof("-top", "-unit=B", "-nodefraction=0", *arguments)
    rows = re.findall(r"^ *(-?\d+)B? +\S+% +\S+% +(-?\d+)B? +\S+% +(.*)$", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def export(path, output, *options):
    memlab("export", path, "--format", "pprof", "-o", output, *options)
    return output


@pytest.mark.parametrize("metric", ["peak", "leaked", "allocated", "allocations", "temporary"])
def test_each_sample_index_agrees_with_the_flat_table(tmp_path, metric):
    theirs = top(f"-sample_index={metric}", export(SAMPLE, tmp_path / "heap.pb.gz"))
    ours = memlab("report", SAMPLE, "--flat", "--json", "--top", 0, "--metric", metric).json["flat"]
    assert sorted(theirs.values()) == sorted((row["self"], row["cumulative"]) for row in ours)
    assert theirs["main"][1] > 0


def test_the_metric_is_the_default_and_lines_are_kept(tmp_path):
    rows = top("-lines", export(SAMPLE, tmp_path / "heap.pb.gz", "--metric", "leaked"))
    [site] = [name for name, (flat, _) in rows.items() if flat == 5 * 1337]
    assert re.fullmatch(r"shop::print_receipt \S*shop.cpp:\d+", site)


def test_base_subtracts_across_a_rebuild(tmp_path):
    old = write_profile(tmp_path / "old", stack("f @/a.c:1", peak=100), stack("g @/a.c:5", peak=1 << 40))
    new = write_profile(tmp_path / "new", stack("g @/a.c:8", peak=5), stack("f @/a.c:3", peak=175))
    rows = top("-base", export(old, tmp_path / "old.pb"), export(new, tmp_path / "new.pb"))
    assert (rows["f"][0], rows["g"][0]) == (75, 5 - (1 << 40))


def test_a_massif_file(tmp_path):
    rows = top(export(ROOT / "tests/samples/shop.massif", tmp_path / "heap.pb.gz"))
    assert rows["shop::Catalog::load"][0] >= 32 * 65536
