# SPDX-License-Identifier: GPL-2.0-or-later
"""The warnings at the top of the page: a report's caveats, and what the page leaves out."""

from collections.abc import Iterator

from memlab.analysis.caveats import caveats
from memlab.analysis.growth import checkpoints
from memlab.analysis.trends import FEWEST_POINTS
from memlab.analysis.view import View


def warnings(view: View, base: View | None) -> Iterator[str]:
    profile = view.profile
    yield from caveats(view)
    if view.heap.observed and profile.format == "memlab" and not profile.held_heap:
        yield "No leak search ran, so leaks are unknown."
    if base and not base.heap.observed:
        yield "memlab found no allocator in the base profile, so nothing is compared."
    if view.is_filtered:
        yield "The timeline's outline, the sizes and the threads are those of the whole heap." + (
            " Holders cannot be filtered, so they are left out." if profile.holders else ""
        )
    if profile.parts:
        yield (
            "These are sums over the processes, whose peaks need not have coincided. "
            "Choose one process for its timeline, its holders and its growth."
        )
    if profile.earlier and (count := len(checkpoints(profile))) < FEWEST_POINTS:
        yield (
            f"This is the latest of {len(profile.earlier) + 1} profiles of one process. "
            f"Judging growth takes {FEWEST_POINTS} checkpoints, not {count}."
        )
