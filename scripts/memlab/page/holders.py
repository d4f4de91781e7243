# SPDX-License-Identifier: GPL-2.0-or-later
"""What the page shows of the holder tree, of lost cycles and of interior pointers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from memlab.analysis.holder_changes import pair_holders
from memlab.analysis.holders import label_frame, main_holders
from memlab.analysis.unused import unused_holders
from memlab.metrics import USE_METRICS
from memlab.model import Frame, Holder, Holders
from memlab.names import printable
from memlab.page.labels import label
from memlab.page.payload import Json
from memlab.page.rows import Rows
from memlab.reports.unused import unused_words
from memlab.units import format_duration

_MAIN_HOLDERS = 4


class ShownHolders:
    """The profile's holders, then those that only the base has, which now retain nothing."""

    def __init__(self, holders: Holders, rows: Rows) -> None:
        self.own = holders
        pairs = pair_holders(rows.base, rows.view, rows.matcher) if rows.base else None
        gone = pairs.gone if pairs else []
        self.nodes = holders.nodes + [
            Holder("", node.kind, node.label, 0, 0, 0, 0, member=node.member, path=node.path, parent=parent)
            for node, parent, _ in gone
        ]
        # What each node retained in the base.
        self.before = pairs.before + [each.before for each in gone] if pairs else None

    @property
    def whole(self) -> Holders:
        return replace(self.own, nodes=self.nodes)

    @cached_property
    def _by_path(self) -> dict[tuple[Frame, ...], int]:
        paths: list[tuple[Frame, ...]] = []
        for node in self.nodes:
            paths.append((*(() if node.parent is None else paths[node.parent]), label_frame(node.title)))
        return {path: index for index, path in reversed(list(enumerate(paths)))}

    def index_of(self, path: Sequence[Frame]) -> int | None:
        """The node at the end of a path from a root, or the last one of the path that is shown."""
        starts = (tuple(path[:length]) for length in range(len(path), 0, -1))
        return next((self._by_path[start] for start in starts if start in self._by_path), None)


def holders_data(shown: ShownHolders, rows: Rows) -> Json | None:
    holders, before = shown.own, shown.before
    if not (shown.nodes or holders.cycles or holders.interior):
        return None
    index_of = {id(node): index for index, node in enumerate(holders.nodes)}
    return {
        "total": holders.total,
        "peakTime": format_duration(holders.ms) if holders.at_peak else None,
        "compared": before is not None,
        "nodes": [
            _node(node, rows)
            | {
                "step": _step(node, shown.nodes),
                "base": before[index] if before else 0,
                "gone": index >= len(holders.nodes),
            }
            for index, node in enumerate(shown.nodes)
        ],
        "main": [
            {
                "path": [index_of[id(node)] for node in (each.root, *each.path)],
                "retained": each.retained,
                "label": label(each.label),
            }
            for each in main_holders(holders)[:_MAIN_HOLDERS]
        ],
        "unused": [
            {
                "key": name,
                "label": name.capitalize(),
                "words": unused_words(name, holders.stale_window),
                "main": [index_of[id(node)] for node in unused_holders(holders, name)[:_MAIN_HOLDERS]],
            }
            for name in USE_METRICS
            if holders.nodes and name in holders.nodes[0].unused
        ],
        "cycles": [
            cycle._asdict()
            | {"path": printable(cycle.path)}
            | {"links": [link._asdict() | {"label": label(link.label)} for link in cycle.links]}
            for cycle in holders.cycles
        ],
        "interior": [
            each._asdict() | {"label": label(each.label), "source": label(each.source)}
            for each in holders.interior
        ],
    }


def _step(node: Holder, nodes: Sequence[Holder]) -> str:
    """What its row adds to the row above."""
    above = "" if node.parent is None else nodes[node.parent].path
    rest = node.path.removeprefix(above)
    step = rest if rest.startswith((".", "->", "[")) else node.path
    return printable(step or (f".{node.member}" if node.member else ""))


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
        "unused": node.unused,
        "folded": node.folded,
        "offset": node.offset,
        "member": printable(node.member),
        "path": printable(node.path),
        "type": printable(node.type),
        "declared": printable(node.declared),
        "elements": node.elements,
        "frame": node.frame,
        "stacks": [(rows.of_heap_row[row], *sizes) for row, *sizes in node.stacks if row in rows.of_heap_row],
        "sharedBy": list(map(label, node.shared_by)),
        "sharedByMore": node.shared_by_more,
        "referrers": node.referrers,
    }
