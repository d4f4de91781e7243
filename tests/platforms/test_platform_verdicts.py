# SPDX-License-Identifier: GPL-2.0-or-later
"""Stale stack slots and the heuristics for layouts, on the other CPUs."""

import test_stale_pointers as stale


def test_only_stale_slots_are_ignored(build, valgrind):
    stale.test_frames_stay_as_they_are_and_only_their_stale_slots_are_ignored(build, valgrind, "-O2")


def test_tags_links_and_running_threads_are_no_leaks(build, valgrind):
    leaks = valgrind.memlab(build("verdicts/layouts.c", "-O2"), args=["leak"]).log.leaks

    assert leaks["possible"] == (1006 + 1007, 2)
    assert leaks["definite"].blocks + leaks["indirect"].blocks == 12
