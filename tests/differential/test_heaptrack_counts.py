# SPDX-License-Identifier: GPL-2.0-or-later
"""Allocation and temporary counts are heaptrack's, function by function, and its massif export opens."""

import re
import subprocess
from collections import Counter

import pytest

from memlab.readers import read_profile
from support.paths import find_program
from support.profiles import memlab, refusal


def by_function(folded, pattern):
    """Sums folded stacks by their outermost frame that matches."""
    counts = Counter()
    for line in folded.splitlines():
        if match := re.search(pattern, line):
            counts[match[0]] += int(line.rpartition(" ")[2])
    return +counts


def record(valgrind, program):
    no_viewer = {"DISPLAY": None, "WAYLAND_DISPLAY": None}
    folder = valgrind.native(find_program("heaptrack"), "-o", "trace", program, env=no_viewer).folder
    [trace] = folder.glob("trace.*")
    return trace


@pytest.mark.parametrize(
    "source, pattern, functions",
    [("command/churn.c", r"churn_\w+", 5), ("command/shop.cpp", "Catalog::load|price_of|print_receipt", 3)],
)
def test_counts_agree(build, valgrind, source, pattern, functions):
    program = build(source)
    ours = valgrind.memlab(program).file("memlab.out")
    trace = record(valgrind, program)
    folder = trace.parent
    theirs = {}
    for metric in ("allocations", "temporary"):
        command = [
            find_program("heaptrack_print"),
            trace,
            "--flamegraph-cost-type",
            metric,
            "-F",
            folder / metric,
        ]
        subprocess.run(command, check=True, capture_output=True)
        theirs[metric] = by_function((folder / metric).read_text(), pattern)
    assert len(theirs["allocations"]) == functions and sum(theirs["temporary"].values()) >= 5000
    exported = {
        metric: memlab("export", ours, "--format", "folded", "--metric", metric).stdout for metric in theirs
    }
    assert {metric: by_function(folded, pattern) for metric, folded in exported.items()} == theirs


def test_the_massif_export_gives_heaptracks_own_totals(build, valgrind):
    trace = record(valgrind, build("command/shop.cpp"))
    export = trace.parent / "export"
    for options in ([], ["--massif-threshold=0"], ["--massif-detailed-freq=0"]):
        printed = valgrind.native(find_program("heaptrack_print"), trace, "-M", export, *options).stdout
        peak = memlab("report", export, "--json").json["totals"]["peak"]
        assert f"peak heap memory consumption: {peak / 1e6:.2f}M" in printed
        last_seconds = re.findall(r"^time=(.*)", export.read_text(), re.M)[-1]
        assert read_profile(str(export)).heap().timeline[-1].time == round(1000 * float(last_seconds))
        report = memlab("report", export).stdout
        assert "heaptrack's massif export" in report and "with -g" not in report
        assert ("without stacks" in report) == (" 0x" not in export.read_text())
    export.write_text(export.read_text().partition("mem_stacks_B")[0])
    assert "truncated" in refusal("report", export)
