# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of a native profile's holder tree (docs/format.md)."""

from memlab.errors import MemlabError
from memlab.model import Cycle, Holder, Holders, InteriorPointer, Link
from memlab.readers.fields import Record, field, number, optional_index, records, strings, text, tuples
from memlab.readers.use import read_use

MAX_DEPTH = 2_000


def read_holders(top: Record, frame_count: int, stack_count: int) -> Holders | None:
    if "holders" not in top:
        return None
    record: Record = field(top, "holders", {})
    rows = records(record, "nodes")
    use_metrics, window = read_use(record)
    use_metrics += ("idle",) if window else ()
    nodes: list[Holder] = []
    depths: list[int] = []
    for index, row in enumerate(rows):
        node = Holder(
            id=text(row, "id"),
            kind=text(row, "kind"),
            label=text(row, "label"),
            bytes=number(row, "bytes"),
            blocks=number(row, "blocks"),
            retained=number(row, "retained"),
            retained_blocks=number(row, "retained_blocks"),
            folded=field(row, "folded", False),
            offset=number(row, "offset") if "offset" in row else None,
            member=text(row, "member"),
            path=text(row, "path"),
            type=text(row, "type"),
            declared=f"{text(row, 'file')}:{number(row, 'line')}" if "path" in row and "file" in row else "",
            elements=number(row, "elements") if "elements" in row else None,
            symbol=text(row, "symbol"),
            thread=number(row, "thread"),
            frame=optional_index(row, "frame", frame_count),
            stacks=tuples(row, "stacks", 3, stack_count),
            shared_by=strings(row, "holders"),
            shared_by_more=field(row, "more_holders", False),
            referrers=tuples(row, "referrers", 2, len(rows)),
            unused={name: number(row, name) for name in use_metrics},
            parent=optional_index(row, "parent", index),
        )
        nodes.append(node)
        depths.append(1 if node.parent is None else depths[node.parent] + 1)
        if depths[-1] > MAX_DEPTH:
            raise MemlabError(f"the holder tree is deeper than the limit of {MAX_DEPTH:,}")
        if node.parent is not None:
            nodes[node.parent].children.append(index)
    return Holders(
        nodes=nodes,
        at_peak=text(record, "at") == "peak",
        ms=number(record, "ms"),
        cycles=list(map(_cycle, records(record, "cycles"))),
        interior=list(map(_interior, records(record, "interior"))),
        stale_window=window,
    )


def _cycle(row: Record) -> Cycle:
    links = [
        Link(text(link, "label"), number(link, "offset"), number(link, "repeats") or 1)
        for link in records(row, "links")
    ]
    sizes = number(row, "count"), number(row, "bytes"), number(row, "blocks")
    return Cycle(*sizes, links, field(row, "truncated", False), text(row, "path"))


def _interior(row: Record) -> InteriorPointer:
    return InteriorPointer(
        label=text(row, "label"),
        bytes=number(row, "bytes"),
        blocks=number(row, "blocks"),
        source=text(row, "source"),
        source_offset=number(row, "source_offset"),
        offset=number(row, "offset"),
    )
