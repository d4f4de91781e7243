# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page shows of the holder tree, of lost cycles and of interior pointers."""

from collections import Counter
from collections.abc import Hashable

from memlab.analysis.holders import label_frame, main_holders
from memlab.analysis.view import View
from memlab.model import Holder, Holders
from memlab.names import printable
from memlab.page.labels import holder_name, label
from memlab.page.payload import Json
from memlab.page.rows import Rows
from memlab.units import format_duration

_MAIN_HOLDERS = 4


def holders_data(view: View, base: View | None, rows: Rows) -> Json | None:
    holders = view.holders
    if not holders or not (holders.nodes or holders.cycles or holders.interior):
        return None
    before = _retained_before(view, base) if base else None
    index_of = {id(node): index for index, node in enumerate(holders.nodes)}
    return {
        "total": holders.total,
        "peakTime": format_duration(holders.ms) if holders.at_peak else None,
        "compared": before is not None,
        "nodes": [
            _node(node, rows) | {"base": before[index] if before else 0}
            for index, node in enumerate(holders.nodes)
        ],
        "main": [
            {
                "path": [index_of[id(node)] for node in (each.root, *each.path)],
                "retained": each.retained,
                "label": label(each.label),
            }
            for each in main_holders(holders)[:_MAIN_HOLDERS]
        ],
        "cycles": [
            cycle._asdict()
            | {"links": [link._asdict() | {"label": label(link.label)} for link in cycle.links]}
            for cycle in holders.cycles
        ],
        "interior": [
            each._asdict() | {"label": label(each.label), "source": label(each.source)}
            for each in holders.interior
        ],
    }


def _node(node: Holder, rows: Rows) -> Json:
    return {
        "id": node.id,
        "kind": node.kind,
        "label": label(node.label),
        "parent": node.parent,
        "bytes": node.bytes,
        "blocks": node.blocks,
        "retained": node.retained,
        "retainedBlocks": node.retained_blocks,
        "folded": node.folded,
        "offset": node.offset,
        "member": printable(node.member),
        "frame": node.frame,
        "stacks": [(rows.of_heap_row[row], *sizes) for row, *sizes in node.stacks if row in rows.of_heap_row],
        "sharedBy": list(map(label, node.shared_by)),
        "sharedByMore": node.shared_by_more,
        "referrers": node.referrers,
    }


def _retained_before(view: View, base: View) -> list[int] | None:
    """What each node retained in the base: found by its id in one process, else by its path."""
    if not view.holders or not base.holders:
        return None
    process = view.profile.process.id
    keys = _ids if process and process == base.profile.process.id else _paths
    old = dict(zip(keys(base.holders), (node.retained for node in base.holders.nodes), strict=True))
    return [old.get(key, 0) for key in keys(view.holders)]


def _ids(holders: Holders) -> list[Hashable]:
    return [node.id for node in holders.nodes]


def _paths(holders: Holders) -> list[Hashable]:
    """Lines move in a rebuild, so siblings of one name are told apart by the order of theirs."""
    frames = [label_frame(node.label) for node in holders.nodes]
    seen: Counter[Hashable] = Counter()
    steps = {}
    for index in sorted(range(len(frames)), key=lambda i: (frames[i].line, holders.nodes[i].offset or 0)):
        name = holder_name(frames[index].function), frames[index].file
        steps[index] = name, seen[holders.nodes[index].parent, name]
        seen[holders.nodes[index].parent, name] += 1
    paths: list[tuple[Hashable, ...]] = []
    for index, node in enumerate(holders.nodes):
        paths.append((*(() if node.parent is None else paths[node.parent]), steps[index]))
    return list(paths)
