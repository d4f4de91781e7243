# SPDX-License-Identifier: GPL-2.0-or-later
"""The blocks that an event log leaves outstanding, by age."""

from dataclasses import replace

from memlab.errors import MemlabError
from memlab.model import Heap, Profile


def older_than(profile: Profile, age_ms: int) -> Profile:
    """The profile as if the younger blocks had been freed. Ages count back from a log's last event."""
    if profile.format != "events":
        raise MemlabError(
            f"{profile.path}: --older-than needs an event log; record one with --event-log=FILE"
        )
    heaps = [_made_by(heap, profile.elapsed_ms - age_ms) for heap in profile.heaps]
    parts = [older_than(part, age_ms) for part in profile.parts]
    return replace(profile, heaps=heaps, parts=parts, least_age_ms=age_ms)


def _made_by(heap: Heap, ms: int) -> Heap:
    blocks = [block for block in heap.outstanding if block.ms <= ms]
    sizes, counts = [0] * len(heap.stacks), [0] * len(heap.stacks)
    for block in blocks:
        sizes[block.row] += block.size
        counts[block.row] += 1
    return replace(heap, outstanding=blocks, columns=heap.columns | {"live": sizes, "live_blocks": counts})
