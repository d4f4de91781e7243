# SPDX-License-Identifier: GPL-2.0-or-later
"""Gives a profile's frames their functions and lines, and the blocks of its holders their new sites."""

from memlab.analysis.attribution import Attribution
from memlab.analysis.holder_labels import relabelled
from memlab.readers.fields import Record, field, records, text
from memlab.readers.native import read_frames
from memlab.symbols.objects import Objects, address


def name_frames(top: Record, objects: Objects) -> int:
    """Every frame keeps its index, and the inlined ones are added at the end. Gives how many it named."""
    frames = records(top, "frames")
    inlined: dict[int, list[int]] = {}  # by the frame that they are inlined into
    for index, frame in enumerate(list(frames)):
        at = address(frame, "address")
        home = objects.with_code(text(frame, "object"), at)
        if not home or field(frame, "inlined", False) or (home.is_named and "file" in frame):
            continue
        found = objects.analyser.frames(home.number, at - home.bias) if objects.is_usable(home) else []
        rows = [frame | {name: value for name, value in each._asdict().items() if value} for each in found]
        if rows:
            frames[index] = rows.pop() | ({"function": frame["function"]} if "function" in frame else {})
            inlined[index] = list(range(len(frames), len(frames) + len(rows)))
            frames += [row | {"inlined": True} for row in rows]
    top["frames"] = frames
    for heap in records(top, "heaps"):
        losses = records(heap, "losses")
        earlier: list[Record] = [field(loss, "earlier", {}) for loss in losses]
        for stack in (*records(heap, "stacks"), *losses, *earlier, *records(heap, "references")):
            _expand(stack, inlined, frames)
    _relabel_holders(top, inlined)
    return len(inlined)


def _expand(stack: Record, inlined: dict[int, list[int]], frames: list[Record]) -> None:
    old = stack.get("frames", [])
    mains = [
        at for at, index in enumerate(old) if index in inlined and frames[index].get("function") == "main"
    ]
    if mains:
        old = old[: mains[-1] + 1]
        stack.pop("truncated", None)
    new: list[int] = []
    stack["frames"] = new
    for index in old:
        # Valgrind's own inlined frames give way to the analyser's.
        while index in inlined and new and frames[new[-1]].get("inlined"):
            new.pop()
        new += [*inlined.get(index, ()), index]


def _relabel_holders(top: Record, inlined: dict[int, list[int]]) -> None:
    holders: Record = field(top, "holders", {})
    frames = read_frames(records(top, "frames"), "function")
    attribution = Attribution(frames)
    stacks: list[Record] = next(
        (records(heap, "stacks") for heap in records(top, "heaps") if heap.get("name") == "malloc"), []
    )

    def relabel(row: Record, candidates: list[list[int]]) -> None:
        if any(index in inlined for stack in candidates for index in stack):
            sites = [stack[attribution.site_depth(tuple(stack))] for stack in candidates if stack]
            row["label"] = relabelled(text(row, "label"), [frames[site] for site in sites])
            row["frame"] = sites[0]

    for node in records(holders, "nodes"):
        relabel(node, [stacks[row]["frames"] for row, *_ in node.get("stacks", ())])
    links = [link for cycle in records(holders, "cycles") for link in records(cycle, "links")]
    for row in links + records(holders, "interior"):
        if (index := field(row, "frame", -1)) in inlined:
            relabel(row, [[*inlined[index], index]])
