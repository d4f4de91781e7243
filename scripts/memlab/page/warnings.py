# SPDX-License-Identifier: GPL-2.0-or-later
"""The warnings at the top of the page: caveats on every tab, and remarks on the overview."""

from collections.abc import Iterator

from memlab.analysis.caveats import caveats, unfinished_notice
from memlab.analysis.growth import checkpoints
from memlab.analysis.trends import FEWEST_POINTS
from memlab.analysis.view import View
from memlab.units import plural


def page_caveats(view: View, base: View | None, is_comparison: bool) -> Iterator[str]:
    """Without these, a reader who follows a link to any tab would misread its numbers."""
    if notice := unfinished_notice(view.profile):
        yield notice
    yield from caveats(view)
    if base and not base.heap.observed:
        yield "memlab found no allocator in the base profile, so nothing is compared."
    elif base and (notice := unfinished_notice(base.profile)):
        yield f"In the base: {notice}"
    elif is_comparison and not base:
        yield "Not compared: the base has no counterpart of this process, moment or heap."


def remarks(view: View) -> Iterator[str]:
    """What the page leaves out."""
    profile = view.profile
    if view.heap.observed and profile.format == "memlab" and not profile.held_heap:
        yield "No leak search ran, so leaks are unknown."
    if view.is_filtered:
        yield "The timeline's outline, the sizes and the threads are those of the whole heap." + (
            " Holders cannot be filtered, so they are left out." if profile.holders else ""
        )
    if profile.parts:
        yield (
            "These are sums over the processes, whose peaks need not have coincided. "
            "Choose one process for its timeline and its holders."
        )
    if mapping := sum(bool(part.own_mappings) for part in profile.parts):
        yield (
            f"These figures leave out the anonymous mappings of {plural(mapping, 'process')}. "
            "Choose a process to see its own."
        )
    if profile.earlier and (count := len(checkpoints(profile))) < FEWEST_POINTS:
        yield (
            f"This is the latest of {len(profile.earlier) + 1} profiles of one process. "
            f"Judging growth takes {FEWEST_POINTS} checkpoints, not {count}."
        )
