# SPDX-License-Identifier: GPL-2.0-or-later
"""One heap rebuilt from its events, in memory that follows the live blocks and not the log's length."""

from collections import Counter
from dataclasses import dataclass

from memlab.model import Block, Heap, SizeClass, Stack, Thread, TimelinePoint

_MOST_POINTS = 200
_MOST_SHARERS = 1000  # of one address, that a free looks through
_COLUMNS = (
    *("allocated", "allocations", "temporary", "peak", "peak_blocks", "live", "live_blocks"),
    *("min_size", "max_size", "reallocs", "realloc_copied"),
)


@dataclass(slots=True)
class Account:
    """One stack's figures."""

    heap: "Replay"
    row: int
    stack: Stack
    allocator: str
    truncated: bool
    allocated: int = 0
    allocations: int = 0
    temporary: int = 0
    peak: int = 0
    peak_blocks: int = 0
    live: int = 0
    live_blocks: int = 0
    min_size: int = 0
    max_size: int = 0
    reallocs: int = 0
    realloc_copied: int = 0
    peaks_seen: int = 0

    def settle(self) -> None:
        """Called before a change: if a new peak has passed since the last, this was the state at it."""
        self.peak, self.peak_blocks, self.peaks_seen = self.live, self.live_blocks, self.heap.peaks


_Live = tuple[Account, int, int, int]  # with the size, the thread and the time


def _likeliest(blocks: list[_Live], owner: Account | None, size: int) -> int:
    newest_first = range(len(blocks) - 1, max(len(blocks) - _MOST_SHARERS, 0) - 1, -1)
    return max(newest_first, key=lambda index: (blocks[index][1] == size, blocks[index][0] is owner))


class Replay:
    def __init__(self, name: str) -> None:
        self.name = name
        self.accounts: list[Account] = []
        # By address, oldest first. Handles of different types share one, as a pool and its first chunk do.
        self.blocks: dict[str, list[_Live]] = {}
        self.live = self.live_blocks = self.peaks = self.unknown_frees = 0
        self.peak_bytes = self.peak_blocks = self.peak_ms = 0
        self.newest: _Live | None = None  # the block that would be temporary if it were freed now
        self.size_counts: Counter[int] = Counter()
        self.size_bytes: Counter[int] = Counter()
        self.threads: dict[int, list[int]] = {}
        self.points: list[TimelinePoint] = []
        self.now = self.next_point = 0
        self.interval = 1

    def add_stack(self, stack: Stack, allocator: str, truncated: bool) -> Account:
        self.accounts.append(Account(self, len(self.accounts), stack, allocator, truncated))
        return self.accounts[-1]

    def allocate(self, account: Account, address: str, size: int, thread: int, ms: int) -> None:
        if ms != self.now:
            self._advance(ms)
        if account.peaks_seen != self.peaks:
            account.settle()
        if size < account.min_size or not account.allocations:
            account.min_size = size
        if size > account.max_size:
            account.max_size = size
        account.allocated += size
        account.allocations += 1
        account.live += size
        account.live_blocks += 1
        self.newest = account, size, thread, ms
        self.blocks.setdefault(address, []).append(self.newest)
        self.live_blocks += 1
        self.live += size
        if self.live > self.peak_bytes:
            self.peak_bytes, self.peak_blocks, self.peak_ms = self.live, self.live_blocks, ms
            self.peaks += 1
        power = (size - 1).bit_length() if size else 0
        self.size_counts[power] += 1
        self.size_bytes[power] += size
        counts = self.threads.get(thread) or self.threads.setdefault(thread, [0, 0, 0, 0])
        counts[0] += 1
        counts[1] += size

    def free(self, owner: Account | None, address: str, size: int, thread: int, ms: int) -> None:
        """`owner` and `size` only choose among the blocks that have the address."""
        if not (there := self.blocks.get(address)):
            self.unknown_frees += 1
            return
        if ms != self.now:
            self._advance(ms)
        if len(there) == 1:
            (block,) = self.blocks.pop(address)
        else:
            block = there.pop(_likeliest(there, owner, size))
        account, size, _, _ = block
        if account.peaks_seen != self.peaks:
            account.settle()
        account.live -= size
        account.live_blocks -= 1
        account.temporary += block is self.newest
        self.newest = None
        self.live_blocks -= 1
        self.live -= size
        counts = self.threads.get(thread) or self.threads.setdefault(thread, [0, 0, 0, 0])
        counts[2] += 1
        counts[3] += size

    def _advance(self, ms: int) -> None:
        if ms >= self.next_point:
            self.points.append(TimelinePoint(self.now, 0, self.live, self.live_blocks, False, None))
            if len(self.points) > _MOST_POINTS:
                del self.points[1::2]
                self.interval = max(2 * self.interval, ms // _MOST_POINTS)
            self.next_point = ms + self.interval
        self.now = ms

    def finish(self) -> Heap:
        accounts = self.accounts
        for account in accounts:
            if account.peaks_seen != self.peaks:
                account.settle()
        peak = TimelinePoint(self.peak_ms, 0, self.peak_bytes, self.peak_blocks, True, self._top("peak"))
        last = TimelinePoint(self.now, 0, self.live, self.live_blocks, False, self._top("live"))
        return Heap(
            name=self.name,
            stacks=[each.stack for each in accounts],
            allocators=[each.allocator for each in accounts],
            columns={name: [getattr(each, name) for each in accounts] for name in _COLUMNS},
            truncated=frozenset(each.row for each in accounts if each.truncated),
            peak_time=self.peak_ms,
            sizes=[
                SizeClass(1 << n, count, self.size_bytes[n]) for n, count in sorted(self.size_counts.items())
            ],
            threads=[Thread(thread, "", *counts) for thread, counts in sorted(self.threads.items())],
            timeline=sorted([peak, *self.points, last], key=lambda point: point.time),
            outstanding=sorted(
                (
                    Block(ms, address, size, thread, account.row)
                    for address, there in self.blocks.items()
                    for account, size, thread, ms in there
                ),
                key=lambda block: block.ms,
            ),
            unknown_frees=self.unknown_frees,
        )

    def _top(self, column: str) -> list[tuple[int, int]]:
        sizes = [getattr(each, column) for each in self.accounts]
        least = max(1, sum(sizes) // 200)
        return [(row, size) for row, size in enumerate(sizes) if size >= least]
