# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab report`: findings, filters, the flat table and the trees."""

import os
import random
import re
from collections import Counter

import pytest

from memlab.analysis.grouping import flat_table
from memlab.analysis.tree import build_tree
from memlab.analysis.view import View
from memlab.metrics import METRICS
from support.profiles import document, memlab, profile, refusal, stack, write_profile

MAIN, SERVE = "main @/src/main.c:9", "serve @/src/main.c:4"
PUSH = "push_back @/usr/include/c++/12/bits/stl_vector.h:1 inlined"
LOAD = "Cache<int>::load(int) @/src/cache.h:20"


def blocks(count, size, **fields):
    return dict(allocations=count, allocated=count * size, min_size=size, max_size=size, **fields)


STACKS = (
    stack(PUSH, LOAD, SERVE, MAIN, **blocks(3, 2048, peak=6144, peak_blocks=3)),
    stack(LOAD, MAIN, **blocks(1, 2048, peak=2048, peak_blocks=1)),
    stack("reply @/src/http.c:7", SERVE, MAIN, **blocks(2, 50, live=100, definite=100, definite_blocks=2)),
    stack(SERVE, MAIN, **blocks(94, 8, temporary=47)),
)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_profile(tmp_path / "p.json", *STACKS).name


def test_findings_lead_with_leaks_and_name_the_users_line(path):
    assert memlab("report", path, "--top", "1").stdout.split("\n\n")[2:] == [
        "Leaks: 100 B from 1 site\n"
        "    100 B   100%  reply (http.c:7)\n"
        "                    2 blocks of 50 B via malloc\n"
        "                    < serve (main.c:4) < main (main.c:9)",
        "Peak: 8.0 KiB from 1 site\n"
        "  8.0 KiB   100%  Cache<>::load (cache.h:20)\n"
        "                    4 blocks of 2.0 KiB via push_back, 2 call paths (75.0% by this one)\n"
        "                    < serve (main.c:4) < main (main.c:9)",
        "Allocation hot spots: 100 allocations from 3 sites\n"
        "       94  94.0%  serve (main.c:4)\n"
        "                    8 B each via malloc\n"
        "                    < main (main.c:9)\n"
        "        6   6.0%  2 more sites",
        "Temporary allocations: 47 blocks from 1 site\n"
        "       47   100%  serve (main.c:4)\n"
        "                    8 B each via malloc, 50.0% of this site's allocations\n"
        "                    < main (main.c:9)\n",
    ]


def test_json_has_exact_numbers_and_full_names(path):
    report = memlab("report", path, "--json", "--metric", "peak").json
    assert (report["totals"]["peak"], report["totals"]["leaked_blocks"]) == (8192, 2)
    [finding] = report["findings"]
    assert finding["sites"][0]["stack"][0]["function"] == "Cache<int>::load(int)"
    assert report["processes"][0]["ending"] == {"kind": "exit", "status": 0}


@pytest.mark.parametrize(
    "options, allocations",
    [
        (["--focus", "serve"], 99),
        (["--focus", "reply", "--focus", "push_back"], 5),
        (["--ignore", r"cache\.h"], 96),
        (["--focus", "serve", "--ignore", "http.c:7"], 97),
        (["--focus", "Cache<>::load"], 4),
        (["--focus", "Cache<int>::load(int)"], 4),
        (["--focus", "^load"], 0),
        (["--focus", "src"], 0),
        (["--ignore", "operator["], 100),
    ],
)
def test_filters(path, options, allocations):
    assert memlab("report", path, "--json", *options).json["totals"]["allocations"] == allocations


def test_flat_table(path):
    lines = memlab("report", path, "--flat", "--metric", "allocations").stdout.splitlines()
    assert [" ".join(line.split()) for line in lines[-5:]] == [
        "self self% sum% cum cum% function",
        "94 94.0% 94.0% 99 99.0% serve (main.c)",
        "4 4.0% 98.0% 4 4.0% Cache<>::load (cache.h)",
        "2 2.0% 100% 2 2.0% reply (http.c)",
        "0 0% 100% 100 100% main (main.c)",
    ]
    rows = memlab("report", path, "--flat", "-m", "allocations", "--sort", "cum", "-n", 2, "--json").json[
        "flat"
    ]
    assert [row["function"] for row in rows] == ["main", "serve"]


def test_trees(path):
    top_down = memlab("report", path, "--top-down", "-m", "allocations", "--threshold", "2%").stdout
    assert top_down.splitlines()[-6:] == [
        "  100   100%  main (main.c)",
        "   99  99.0%  |- serve (main.c)",
        "   94  94.0%  |  |- (self)",
        "    3   3.0%  |  |- Cache<>::load (cache.h)",
        "    2   2.0%  |  `- reply (http.c)",
        "    1   1.0%  `- (1 below the threshold)",
    ]
    assert memlab("report", path, "--bottom-up", "--lines").stdout.splitlines()[-4:] == [
        "  8.0 KiB   100%  Cache<>::load (cache.h:20)",
        "  6.0 KiB  75.0%  |- serve (main.c:4)",
        "  6.0 KiB  75.0%  |  < main (main.c:9)",
        "  2.0 KiB  25.0%  `- main (main.c:9)",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_tables_and_trees_agree_with_counting_by_hand(seed):
    rng = random.Random(seed)
    paths = [(rng.choices("abcd", k=rng.randint(1, 7)), rng.randint(1, 99)) for _ in range(60)]
    stacks = (
        stack(*(f"{name} @/x.c:{rng.randint(1, 3)}" for name in names), peak=size) for names, size in paths
    )
    samples = View(profile(*stacks)).samples(METRICS["peak"])
    for frame, own, cumulative in flat_table(samples):
        assert own == sum(size for names, size in paths if names[0] == frame.function)
        assert cumulative == sum(size for names, size in paths if frame.function in names)

    bottom_up, fold = seed % 2 == 1, seed % 4 < 2
    expected = Counter()
    for names, size in paths:
        text = "".join(names if bottom_up else reversed(names))
        text = re.sub(r"(.)\1+", r"\1", text) if fold else text
        expected.update({text[:length]: size for length in range(len(text) + 1)})
    actual, trail = {}, []
    for depth, node in build_tree(samples, bottom_up=bottom_up, minimum=50, fold_recursion=fold).walk():
        trail[depth:] = [node.frame.function]
        actual["".join(trail)] = node.total
        assert node.total == node.own + node.pruned + sum(child.total for child in node.children)
    assert actual == {text: size for text, size in expected.items() if size >= 50}


def test_the_source_line_is_shown_unless_the_file_changed_since(tmp_path):
    source = tmp_path / "a.c"
    source.write_text("int x;\f\n\tp = malloc(9);\r\n")
    os.utime(source, (1000, 1000))
    leak = stack("f @a.c:2", definite=9)
    path = write_profile(tmp_path / "p", leak, process={"started_ms": 2_000_000, "directory": str(tmp_path)})
    assert "| p = malloc(9);\n" in memlab("report", path).stdout
    os.utime(source, (3000, 3000))
    assert "malloc(9)" not in memlab("report", path).stdout


def test_what_was_not_measured_is_unknown_and_never_zero(tmp_path):
    path = write_profile(tmp_path / "p", *STACKS, heap={"leak_checked": False})
    assert re.search("leaked +unknown", memlab("report", path).stdout)
    assert "leaked" not in memlab("report", path, "--json").json["totals"]
    assert "no leak search ran" in refusal("report", path, "--metric", "leaked")
    write_profile(path, heap={"observed": False})
    assert "unknown, not empty" in memlab("report", path).stdout
    assert memlab("report", path, "--json").json["totals"] == {}


@pytest.mark.parametrize("layout", [[], ["--flat"], ["--top-down"], ["--bottom-up"], ["-m", "leaked"]])
def test_a_program_that_never_allocated(tmp_path, layout):
    assert re.search("peak +0 B", memlab("report", write_profile(tmp_path / "p"), *layout).stdout)


def test_another_heap(tmp_path):
    heaps = document(*STACKS)["heaps"] + [{"name": "pool", "stacks": [{"frames": [0], "peak": 77}]}]
    path = write_profile(tmp_path / "p", *STACKS, heaps=heaps)
    assert re.search(r"== Heap 'pool' =+\n\n.*\n  peak +77 B", memlab("report", path).stdout)
    assert memlab("report", path, "--heap", "pool", "--json").json["totals"]["peak"] == 77
    assert "did you mean 'pool'" in refusal("report", path, "--heap", "pol")


def test_caveats_are_shown_only_where_they_apply(tmp_path, path):
    child = write_profile(
        tmp_path / "child", stack("f", inherited=True, truncated=True, allocated=64, peak=64)
    )
    for caveat in ("include 64 B that the parent allocated", "build it with -g", "larger --depth"):
        assert caveat in memlab("report", child, "--top-down").stdout
        assert caveat not in memlab("report", path, "--top-down").stdout


def test_a_generated_parser_is_one_function_and_static_namesakes_are_two():
    places = ("yyparse @/src/gram.y:1", "yyparse @/build/gram.c:9", "init @/a/util.c:1", "init @/b/util.c:1")
    rows = flat_table(View(profile(*(stack(place, peak=1) for place in places))).samples(METRICS["peak"]))
    assert [(row.frame.function, row.own) for row in rows] == [("yyparse", 2), ("init", 1), ("init", 1)]


def test_a_leak_from_an_ignored_function_has_no_sizes_but_a_mean(tmp_path):
    path = write_profile(tmp_path / "p", stack("f", ignored=True, definite=60, definite_blocks=2))
    assert "2 blocks of 30 B on average" in memlab("report", path).stdout


def test_library_frames_between_callers_are_one_step(tmp_path):
    path = write_profile(tmp_path / "p", stack(LOAD, *[PUSH] * 3, SERVE, PUSH, MAIN, peak=1))
    folded = "< (3 library frames) < serve (main.c:4) < push_back (stl_vector.h:1) < main (main.c:9)"
    assert folded in memlab("report", path).stdout
    assert "< push_back (stl_vector.h:1) x3 < serve" in memlab("report", path, "--full-stacks").stdout
