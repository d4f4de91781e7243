# SPDX-License-Identifier: GPL-2.0-or-later
"""The answer to "leak or fragmentation?", in the report and on the page."""

import json
import re

import pytest

from memlab.analysis.free_memory import free_memory
from memlab.model import Arena, Rss
from support.inspecting import inspect
from support.profiles import memlab
from support.running import Process, environment

MIB = 1 << 20


@pytest.fixture(scope="module")
def profiles(build, tmp_path_factory):
    """Before and after malloc_trim."""
    folder = tmp_path_factory.mktemp("arenas")
    with Process([build("walks/idle_arenas.c")], folder, environment()) as program:
        for name in "before", "after":
            program.stdout.readline()
            (folder / name).write_text(json.dumps(inspect("process", program.pid)))
            print("?", end="", file=program.stdin, flush=True)
    return folder / "before", folder / "after"


def resident_heap(path):
    rss = json.loads(path.read_text())["rss"]
    return rss["live"] + rss["allocator"]


def test_malloc_trim_releases_what_the_report_promises_and_no_pinned_page(profiles):
    before, after = (memlab("report", path).stdout for path in profiles)
    promised = float(re.search(r"At least ([\d.]+) MiB is whole pages .* malloc_trim\(0\)", before)[1]) * MIB
    released = resident_heap(profiles[0]) - resident_heap(profiles[1])

    assert 10 * MIB < promised <= released < promised + 2 * MIB
    assert "whole pages" not in after
    assert all(re.search(r"11\.\d MiB is fragmentation", report) for report in (before, after))
    assert re.search(r"glibc arena 1 +beside 651.0 KiB live in 3,333 blocks", before)


def test_a_full_heap_is_not_called_fragmented():
    rss = Rss(
        {"live": 90 * MIB, "allocator": 10 * MIB}, 0, [], [Arena("glibc", 0, 90 * MIB, 1, 9 * MIB, 8 * MIB)]
    )
    assert free_memory(rss).verdict == [
        "Only 8.0% of the heap's resident memory is free, so fragmentation does not explain its size."
    ]


def test_the_page_lists_the_arenas(show, profiles):
    page = show(profiles[0], tab="resident")

    assert [re.search(r"glibc arena (\d)", text)[1] for text in page.texts("#arenas summary")] == ["0", "1"]
    assert "malloc_trim(0)" in page.text("#free-verdict") and "Valgrind" not in page.text("#view-resident")
