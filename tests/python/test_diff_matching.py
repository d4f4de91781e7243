# SPDX-License-Identifier: GPL-2.0-or-later
"""Matching of stacks across rebuilds."""

import random

import pytest

from memlab.analysis.diff import matcher_of
from memlab.analysis.view import View
from memlab.metrics import METRICS
from support.profiles import memlab, profile, stack, write_profile

PEAK = METRICS["peak"]


def compare(old, new):
    return matcher_of(old, new).stacks(old.samples(PEAK), new.samples(PEAK))


def changed_sites(old, new):
    return matcher_of(old, new).sites(PEAK)


def samples(sizes, rebuilt=False):
    stacks = (stack(*path.split(" < "), peak=size) for path, size in sizes.items())
    made = profile(*stacks)
    if rebuilt:
        made.frames = [frame._replace(address=frame.address + "0") for frame in made.frames]
    return View(made)


def changes(old, new, rebuilt=True):
    sites = changed_sites(samples(old), samples(new, rebuilt))
    return [(site.stacks[0].stack[0].line, site.old, site.new) for site in sites]


@pytest.mark.parametrize(
    "old, new",
    [
        ("f @/v1/a.c:1 < main @/v1/a.c:9", "f @/v2/a.c:31 < main @/v2/a.c:40"),
        ("f.constprop.0 @/a.c:1", "f.isra.3 @/a.c:1"),
        ("app::Cache::put(int) @/a.h:1 < main @/a.c:2", "put @/a.h:1 inlined < main @/a.c:2"),
        ("f(int) @/a.c:1", "f(int, bool) @/a.c:1"),
        ("main::{lambda()#1}::operator()() const @/a.c:1", "main::{lambda()#2}::operator()() const @/a.c:1"),
        ("f in /opt/libx.so.1.2 < main in /app-old", "f in /opt/libx.so.1.3 < main in /app-new"),
        (
            "grow @/usr/include/c++/12/vector:1 < f @/a.c:1",
            "expand @/usr/include/c++/13/vector:2 < f @/a.c:1",
        ),
    ],
)
def test_the_same_stack_after_a_rebuild(old, new):
    assert [(each.old, each.new) for each in compare(samples({old: 5}), samples({new: 8}))] == [(5, 8)]


@pytest.mark.parametrize("old, new", [("f @/a.c:1", "f @/b.c:1"), ("A::get() @/a.c:1", "B::get() @/a.c:1")])
def test_namesakes_stay_apart(old, new):
    assert changes({old: 5}, {new: 8}) == [(1, 0, 8), (1, 5, 0)]


def test_two_lines_of_one_function_are_told_apart_after_they_move():
    assert changes({"f @/a.c:1": 10, "f @/a.c:2": 20}, {"f @/a.c:2": 11, "f @/a.c:3": 25}) == [
        (3, 20, 25),
        (2, 10, 11),
    ]


def test_a_new_line_in_a_function_is_the_one_blamed():
    old = {"f @/a.c:1": 1000, "f @/a.c:2": 20}
    assert changes(old, {"f @/a.c:1": 7, "f @/a.c:2": 1000, "f @/a.c:3": 20}) == [(1, 0, 7)]


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_fixed_leak_and_a_new_one_in_one_function_do_not_cancel(rebuilt):
    old, new = {"f @/a.c:1": 10, "f @/a.c:2": 0}, {"f @/a.c:1": 0, "f @/a.c:2": 10}
    assert changes(old, new, rebuilt) == [(2, 0, 10), (1, 10, 0)]


def test_two_branches_of_one_binary_are_not_a_call_that_moved():
    old, new = {"f @/a.c:1 < main @/a.c:9": 10}, {"f @/a.c:2 < main @/a.c:9": 10}
    assert changes(old, new, rebuilt=False) == [(2, 0, 10), (1, 10, 0)]
    assert changes(old, new, rebuilt=True) == []


def test_one_stripped_binary_is_compared_by_address():
    a, b, c = (f" in /{letter}/app" for letter in "abc")  # no names, and three addresses
    assert changes({a: 5, b: 7}, {a: 9, c: 7}, rebuilt=False) == [(0, 0, 7), (0, 7, 0), (0, 5, 9)]
    assert changes({a: 5, b: 7}, {a: 5, b: 9}, rebuilt=True) == [(0, 7, 9)]


def test_buffers_that_double_are_not_calls_that_moved():
    old, new = ({f"f @/a.c:{line}": size << line for line in (1, 2, 3)} for size in (1, 2))
    assert changes(old, new, rebuilt=False) == [(3, 8, 16), (2, 4, 8), (1, 2, 4)]


def test_what_cannot_be_paired_is_new_or_gone():
    old, new = {"f @/a.c:1": 1000, "f @/a.c:2": 30}, {"f @/a.c:1": 7, "f @/a.c:2": 2000, "f @/a.c:3": 60}
    assert all(not was or not now for _, was, now in changes(old, new))


def test_a_renamed_caller_is_no_change():
    assert changes({"f @/a.c:1 < old @/a.c:5": 9}, {"f @/a.c:1 < new @/a.c:5": 9}) == []


def test_the_path_shown_is_the_one_that_grew():
    big, small = "f @/a.c:1 < big @/a.c:5", "f @/a.c:1 < small @/a.c:9"
    [site] = changed_sites(samples({big: 1000, small: 1}), samples({big: 999, small: 50}))
    assert (site.growth, site.stacks[0].stack[1].function) == (48, "small")


@pytest.mark.parametrize("seed", range(20))
def test_no_byte_is_lost_or_counted_twice(seed):
    rng = random.Random(seed)

    def path():
        return " < ".join(f"{rng.choice('fg')} @/a.c:{rng.randint(1, 4)}" for _ in range(rng.randint(1, 2)))

    old, new = (
        samples({path(): rng.randint(1, 4) for _ in range(seed + 1)}, each) for each in (False, seed % 2)
    )
    stacks, sites = compare(old, new), changed_sites(old, new)
    assert (sum(each.old for each in stacks), sum(each.new for each in stacks)) == (
        old.total("peak"),
        new.total("peak"),
    )
    assert sum(site.growth for site in sites) == new.total("peak") - old.total("peak")
    assert all(sum(each.growth for each in site.stacks) == site.growth for site in sites)
    assert changed_sites(old, old) == []


def test_text_and_json(tmp_path):
    old = write_profile(tmp_path / "old", stack("f @/a.c:1", peak=100), stack("g @/a.c:5", peak=30))
    new = write_profile(tmp_path / "new", stack("f @/a.c:2", peak=150))
    text = memlab("diff", old, new).stdout
    assert "peak grew: +50 B at 1 site\n  +50 B  f (a.c:2)\n           100 B -> 150 B (+50.0%)\n" in text
    assert "peak shrank: -30 B at 1 site\n  -30 B  g (a.c:5)\n           30 B -> 0 B (gone)\n" in text
    peak = memlab("diff", old, new, "--json").json["metrics"]["peak"]
    assert (peak["change"], peak["grew"][0]["change"], peak["shrank"][0]["change"]) == (20, 50, -30)
    assert "No site changed" in memlab("diff", old, old).stdout


def sized(calls, load=1):
    """Each call is a path, a block size and a number of blocks. Those of `leak` functions are lost."""
    return [
        stack(
            *path.split(" < "),
            **dict.fromkeys(("peak", "allocated"), size * count * load),
            allocations=count * load,
            min_size=size,
            max_size=size,
            definite=size * count * load * path.startswith("leak"),
        )
        for path, size, count in calls
    ]


def changed_lines(old, new, load=1):
    """The calls of one function, each a block size and a number of blocks."""
    was, now = ([(f"f @/a.c:{line}", *call) for line, call in enumerate(side, 1)] for side in (old, new))
    sites = changed_sites(View(profile(*sized(was + STEADY))), View(profile(*sized(now + STEADY, load))))
    return sorted((site.old, site.new) for site in sites if site.stacks[0].stack[0].function == "f")


STEADY = [("g @/b.c:1", 8, 5), ("h @/b.c:5", 8, 7)]


def test_one_call_with_an_unusual_size_shows_that_its_neighbours_moved():
    assert changed_lines([(7101, 2), (39322, 1)], [(15883, 2), (7101, 2)]) == [(0, 31766), (39322, 0)]
    assert changed_lines([(1024, 1), (64, 1)], [(4096, 1), (1024, 1)]) == [(64, 1024), (1024, 4096)]


def test_calls_are_followed_when_no_figure_repeats():
    old, new = [(30767, 2), (17013, 1), (9000, 3)], [(34421, 3), (33816, 2), (16911, 1)]
    assert changed_lines(old, new, load=3) == [(0, 309789), (17013, 50733), (27000, 0), (61534, 202896)]


KNOWN = [("leak_a @/a.c:5 < main @/a.c:20", 24, 3), ("work @/a.c:9 < main @/a.c:21", 8, 1)]


@pytest.mark.parametrize(
    "leaks, work_line, status",
    [
        ([("leak_b @/a.c:5 < main @/a.c:20", 24, 3)], 9, 0),
        ([("leak_b @/a.c:8 < main @/a.c:23", 24, 7)], 12, 0),
        ([("leak_b @/a.c:5 < renamed_too @/a.c:7 < main @/a.c:20", 24, 3)], 9, 0),
        ([("leak_a @/other.c:50 < main @/a.c:20", 24, 3)], 9, 0),
        ([("leak_b @/a.c:7 < main @/a.c:20", 24, 3)], 9, 1),
        ([("leak_b @/a.c:5 < main @/a.c:20", 32, 3)], 9, 1),
        ([("leak_b @/a.c:5 < work @/a.c:10 < main @/a.c:21", 24, 3)], 9, 1),
        ([("leak_b @/other.c:5 < main @/a.c:20", 24, 3)], 9, 1),
        ([("leak_b @/a.c:5 < main @/a.c:20", 24, 3), ("leak_c @/a.c:7 < main @/a.c:20", 24, 3)], 9, 1),
    ],
)
def test_a_known_leak_stays_known_in_a_renamed_or_moved_function(tmp_path, leaks, work_line, status):
    old = write_profile(tmp_path / "old", *sized(KNOWN))
    new = write_profile(
        tmp_path / "new", *sized([*leaks, (f"work @/a.c:{work_line} < main @/a.c:{work_line + 12}", 8, 1)])
    )
    memlab("check", new, "--base", old, status=status)
