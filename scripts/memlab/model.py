# SPDX-License-Identifier: GPL-2.0-or-later
"""A profile in memory, whatever file it came from.

A heap keeps its stacks in columns: row i of every list describes stack i. That keeps 100,000 stacks quick.
"""

from __future__ import annotations

import re
import shlex
import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memlab.errors import MemlabError, suggestion
from memlab.metrics import LEAK_KINDS, METRICS, USE_METRICS, Metric
from memlab.units import format_duration, format_size

Stack = Sequence[int]  # indexes into Profile.frames, innermost first


class Frame(NamedTuple):
    function: str = ""
    file: str = ""
    line: int = 0
    object: str = ""
    address: str = ""
    inlined: bool = False

    @property
    def site(self) -> tuple[str, str, int]:
        """What the frames of one source line have in common."""
        return self.function or self.address, self.file or self.object, self.line


@dataclass(frozen=True)
class Process:
    id: str = ""
    forked_from: str = ""
    pid: int = 0
    parent_pid: int = 0
    host: str = ""
    directory: str = ""
    command: tuple[str, ...] = ()
    started_ms: int = 0
    rank: str = ""

    @property
    def command_line(self) -> str:
        return shlex.join(self.command)

    @property
    def born_us(self) -> int:
        """Unix time of its fork or exec. Pids wrap, so they give no order."""
        stamp = re.fullmatch(r"[0-9]+-([0-9a-f]{1,16})", self.id)
        return int(stamp[1], 16) if stamp else self.started_ms * 1000


@dataclass(frozen=True)
class Ending:
    kind: str = ""  # exit, signal, exec, heap-limit, checkpoint or unfinished; an event log may be finished
    status: int = 0
    signal: int = 0
    number: int = 0
    trigger: str = ""
    label: str = ""
    limit: int = 0

    @property
    def is_final(self) -> bool:
        """Whether the program had ended, so that no later profile of it can exist."""
        return self.kind not in ("checkpoint", "unfinished")

    def describe(self) -> str:
        if self.kind == "exit":
            return f"exit status {self.status}"
        if self.kind == "signal":
            names = {int(known): known.name for known in signal.Signals}
            return f"killed by {names.get(self.signal, f'signal {self.signal}')}"
        if self.kind == "checkpoint":
            number, label = f" {self.number}" if self.number else "", f" ({self.label})" if self.label else ""
            return f"{'inspection' if self.trigger == 'inspect' else 'checkpoint'}{number}{label}"
        if self.kind == "heap-limit":
            return f"stopped at the heap limit of {format_size(self.limit)}"
        if self.kind == "unfinished":
            return "not finished (killed or still running)"
        if self.kind == "exec":
            return "replaced by another program (exec)"
        return self.kind


class SizeClass(NamedTuple):
    up_to: int
    allocations: int
    allocated: int


class Thread(NamedTuple):
    id: int
    name: str
    allocations: int
    allocated: int
    frees: int
    freed: int


class TimelinePoint(NamedTuple):
    time: int  # in the profile's time_unit
    instructions: int
    live: int
    live_blocks: int
    peak: bool
    top: list[tuple[int, int]] | None  # (row of the heap, bytes); None where it was not recorded


class Block(NamedTuple):
    """One that an event log leaves outstanding."""

    ms: int
    address: str
    size: int
    thread: int
    row: int


class Window(NamedTuple):
    """The time, up to the profile, that stale bytes went unused for."""

    ms: int
    since_checkpoint: bool

    def describe(self) -> str:
        time = format_duration(self.ms).removesuffix(" 0 s").removesuffix(" 0 min").replace(".0 s", " s")
        return f"since the last checkpoint, {time} before" if self.since_checkpoint else f"in the last {time}"


class LossEvent(NamedTuple):
    manner: str
    pointer: str  # what it was in; may be empty
    after: bool  # the stack has the last line before the event
    stack: tuple[int, ...]
    return_line: int = 0  # with `after`, if it is known


class Loss(NamedTuple):
    """One way in which the definitely lost blocks of a row were lost."""

    row: int
    bytes: int
    blocks: int
    last: LossEvent
    earlier: LossEvent | None


class Reference(NamedTuple):
    """The calls from one stack that allocated, retained or released the definitely lost blocks of a row."""

    row: int
    kind: str
    calls: int
    unbalanced: int
    stack: tuple[int, ...]


@dataclass
class Heap:
    name: str
    stacks: list[Stack]
    allocators: list[str]
    # The numeric fields of docs/format.md, with leaked and leaked_blocks. An unknown one is absent, never 0.
    columns: dict[str, list[int]]
    truncated: frozenset[int] = frozenset()  # rows
    inherited: frozenset[int] = frozenset()  # rows
    # `peak` and `peak_blocks` of a forked child whose own blocks peaked at another instant than its heap.
    own_peak: dict[str, list[int]] = field(default_factory=dict)
    observed: bool = True
    estimated: frozenset[str] = frozenset()  # the columns that were scaled up from a sample
    sample_bytes: int = 0  # the mean distance between two samples
    stale_window: Window | None = None  # if it has the column `stale`
    peak_time: int = 0  # in the profile's time_unit
    sizes: list[SizeClass] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    timeline: list[TimelinePoint] = field(default_factory=list)
    outstanding: list[Block] = field(default_factory=list)  # from an event log, oldest first
    losses: list[Loss] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    handles: bool = False  # its blocks are opaque, so `leaked` means never released
    unknown_frees: int = 0
    unmatched: list[str] = field(default_factory=list)  # functions that the user named and no symbol matched

    @property
    def leak_checked(self) -> bool:
        return "leaked" in self.columns

    @property
    def own_columns(self) -> dict[str, list[int]]:
        """What the rows that are not inherited add to a sum over processes."""
        return self.columns | self.own_peak

    @property
    def can_leak(self) -> bool:
        """Pages get no verdicts, even when a leak search runs."""
        return self.name not in ("pages", "faults")

    @property
    def metrics(self) -> list[Metric]:
        return [metric for metric in METRICS.values() if metric.name in self.columns]

    def total(self, column: str) -> int:
        return sum(self.columns[column])


class CpuTime(NamedTuple):
    """What --cpu-profile recorded (docs/format.md)."""

    heap: Heap  # its one column is `cpu`
    period_us: int = 0  # a merged profile has these only in its parts
    recorder_us: int = 0
    shortened_us: int = 0
    missed_threads: int = 0


class GraphFunction(NamedTuple):
    frame: Frame
    costs: dict[str, int]  # its own


class GraphCall(NamedTuple):
    caller: int
    callee: int
    calls: int
    costs: dict[str, int]  # inclusive


@dataclass
class CallGraph:
    functions: list[GraphFunction]
    calls: list[GraphCall]


@dataclass
class Holder:
    """A node of the holder tree (docs/format.md)."""

    id: str
    kind: str
    label: str
    bytes: int  # its own
    blocks: int
    retained: int
    retained_blocks: int
    folded: bool = False
    offset: int | None = None
    member: str = ""  # the name of the field at `offset`
    path: str = ""  # from a variable to these blocks, as one would type it into gdb
    type: str = ""
    declared: str = ""  # where the path's last member is, as "store.h:31"
    elements: int | None = None
    symbol: str = ""
    thread: int = 0
    frame: int | None = None  # an index into Profile.frames
    stacks: list[tuple[int, int, int]] = field(default_factory=list)  # row of the held heap, bytes, blocks
    shared_by: list[str] = field(default_factory=list)
    shared_by_more: bool = False
    referrers: list[tuple[int, int]] = field(default_factory=list)  # node, pointers
    unused: dict[str, int] = field(default_factory=dict)  # of what it retains, by the metrics that are known
    parent: int | None = None  # these two are indexes into Holders.nodes
    children: list[int] = field(default_factory=list)  # largest first

    @property
    def title(self) -> str:
        """The label, after the path if there is one."""
        return f"{self.path}: {self.label}" if self.path else self.label


class Link(NamedTuple):
    label: str
    offset: int
    repeats: int


class Cycle(NamedTuple):
    copies: int
    bytes: int
    blocks: int
    links: list[Link]
    truncated: bool
    path: str = ""  # its members


class InteriorPointer(NamedTuple):
    label: str
    bytes: int
    blocks: int
    source: str
    source_offset: int
    offset: int


@dataclass
class Holders:
    nodes: list[Holder]  # parents first
    at_peak: bool = False
    ms: int = 0
    cycles: list[Cycle] = field(default_factory=list)
    interior: list[InteriorPointer] = field(default_factory=list)
    stale_window: Window | None = None

    @property
    def roots(self) -> list[Holder]:
        return [node for node in self.nodes if node.parent is None]

    @property
    def total(self) -> int:
        return sum(node.bytes for node in self.nodes)


class Pinning(NamedTuple):
    row: int  # of the heap "malloc"
    pages: int
    pinned: int


class Arena(NamedTuple):
    allocator: str
    number: int
    live: int
    live_blocks: int
    free: int
    resident_free: int


class Gaps(NamedTuple):
    """What a search or a walk of the heap could not read (docs/format.md)."""

    unreadable: int = 0
    missing: int = 0
    damaged: int = 0
    changing: int = 0
    refusal: str = ""
    other: str = ""
    is_of_core: bool = False


@dataclass
class Rss:
    """The program's resident bytes (docs/format.md)."""

    parts: dict[str, int]  # live, allocator, mappings, stacks and files
    pinned: int
    pinning: list[Pinning]
    arenas: list[Arena] = field(default_factory=list)

    @property
    def total(self) -> int:
        return sum(self.parts.values())


@dataclass
class Profile:
    path: str
    format: str  # "memlab", "massif" or "events"
    frames: list[Frame]
    heaps: list[Heap]
    process: Process = Process()
    ending: Ending = Ending()
    creator: str = ""
    recorder: str = ""  # "native", "inspect" or "attach"; empty for the Valgrind tool and other formats
    elapsed_ms: int = 0
    instructions: int = 0
    time_unit: str = "ms"  # of timelines: "ms", or from massif also "i" (instructions) and "B" (bytes)
    call_graph: CallGraph | None = None
    cpu: CpuTime | None = None
    holders: Holders | None = None  # a merged profile has holders and rss only in its parts
    rss: Rss | None = None
    gaps: Gaps = Gaps()
    own_mappings: Heap | None = None  # where they are notable; only in the parts of a merged profile
    own_allocator: bool = False  # if not, `resident` was measured under memlab's allocator
    size_filter: tuple[int, int] = (0, 0)  # an event log's smallest and largest block; 0 for no limit
    least_age_ms: int = 0  # `live` leaves out an event log's younger blocks
    unknown_events: int = 0  # lines of an event log that were passed over
    # Earlier profiles of the same process, oldest first. They are never added to this one.
    earlier: list[Profile] = field(default_factory=list)
    # In a merged profile, the profile of each process. Only those have timelines and threads.
    parts: list[Profile] = field(default_factory=list)
    namesake: int = 0  # from 1, among the parts that have the same pid

    @property
    def pid_label(self) -> str:
        return f"{self.process.pid}#{self.namesake}" if self.namesake else str(self.process.pid)

    @property
    def processes(self) -> list[Profile]:
        return self.parts or [self]

    @property
    def unfinished(self) -> list[Profile]:
        """The native profiles that were left by processes that have no final one here."""
        return [
            each
            for part in self.processes
            for each in (*part.earlier, part)
            if each.format == "memlab" and each.ending.kind == "unfinished" and not part.ending.is_final
        ]

    @property
    def held_heap(self) -> Heap | None:
        """The one that `holders` is of, if it has leak verdicts. Pages and pools may come before it."""
        return next((heap for heap in self.heaps if heap.name == "malloc" and heap.leak_checked), None)

    def has_heap(self, name: str) -> bool:
        return any(heap.name == name for heap in self.heaps)

    def heap(self, name: str | None = None) -> Heap:
        """The heap of that name, or the first."""
        for heap in self.heaps:
            if name in (None, heap.name):
                return heap
        names = [heap.name for heap in self.heaps]
        hint = suggestion(name or "", names) or f"; it has {', '.join(names)}"
        raise MemlabError(f"{self.path}: no heap named '{name}'{hint}")

    def require(self, heap: Heap, metric: Metric) -> None:
        """Refuse a metric that was not measured, which must never pass for zero."""
        if not heap.observed:
            raise MemlabError(
                f"{self.path}: memlab found no allocator in this program, so '{metric.name}' is unknown"
            )
        if metric.name in heap.columns:
            return
        if self.format == "memlab" and metric.name == "faults":
            hint = (
                "heap 'faults' has them"
                if any("faults" in each.columns for each in self.heaps)
                else "record with --track=faults"
            )
            raise MemlabError(f"{self.path}: heap '{heap.name}' has no 'faults'; {hint}")
        if metric.name in USE_METRICS and not any(metric.name in each.columns for each in self.heaps):
            hint = "record it under Valgrind with --track=use"
            if "unread" in heap.columns:
                hint = "it needs an earlier checkpoint, or --stale-after"
            raise MemlabError(f"{self.path}: '{metric.name}' is unknown; {hint}")
        if self.format == "memlab" and metric.name in ("leaked", *LEAK_KINDS) and heap.can_leak:
            raise MemlabError(f"{self.path}: no leak search ran, so '{metric.name}' is unknown")
        known = ", ".join(each.name for each in heap.metrics) or "no metric by stack"
        own = "an inspection" if self.recorder == "inspect" else f"heap '{heap.name}'"
        what = {"memlab": own, "events": "an event log"}.get(self.format, "this massif file")
        raise MemlabError(f"{self.path}: {what} has no '{metric.name}'; it has {known}")
