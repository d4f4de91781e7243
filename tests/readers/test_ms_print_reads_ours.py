# SPDX-License-Identifier: GPL-2.0-or-later
"""ms_print reads the massif file and shows the right peak."""

import re

import pytest

from support.paths import find_program


def ms_print(valgrind, run):
    printed = valgrind.native(find_program("ms_print"), run.file("massif.out"))
    assert printed.stderr == ""
    return printed.stdout


@pytest.mark.parametrize("unit", ["i", "ms", "B"])
def test_peak_and_its_tree_are_shown(build, valgrind, unit):
    run = valgrind.memlab(build("e2e/peaks.c"), f"--time-unit={unit}", args=["brief"])
    text = ms_print(valgrind, run)
    assert f"time({unit})" in text
    peak = re.search(r"(\d+) \(peak\)", text)[1]
    assert re.search(rf"^ *{peak} +[\d,]+ +[\d,]+ +1,055,000 ", text, re.M)
    assert re.search(r"\(55,000B\) 0x\w+: spike \(peaks\.c:\d+\)", text)


@pytest.mark.parametrize("unit", ["i", "B"])
def test_run_without_allocations_is_readable(build, valgrind, unit):
    text = ms_print(valgrind, valgrind.memlab(build("e2e/peaks.c"), f"--time-unit={unit}"))
    assert re.search(r"Number of snapshots: [1-9]", text)
