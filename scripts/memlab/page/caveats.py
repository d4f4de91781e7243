# SPDX-License-Identifier: GPL-2.0-or-later
"""What a reader must know before believing a heap's numbers."""

from collections.abc import Iterator

from memlab.analysis.growth import checkpoints
from memlab.analysis.trends import FEWEST_POINTS
from memlab.analysis.view import View
from memlab.units import format_size, plural


def caveats(view: View, base: View | None) -> Iterator[str]:
    heap, profile = view.heap, view.profile
    if not heap.observed:
        yield "memlab found no allocator in this program, so its heap is unknown."
    elif profile.format == "memlab" and not any(each.leak_checked for each in profile.heaps):
        yield "No leak search ran, so leaks are unknown."
    if base and not base.heap.observed:
        yield "memlab found no allocator in the base profile, so nothing is compared."
    if heap.unmatched:
        yield f"No function matched {', '.join(heap.unmatched)}, so this heap may be incomplete."
    if heap.unknown_frees:
        yield f"{plural(heap.unknown_frees, 'free')} named no block that this heap knew."
    if any(profile.size_filter):
        smallest, largest = map(format_size, profile.size_filter)
        sizes = f"{smallest} to {largest}" if profile.size_filter[1] else f"{smallest} or more"
        yield f"This log has only blocks of {sizes}."
    if view.is_filtered:
        yield (
            f"--focus and --ignore kept {len(view.rows):,} of {plural(len(heap.stacks), 'stack')}. "
            "The timeline's outline, the sizes and the threads are those of the whole heap."
            + (" Holders cannot be filtered, so they are left out." if profile.holders else "")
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
