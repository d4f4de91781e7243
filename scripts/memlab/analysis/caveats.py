# SPDX-License-Identifier: GPL-2.0-or-later
"""What a reader must know before believing a heap's numbers, in a report, a gate or the page."""

from collections.abc import Iterator

from memlab.analysis.view import View
from memlab.model import Frame, Profile
from memlab.readers.heaptrack import NO_STACKS
from memlab.units import format_size, plural


def lacks_stacks(profile: Profile) -> bool:
    return profile.format == "massif" and profile.frames == [Frame(NO_STACKS)]


def caveats(view: View) -> Iterator[str]:
    heap, profile = view.heap, view.profile
    if not heap.observed:
        yield "memlab found no allocator in this program, so its heap is unknown, not empty."
        return
    if lacks_stacks(profile):
        yield "This heaptrack exports totals without stacks. For sites, record with 'memlab run'."
    if view.is_filtered:
        yield f"Only {len(view.rows):,} of {plural(len(heap.stacks), 'stack')} pass --focus and --ignore."
    if inherited := heap.inherited and heap.inherited.intersection(view.rows):
        size = format_size(sum(heap.columns["allocated"][row] for row in inherited))
        yield f"These totals include {size} that the parent allocated before fork."
    if heap.unmatched:
        yield f"No function matched {', '.join(heap.unmatched)}, so calls of that name were not seen."
    if heap.unknown_frees:
        yield f"Not counted: {plural(heap.unknown_frees, 'free')} of what was never seen to be allocated."
    smallest, largest = profile.size_filter
    if smallest or largest:
        sizes = f"{format_size(smallest)} " + (f"to {format_size(largest)}" if largest else "or more")
        yield f"The log has only blocks of {sizes}."
