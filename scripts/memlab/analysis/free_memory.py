# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether a heap is big because of its blocks or because of the free memory between them."""

from typing import NamedTuple

from memlab.model import Arena, Rss
from memlab.units import format_percent, format_size

_NOTABLE_BYTES = 1 << 20
_NOTABLE_SHARE = 0.25
_REMEDIES = {
    "glibc": "malloc_trim(0) and M_TRIM_THRESHOLD",
    "jemalloc": "dirty_decay_ms and background_thread",
}


class FreeMemory(NamedTuple):
    total: int  # resident bytes
    arenas: list[Arena]  # those that have any, most first
    verdict: list[str]  # sentences


def free_memory(rss: Rss) -> FreeMemory | None:
    """None if the heap was not walked, or has little free memory."""
    arenas = sorted((each for each in rss.arenas if each.resident_free), key=lambda each: -each.resident_free)
    total = sum(arena.resident_free for arena in arenas)
    return FreeMemory(total, arenas, _verdict(rss, total, arenas[0])) if total >= _NOTABLE_BYTES else None


def _verdict(rss: Rss, free: int, worst: Arena) -> list[str]:
    heap = max(rss.parts["live"] + rss.parts["allocator"], free)
    share = f"{format_percent(free, heap)} of the heap's resident memory is free"
    if free < _NOTABLE_SHARE * heap:
        return [f"Only {share}, so fragmentation does not explain its size."]
    verdict = [f"{share}. That part is no leak."]
    if rss.pinned >= _NOTABLE_SHARE * free:
        verdict.append(
            f"{format_size(min(rss.pinned, free))} is fragmentation: a few live blocks pin its pages."
        )
    # A page that has a live block and is not pinned has at least as many live bytes as free ones.
    whole_pages = free - rss.pinned - rss.parts["live"]
    if whole_pages >= _NOTABLE_SHARE * free and worst.allocator in _REMEDIES:
        remedy = _REMEDIES[worst.allocator]
        verdict.append(
            f"At least {format_size(whole_pages)} is whole pages that could go back: see {remedy}."
        )
    return verdict
