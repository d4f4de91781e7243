# SPDX-License-Identifier: GPL-2.0-or-later
"""Several profiles as one: processes add up, a series does not, and inherited blocks count once."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from memlab.analysis.cpu import cpu_profile
from memlab.analysis.loss_merging import Part, merge_losses, merge_references
from memlab.errors import MemlabError
from memlab.model import CpuTime, Frame, Heap, Process, Profile, SizeClass

_Key = tuple[tuple[int, ...], str]  # a stack in the merged frame table, and its allocator

# These describe a stack's blocks one by one, so they do not add up.
_STATISTICS = ("min_size", "max_size", "mean_lifetime")
_WORST_FIRST = ("definite", "indirect", "possible", "suppressed", "reachable")


def merge(profiles: Sequence[Profile]) -> Profile:
    parts = _latest_of_each_process(profiles)
    if len(parts) == 1:
        return parts[0]
    if len({part.format for part in parts}) > 1:
        odd = next(part for part in parts if part.format != "memlab")
        what = "a massif file" if odd.format == "massif" else "an event log"
        others = "native profiles" if any(part.format == "memlab" for part in parts) else "other formats"
        raise MemlabError(f"{odd.path}: {what} cannot be merged with {others}")

    frames: dict[Frame, int] = {}
    renumbered = [[frames.setdefault(frame, len(frames)) for frame in part.frames] for part in parts]
    names = dict.fromkeys(heap.name for part in parts for heap in part.heaps)
    first = _first_ancestor(parts)
    return Profile(
        path=f"{first.path} and {len(parts) - 1} more",
        format=parts[0].format,
        frames=list(frames),
        heaps=[_merge_heap(name, parts, renumbered) for name in names],
        cpu=_merge_cpu(parts, renumbered),
        process=first.process,
        creator=parts[0].creator,
        recorder=max(part.recorder for part in parts),
        elapsed_ms=max(part.elapsed_ms for part in parts),
        time_unit=parts[0].time_unit,
        own_allocator=all(part.own_allocator for part in parts),
        size_filter=max(part.size_filter for part in parts),
        parts=parts,
    )


def _latest_of_each_process(profiles: Sequence[Profile]) -> list[Profile]:
    series: dict[Hashable, dict[Hashable, Profile]] = defaultdict(dict)
    for profile in profiles:
        process = profile.process.id or os.path.realpath(profile.path)
        series[process, profile.format][_moment(profile)] = profile
    parts = []
    for moments in series.values():
        ordered = sorted(moments.values(), key=_moment)
        parts.append(replace(ordered[-1], earlier=ordered[:-1]))
    parts.sort(key=_process_order)
    by_pid = defaultdict(list)
    for part in parts:
        by_pid[part.process.pid, part.process.rank].append(part)
    for namesakes in by_pid.values():
        for number, part in enumerate(namesakes if len(namesakes) > 1 else (), 1):
            part.namesake = number
    return parts


def _moment(profile: Profile) -> tuple[bool, int, int]:
    """Unfinished profiles and those of the monitor command `profile` have no number, so time comes first."""
    if profile.ending.is_final:
        return True, 0, 0
    return False, profile.elapsed_ms, profile.ending.number


def _process_order(profile: Profile) -> tuple[int, str, int, bool]:
    process = profile.process
    return len(process.rank), process.rank, process.born_us, bool(process.forked_from)


def _first_ancestor(parts: list[Profile]) -> Profile:
    """It names the whole. After a script's final exec, it is younger than the script's other children."""
    pids = {(part.process.host, part.process.pid) for part in parts}
    eldest = [each for each in parts if (each.process.host, each.process.parent_pid) not in pids] or parts
    return next((each for each in eldest if each.ending.kind != "exec"), eldest[0])


def _families(parts: list[Profile]) -> list[str]:
    """For each process, the id of its earliest known ancestor."""
    by_id = {part.process.id: part.process for part in parts}
    families: list[str] = []
    for part in parts:
        eldest = part.process
        for _ in parts:  # bounded, in case damaged files form a cycle
            if not eldest.forked_from or eldest.forked_from not in by_id:
                break
            eldest = by_id[eldest.forked_from]
        if eldest.forked_from and eldest.started_ms:
            # Its parent's file is missing, but a child keeps the start time of its first ancestor.
            kin = (each for each in by_id.values() if _start(each) == _start(eldest))
            eldest = min(kin, key=lambda each: (bool(each.forked_from), each.id))
        families.append(eldest.forked_from or eldest.id)
    return families


def _start(process: Process) -> Hashable:
    return process.host, process.started_ms, process.rank, process.command


def _merge_cpu(parts: list[Profile], renumbered: list[list[int]]) -> CpuTime | None:
    if not any(part.cpu for part in parts):
        return None
    return CpuTime(
        _merge_heap("cpu", [cpu_profile(part) if part.cpu else part for part in parts], renumbered)
    )


def _merge_heap(name: str, parts: list[Profile], renumbered: list[list[int]]) -> Heap:
    members = [
        (part, heap, numbers)
        for part, numbers in zip(parts, renumbered, strict=True)
        for heap in part.heaps
        if heap.name == name
    ]
    heaps = [heap for _, heap, _ in members]
    end = max(part.elapsed_ms for part in parts)
    keys: dict[_Key, int] = {}
    targets = [
        [
            keys.setdefault((tuple(map(numbers.__getitem__, stack)), allocator), len(keys))
            for stack, allocator in zip(heap.stacks, heap.allocators, strict=True)
        ]
        for _, heap, numbers in members
    ]
    # A process without an allocator, such as a static launcher, adds nothing and hides nothing.
    measured = [heap for heap in heaps if heap.observed] or heaps
    columns = {
        column: [0] * len(keys)
        for column in measured[0].columns
        if all(column in heap.columns for heap in measured)
    }
    for heap, rows in zip(heaps, targets, strict=True):
        _add_own(columns, heap, rows)
    _add_inherited(columns, [part for part, _, _ in members], heaps, targets)
    if "min_size" in columns:
        _merge_block_statistics(columns, heaps, targets)
    placed = [Part(heap, rows, numbers) for (_, heap, numbers), rows in zip(members, targets, strict=True)]
    return Heap(
        name=name,
        stacks=[stack for stack, _ in keys],
        allocators=[allocator for _, allocator in keys],
        columns=columns,
        truncated=frozenset(
            rows[row] for heap, rows in zip(heaps, targets, strict=True) for row in heap.truncated
        ),
        estimated=frozenset(name for heap in heaps for name in heap.estimated if name in columns),
        sample_bytes=max(heap.sample_bytes for heap in heaps),
        stale_window=min((heap.stale_window for heap in heaps if heap.stale_window), default=None),
        observed=any(heap.observed for heap in heaps),
        sizes=_merge_sizes(heaps),
        losses=merge_losses(placed),
        references=merge_references(placed),
        handles=heaps[0].handles,
        unknown_frees=sum(heap.unknown_frees for heap in heaps),
        unmatched=[name for name in heaps[0].unmatched if all(name in heap.unmatched for heap in heaps)],
        outstanding=sorted(
            block._replace(row=rows[block.row], ms=block.ms + end - part.elapsed_ms)  # it keeps its age
            for (part, heap, _), rows in zip(members, targets, strict=True)
            for block in heap.outstanding
        ),
    )


def _add_own(columns: dict[str, list[int]], heap: Heap, targets: list[int]) -> None:
    own = [(row, target) for row, target in enumerate(targets) if row not in heap.inherited]
    for column, merged in columns.items():
        if column not in _STATISTICS and any(values := heap.own_columns.get(column, [])):
            for row, target in own:
                merged[target] += values[row]


def _add_inherited(
    columns: dict[str, list[int]], parts: list[Profile], heaps: list[Heap], targets: list[list[int]]
) -> None:
    """A stack's inherited blocks count once in a family, at the most that any of its processes saw of them.

    Usually the parent has counted them already. But the parent's file may be missing, and a child may keep or
    lose a block that the parent frees.
    """
    families = _families(parts)
    parents = {*families, *(part.process.forked_from for part in parts)}
    names = [name for name in columns if name not in _STATISTICS]
    inherited: dict[tuple[str, int], list[Counter[str]]] = defaultdict(list)
    for family, heap, rows in zip(families, heaps, targets, strict=True):
        for target, figures in _sums(heap.columns, names, rows, heap.inherited).items():
            inherited[family, target].append(figures)
    counted: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for part, family, heap, rows in zip(parts, families, heaps, targets, strict=True):
        if part.process.id in parents:
            own = (row for row, target in enumerate(rows) if (family, target) in inherited)
            for target, figures in _sums(heap.own_columns, names, rows, set(own) - heap.inherited).items():
                counted[family, target].update(figures)
    for (family, target), seen in inherited.items():
        already = counted[family, target]
        once = _count_once([already, *seen])
        for name in already.keys() | once.keys():
            columns[name][target] += once[name] - already[name]


def _sums(
    source: dict[str, list[int]], names: list[str], targets: list[int], rows: Iterable[int]
) -> dict[int, Counter[str]]:
    """By the row of the merged heap, without the zeros."""
    columns = [(name, source[name]) for name in names if any(source.get(name, ()))]
    sums: dict[int, Counter[str]] = defaultdict(Counter)
    for row in rows:
        figures = sums[targets[row]]
        for name, values in columns:
            if value := values[row]:
                figures[name] = figures.get(name, 0) + value
    return sums


def _count_once(seen: list[Counter[str]]) -> Counter[str]:
    """The most of each figure. A block has one verdict: the worst that any process gave it."""
    distinct = [each for index, each in enumerate(seen) if each not in seen[:index]]
    if len(distinct) == 1:
        return distinct[0]
    once: Counter[str] = Counter()
    for each in distinct:
        once |= each
    for kinds in (_WORST_FIRST, [f"{kind}_blocks" for kind in _WORST_FIRST]):
        running = (accumulate([each[kind] for kind in kinds], initial=0) for each in distinct)
        most = [max(sums) for sums in zip(*running, strict=True)]
        for kind, (before, after) in zip(kinds, pairwise(most), strict=True):
            once[kind] = after - before
    for kind in _WORST_FIRST:
        if once[kind]:
            once[f"{kind}_blocks"] = max(once[f"{kind}_blocks"], 1)
    return +once


def _merge_block_statistics(
    columns: dict[str, list[int]], heaps: list[Heap], targets: list[list[int]]
) -> None:
    smallest, largest, lifetimes = columns["min_size"], columns["max_size"], [0] * len(columns["min_size"])
    blocks = [0] * len(smallest)
    for heap, rows in zip(heaps, targets, strict=True):
        names = ("allocations", "min_size", "max_size", "mean_lifetime")
        statistics = (heap.columns.get(name) or [0] * len(rows) for name in names)
        for target, count, low, high, lifetime in zip(rows, *statistics, strict=True):
            smallest[target] = min(smallest[target], low) if blocks[target] else low
            largest[target] = max(largest[target], high)
            lifetimes[target] += lifetime * count
            blocks[target] += count
    if "mean_lifetime" in columns:
        columns["mean_lifetime"] = [
            total // (count or 1) for total, count in zip(lifetimes, blocks, strict=True)
        ]


def _merge_sizes(heaps: list[Heap]) -> list[SizeClass]:
    merged: dict[int, SizeClass] = {}
    for size in sorted(size for heap in heaps for size in heap.sizes):
        earlier = merged.get(size.up_to, SizeClass(size.up_to, 0, 0))
        merged[size.up_to] = SizeClass(
            size.up_to, earlier.allocations + size.allocations, earlier.allocated + size.allocated
        )
    return list(merged.values())
