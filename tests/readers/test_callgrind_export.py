# SPDX-License-Identifier: GPL-2.0-or-later
"""callgrind_annotate and gprof2dot read `memlab export --format callgrind`."""

import re
import subprocess

import pytest

from support.callgrind import parse_callgrind
from support.paths import find_program
from support.profiles import memlab, stack, write_profile

MAIN, WALK = "main @/a.c:9", "walk @/a.c:5"


@pytest.fixture
def exported(tmp_path):
    path = write_profile(
        tmp_path / "p",
        stack("init @/a.c:1", WALK, WALK, WALK, MAIN, peak=1, allocations=3, allocated=600),
        stack("init @/b.c:1", MAIN, peak=9, allocations=1, allocated=400),
    )
    memlab("export", path, "--format", "callgrind", "--metric", "allocated", "-o", tmp_path / "out")
    return tmp_path / "out"


def read_with(program, *arguments, folder=None):
    done = subprocess.run([find_program(program), *arguments], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_costs_add_up(exported):
    file = parse_callgrind(exported)
    assert file.events[0] == "allocated"
    assert +file.totals == +file.summed_costs == {"allocated": 1000, "peak": 10, "allocations": 4}
    assert file.call_counts["main", "walk"] == 3


def test_callgrind_annotate_counts_recursion_once(exported):
    text = read_with("callgrind_annotate", "--inclusive=yes", "--auto=no", "--show=allocated", exported)
    assert re.search(r"^1,000 .*a.c:main", text, re.M) and re.search(r"^ *600 .*a.c:walk", text, re.M)


def test_gprof2dot_shows_the_chosen_metric_and_keeps_namesakes_apart(exported):
    dot = read_with("gprof2dot", "-f", "callgrind", exported)
    assert r"init [a.c]\n60.00%" in dot and r"init [b.c]\n40.00%" in dot and r"main\n100.00%" in dot


def test_each_function_is_listed_once(tmp_path):
    main, add = f"main @{tmp_path}/main.cpp:9", f"Cache::add(int) @{tmp_path}/cache.cpp:4"
    stacks = [
        [add, main],
        [f"add @{tmp_path}/cache.cpp:4 inlined", main],
        [f"Cache::add(int) @{tmp_path}/cases.inc:70", main],
        [f"grow @{tmp_path}/util.h:2 inlined", add, main],
        [f"grow @{tmp_path}/tests/../util.h:2 inlined", main],
        [f"helper @{tmp_path}/main.cpp:2", main],
        [f"init @{tmp_path}/a/init.c:1", main],
        [f"init @{tmp_path}/b/init.c:1", main],
    ]
    path = write_profile(tmp_path / "p", *(stack(*each, peak=100, allocations=1) for each in stacks))
    memlab("export", path, "--format", "callgrind", "--all-frames", "-o", tmp_path / "out")
    expected = {"main": 800, "Cache::add(int)": 400, "grow": 200, "helper": 100}
    expected |= {f"init [{tmp_path}/{folder}/init.c]": 100 for folder in "ab"}

    options = ["--inclusive=yes", "--auto=no", "--show=peak", "--show-percs=no", "--threshold=100"]
    text = read_with("callgrind_annotate", *options, "out", folder=tmp_path)
    listed = re.findall(r"^ *(\d+) +[^: ]+:(.*?)(?: \[/src/app\])?$", text, re.M)
    assert sorted((name, int(size)) for size, name in listed) == sorted(expected.items())
    boxes = re.findall(
        r'label="app\\n(.*?)\\n([\d.]+)%', read_with("gprof2dot", "-f", "callgrind", tmp_path / "out")
    )
    assert sorted((name, 8 * float(share)) for name, share in boxes) == sorted(expected.items())
