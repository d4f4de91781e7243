# SPDX-License-Identifier: GPL-2.0-or-later
"""Never-read bytes against DHAT's counts of reads, and untouched bytes against its counts for each offset."""

import json
import re

import pytest

from support.use import SCENE_FLAGS, figures_by_function

# path_for_kernel is left out, as DHAT counts two bytes too few of a string that the kernel reads.
SCENES = [
    "never_touched",
    "only_cleared",
    "only_written",
    "partly_read",
    "freed_records",
    "big_buffer",
    "big_and_freed",
    "filled_by_kernel",
    "sent_to_kernel",
]


@pytest.fixture(scope="module")
def both(build, valgrind):
    program = build("use/scenes.c", *SCENE_FLAGS)
    dhat = json.loads(valgrind.run("dhat", program, args=["short"]).file("dhat.out").read_text())
    stacks = [(" ".join(dhat["ftbl"][frame] for frame in point["fs"]), point) for point in dhat["pps"]]
    points = {own[1]: point for stack, point in stacks if (own := re.search(r"(\w+) \(scenes\.c:", stack))}
    return figures_by_function(valgrind.memlab(program, "--track=use", args=["short"]).profile), points


def test_unread_bytes_are_those_that_dhat_counts_no_read_for(both):
    ours, points = both
    assert {name: ours[name]["unread"] for name in SCENES} == {
        name: points[name]["tb"] - points[name]["rb"] for name in SCENES
    }


def counts_by_offset(point):
    """DHAT writes a run of equal counts as its negative length and the count."""
    counts, numbers = [], iter(point["acc"])
    for number in numbers:
        counts += [next(numbers)] * -number if number < 0 else [number]
    return counts


def test_untouched_bytes_are_the_offsets_without_an_access(both):
    ours, points = both
    small = [name for name in SCENES if "acc" in points[name]]
    assert len(small) == 7
    assert {name: ours[name]["untouched"] for name in small} == {
        name: counts_by_offset(points[name]).count(0) * points[name]["tbk"] for name in small
    }
