# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of the native profile (docs/format.md)."""

import json
from itertools import chain, compress
from operator import add

from memlab.errors import MemlabError
from memlab.metrics import LEAK_KINDS
from memlab.model import (
    Arena,
    CallGraph,
    Ending,
    Frame,
    Gaps,
    GraphCall,
    GraphFunction,
    Heap,
    Pinning,
    Process,
    Profile,
    Rss,
    SizeClass,
    Stack,
    Thread,
    TimelinePoint,
)
from memlab.readers import fields
from memlab.readers.cpu import read_cpu
from memlab.readers.fields import DamagedError, Record, column, field, number, numbers, records, text, texts
from memlab.readers.holders import read_holders
from memlab.readers.losses import read_losses, read_references
from memlab.readers.own_mappings import read_own_mappings
from memlab.readers.use import read_use

VERSION = 1
MAX_STACK_FRAMES = 10_000
_COLUMNS = (
    *("allocated", "allocations", "temporary", "peak", "peak_blocks", "live", "live_blocks", "resident"),
    *("min_size", "max_size", "mean_lifetime", "reallocs", "realloc_copied"),
)
_LEAK_COLUMNS = (*LEAK_KINDS, *(f"{kind}_blocks" for kind in LEAK_KINDS), "behind")
_KNOWN_TOGETHER = (
    (*_LEAK_COLUMNS, "leaked", "leaked_blocks"),
    ("peak", "peak_blocks"),
    ("allocated", "allocations"),
    ("min_size", "max_size"),
    ("reallocs", "realloc_copied"),
)
_RSS_PARTS = ("live", "allocator", "mappings", "stacks", "files")
_GRAPH_COSTS = ("instructions", "allocated", "allocations", "leaked")


def read_native(source: str, path: str) -> Profile:
    top = _parse_json(source)
    if top.get("format") != "memlab":
        raise MemlabError("not a memlab profile or a massif file")
    version = number(top, "version")
    if version > VERSION:
        raise MemlabError(
            f"the profile has version {version} and this memlab reads {VERSION}; upgrade memlab"
        )
    if version < 1:
        raise DamagedError("it has no version")
    frames = read_frames(records(top, "frames"), "function")
    heaps = [_heap(heap, len(frames)) for heap in records(top, "heaps")]
    if not heaps:
        raise DamagedError("it has no heap")
    if len({heap.name for heap in heaps}) < len(heaps):
        raise DamagedError("two heaps have the same name")
    malloc_rows = next((len(heap.stacks) for heap in heaps if heap.name == "malloc"), 0)
    return Profile(
        path=path,
        format="memlab",
        frames=frames,
        heaps=heaps,
        process=read_process(field(top, "process", {})),
        ending=read_ending(field(top, "ending", {})),
        creator=text(top, "creator"),
        recorder=text(top, "recorder"),
        elapsed_ms=number(top, "elapsed_ms"),
        instructions=number(top, "instructions"),
        call_graph=_call_graph(field(top, "call_graph", {})) if "call_graph" in top else None,
        cpu=read_cpu(top, len(frames)),
        holders=read_holders(top, len(frames), malloc_rows),
        rss=_rss(field(top, "rss", {}), malloc_rows) if "rss" in top else None,
        gaps=_gaps(top),
        own_mappings=read_own_mappings(top, len(frames)),
        own_allocator=text(top, "allocator") == "program" or "recorder" in top,
    )


def _rss(record: Record, malloc_rows: int) -> Rss:
    pinning = [
        Pinning(number(row, "stack"), number(row, "pages"), number(row, "pinned"))
        for row in records(record, "pinning")
    ]
    fields.check_indexes([each.row for each in pinning], malloc_rows, "pinning")
    arenas = [
        Arena(text(row, "allocator"), *(number(row, name) for name in Arena._fields[1:]))
        for row in records(record, "arenas")
    ]
    return Rss({part: number(record, part) for part in _RSS_PARTS}, number(record, "pinned"), pinning, arenas)


def _gaps(top: Record) -> Gaps:
    walk: Record = field(top, "walk", {})
    missing, damaged, changing = (number(walk, cause) for cause in ("missing", "damaged", "changing"))
    refusal, is_of_core = text(walk, "refusal"), bool(text(field(top, "inspection", {}), "core"))
    return Gaps(number(top, "unreadable"), missing, damaged, changing, refusal, text(top, "gap"), is_of_core)


def _parse_json(source: str) -> Record:
    try:
        top: Record = json.loads(source)
    except json.JSONDecodeError as error:
        rest = source[error.pos : error.pos + 100].strip()
        if error.msg == "Extra data":
            raise DamagedError(f"more text follows its end, on line {error.lineno}") from None
        # A cut inside a word, a number or an escape is reported at that token's start.
        cut_token = len(rest) < 6 and not rest.endswith("}")
        if cut_token or error.msg.startswith("Unterminated string"):
            raise MemlabError("the profile is truncated") from None
        raise DamagedError(f"bad JSON on line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise DamagedError("its JSON is nested too deeply") from None
    except ValueError:
        raise DamagedError("a number is too long") from None
    return top


def read_process(record: Record) -> Process:
    return Process(
        id=text(record, "id"),
        forked_from=text(record, "forked_from"),
        pid=number(record, "pid"),
        parent_pid=number(record, "parent_pid"),
        host=text(record, "host"),
        directory=text(record, "directory"),
        command=tuple(fields.strings(record, "command")),
        started_ms=number(record, "started_ms"),
        rank=text(record, "rank"),
    )


def read_ending(record: Record) -> Ending:
    return Ending(
        kind=text(record, "kind"),
        status=number(record, "status"),
        signal=number(record, "signal"),
        number=number(record, "number"),
        trigger=text(record, "trigger"),
        label=text(record, "label"),
        limit=number(record, "limit"),
    )


def read_frames(rows: list[Record], name_key: str) -> list[Frame]:
    return list(
        map(
            Frame._make,
            zip(
                texts(rows, name_key),
                texts(rows, "file"),
                numbers(rows, "line"),
                texts(rows, "object"),
                texts(rows, "address"),
                column(rows, "inlined", False),
                strict=True,
            ),
        )
    )


def _heap(record: Record, frame_count: int) -> Heap:
    if "stacks" not in record:  # or it would pass every budget
        raise DamagedError("a heap has no 'stacks'")
    rows = records(record, "stacks")
    stacks: list[Stack] = column(rows, "frames", [])
    if max(map(len, stacks), default=0) > MAX_STACK_FRAMES:
        raise MemlabError(f"a stack is deeper than the limit of {MAX_STACK_FRAMES:,} frames")
    fields.check_indexes(list(chain.from_iterable(stacks)), frame_count, "frames")

    present = set().union(*rows)
    wanted = _COLUMNS + _LEAK_COLUMNS if field(record, "leak_checked", False) else _COLUMNS
    use_metrics, window = read_use(record)
    columns = {key: numbers(rows, key) if key in present else [0] * len(rows) for key in wanted + use_metrics}
    if "definite" in columns:
        columns["leaked"] = list(map(add, columns["definite"], columns["indirect"]))
        columns["leaked_blocks"] = list(map(add, columns["definite_blocks"], columns["indirect_blocks"]))
    if text(record, "name") == "faults":  # a block is a page that was touched
        columns["faults"] = columns["allocations"]
        for meaningless in ("temporary", "resident", "reallocs", "realloc_copied"):
            del columns[meaningless]
    if text(record, "kind") == "handles" or (text(record, "name") == "pages" and "resident" not in present):
        del columns["resident"]
    for name in _with_sums(fields.strings(record, "unmeasured")):
        if name == "live":  # all else is optional
            raise DamagedError("a heap has not measured 'live'")
        columns.pop(name, None)
    return Heap(
        estimated=frozenset(_with_sums(fields.strings(record, "estimated")) & columns.keys()),
        sample_bytes=number(record, "sample_bytes"),
        stale_window=window,
        losses=read_losses(record, len(rows), frame_count),
        references=read_references(record, len(rows), frame_count),
        handles=text(record, "kind") == "handles",
        unknown_frees=number(record, "unknown_frees"),
        unmatched=fields.strings(record, "unmatched"),
        name=text(record, "name"),
        stacks=stacks,
        allocators=texts(rows, "allocator"),
        columns=columns,
        truncated=frozenset(compress(range(len(rows)), column(rows, "truncated", False))),
        inherited=frozenset(compress(range(len(rows)), column(rows, "inherited", False))),
        own_peak={
            key: numbers(rows, f"own_{key}") for key in ("peak", "peak_blocks") if "own_peak" in present
        },
        observed=field(record, "observed", True),
        peak_time=number(record, "peak_ms"),
        sizes=[
            SizeClass(*(number(row, key) for key in SizeClass._fields)) for row in records(record, "sizes")
        ],
        threads=[_thread(row) for row in records(record, "threads")],
        timeline=[_point(row, len(rows)) for row in records(record, "timeline")],
    )


def _with_sums(names: list[str]) -> set[str]:
    """What holds for a column holds for those that are made from it or only make sense beside it."""
    found = set(names)
    for together in _KNOWN_TOGETHER:
        if not found.isdisjoint(together):
            found.update(together)
    return found


def _thread(row: Record) -> Thread:
    return Thread(number(row, "id"), text(row, "name"), *(number(row, key) for key in Thread._fields[2:]))


def _point(row: Record, stack_count: int) -> TimelinePoint:
    return TimelinePoint(
        time=number(row, "ms"),
        instructions=number(row, "instructions"),
        live=number(row, "live"),
        live_blocks=number(row, "live_blocks"),
        peak=field(row, "peak", False),
        top=fields.tuples(row, "top", 2, stack_count) if "top" in row else None,
    )


def _call_graph(record: Record) -> CallGraph:
    functions, calls = records(record, "functions"), records(record, "calls")
    callers, callees = numbers(calls, "caller"), numbers(calls, "callee")
    fields.check_indexes(callers + callees, len(functions), "calls")
    return CallGraph(
        functions=list(map(GraphFunction, read_frames(functions, "name"), _costs(functions))),
        calls=list(map(GraphCall, callers, callees, numbers(calls, "count"), _costs(calls))),
    )


def _costs(rows: list[Record]) -> list[dict[str, int]]:
    columns = [numbers(rows, key) for key in _GRAPH_COSTS]
    return [dict(zip(_GRAPH_COSTS, values, strict=True)) for values in zip(*columns, strict=True)]
