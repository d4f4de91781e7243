# SPDX-License-Identifier: GPL-2.0-or-later
"""Allocation and temporary counts are heaptrack's, function by function."""

import re
import subprocess
from collections import Counter

import pytest

from support.paths import find_program
from support.profiles import memlab


def by_function(folded, pattern):
    """Sums folded stacks by their outermost frame that matches."""
    counts = Counter()
    for line in folded.splitlines():
        if match := re.search(pattern, line):
            counts[match[0]] += int(line.rpartition(" ")[2])
    return +counts


@pytest.mark.parametrize(
    "source, pattern, functions",
    [("command/churn.c", r"churn_\w+", 5), ("command/shop.cpp", "Catalog::load|price_of|print_receipt", 3)],
)
def test_counts_agree(build, valgrind, source, pattern, functions):
    program = build(source)
    ours = valgrind.memlab(program).file("memlab.out")
    no_viewer = {"DISPLAY": None, "WAYLAND_DISPLAY": None}
    folder = valgrind.native(find_program("heaptrack"), "-o", "trace", program, env=no_viewer).folder
    [trace] = folder.glob("trace.*")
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
