# SPDX-License-Identifier: GPL-2.0-or-later
"""Renames holders for a report's --alloc-fn, which the tool did not know of when it named them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from memlab.analysis.attribution import Attribution
from memlab.model import Frame, Heap, Holder, Holders, Profile
from memlab.names import file_name, frame_location, frame_name

_OTHERS = " and others"
_PLACE = re.compile(r" \(([^()]+:\d+)\)$")


def _call_label(frame: Frame) -> str:
    """In the tool's form."""
    if frame.file:
        return f"{frame_name(frame)} ({frame_location(frame)})"
    library = file_name(frame.object)
    return f"{frame_name(frame)} (in {library})" if ".so" in library else frame_name(frame)


def relabelled(label: str, sites: Sequence[Frame]) -> str:
    """The label for blocks of the same class from these sites, of which the first has most."""
    class_name, of_class, _ = label.partition(" from ")
    calls = list(dict.fromkeys(map(_call_label, sites)))
    return (class_name + of_class if of_class else "") + calls[0] + (_OTHERS if len(calls) > 1 else "")


def _call_key(label: str) -> str:
    """The line, if there is one: the tool shortens a function's name a little differently."""
    call = label.partition(" from ")[2] or label
    return place[1] if (place := _PLACE.search(call)) else call


class _Renamer:
    def __init__(self, frames: Sequence[Frame], heap: Heap, wrappers: Sequence[re.Pattern[str]]) -> None:
        self.frames, self.heap = frames, heap
        self.plain, self.moved = Attribution(frames), Attribution(frames, wrappers)

    def _site(self, attribution: Attribution, row: int) -> int:
        stack = self.heap.stacks[row]
        return stack[attribution.site_depth(stack)]

    def _rename(self, label: str, shares: Iterable[tuple[int, int]]) -> tuple[str, int] | None:
        """The label and its frame for blocks of these rows and sizes; None if no site of theirs moves."""
        sites = {row: (self._site(self.moved, row), size) for row, size in shares if self.heap.stacks[row]}
        if all(site == self._site(self.plain, row) for row, (site, _) in sites.items()):
            return None
        calls = {site: _call_label(self.frames[site]) for site, _ in sites.values()}
        sizes: Counter[str] = Counter()
        for site, size in sites.values():
            sizes[calls[site]] += size
        ranked = sorted(calls, key=lambda site: -sizes[calls[site]])
        return relabelled(label, [self.frames[site] for site in ranked]), ranked[0]

    def node(self, node: Holder) -> Holder:
        found = self._rename(node.label, ((row, size) for row, size, _ in node.stacks))
        return replace(node, label=found[0], frame=found[1]) if found else node

    def labels(self, labels: set[str], column: str) -> dict[str, str]:
        """For labels that come without stacks, each stands for its site's rows that have some of `column`."""
        shares: dict[str, list[tuple[int, int]]] = {_call_key(label): [] for label in labels}
        for row, size in enumerate(self.heap.columns.get(column, ()) if shares else ()):
            if size and self.heap.stacks[row]:
                key = _call_key(_call_label(self.frames[self._site(self.plain, row)]))
                shares.get(key, []).append((row, size))
        return {label: (self._rename(label, shares[_call_key(label)]) or (label,))[0] for label in labels}


def renamed_holders(profile: Profile, wrappers: Sequence[re.Pattern[str]]) -> Holders | None:
    """The profile's holders, with blocks named after the wrappers' callers."""
    holders, heap = profile.holders, profile.held_heap
    if not wrappers or not holders or not heap:
        return holders
    renamer = _Renamer(profile.frames, heap, wrappers)
    lost = renamer.labels({link.label for cycle in holders.cycles for link in cycle.links}, "leaked")
    possible = renamer.labels({each.label for each in holders.interior}, "possible")
    return replace(
        holders,
        nodes=list(map(renamer.node, holders.nodes)),
        cycles=[
            cycle._replace(links=[link._replace(label=lost[link.label]) for link in cycle.links])
            for cycle in holders.cycles
        ],
        interior=[each._replace(label=possible[each.label]) for each in holders.interior],
    )


def with_renamed_holders(profile: Profile, wrappers: Sequence[re.Pattern[str]]) -> Profile:
    """The same for every process of the profile."""
    parts = [with_renamed_holders(part, wrappers) for part in profile.parts]
    return replace(profile, holders=renamed_holders(profile, wrappers), parts=parts)
