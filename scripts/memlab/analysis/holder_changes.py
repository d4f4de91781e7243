# SPDX-License-Identifier: GPL-2.0-or-later
"""The holders of two profiles compared: which grew, which shrank and which are gone."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

from memlab.analysis.call_matching import place_of
from memlab.analysis.diff import Change, Matcher, SiteChange, SiteDetails, matcher_of
from memlab.analysis.holder_identity import Identities, Identity, Tree
from memlab.analysis.holder_labels import with_renamed_holders
from memlab.analysis.holders import label_frame
from memlab.analysis.view import View
from memlab.metrics import METRICS
from memlab.model import Holder
from memlab.names import base_name, file_name, short_name

_RETAINED = METRICS["retained"]


def _trees(view: View, numbers: list[int], renamed: dict[str, str]) -> list[Tree]:
    """A label names a call by its line, which `numbers` follows from one build to the other."""
    # Where a line has several functions, as with a lambda, both builds must choose the same one.
    by_name = sorted(zip(view.frames, numbers, strict=True), key=lambda each: base_name(each[0].function))
    calls = {(file_name(frame.file), place_of(frame)): number for frame, number in by_name if place_of(frame)}

    def call(function: str, file: str, line: int) -> Hashable:
        number = calls.get((file, line))
        return (function, file) if number is None else (renamed.get(function, function), number)

    parts = with_renamed_holders(view.profile, view.options.wrappers).processes
    return [Tree(part.holders, part.process.id, call) for part in parts if part.holders]


def _identities(old: View, new: View, matcher: Matcher) -> tuple[Identities, int]:
    """Also returns how many of the trees are the old profile's."""
    # Both sides' functions go by one name, as some may have been renamed.
    names = dict(zip(matcher.functions[1], (frame.function for frame in new.frames), strict=True))
    renamed = {
        short_name(frame.function): short_name(names[function])
        for frame, function in zip(old.frames, matcher.functions[0], strict=True)
        if names.get(function, frame.function) != frame.function
    }
    before = _trees(old, matcher.matching[0], renamed)
    return Identities(before + _trees(new, matcher.matching[1], renamed)), len(before)


def _own_bytes(old: View, new: View, identities: Identities) -> Callable[[int, int], int]:
    """By tree and node; 0 for a node that the filters leave out. Refuses a profile without holders."""
    kept = [set(view.for_metric(_RETAINED).samples(_RETAINED).rows) for view in (old, new)]
    starts = []
    for rows, view in zip(kept, (old, new), strict=True):
        first = 0
        for part in view.profile.processes:
            starts.append((rows, first))
            first += len(part.holders.nodes) if part.holders else 0

    def own_bytes(number: int, index: int) -> int:
        rows, first = starts[number]
        return identities.node(number, index).bytes if first + index in rows else 0

    return own_bytes


def changed_holders(old: View, new: View, matcher: Matcher) -> list[SiteChange]:
    """A "site" is a root, or each of its branches if several changed. A "stack" is a path from the root."""
    identities, old_trees = _identities(old, new, matcher)
    own_bytes = _own_bytes(old, new, identities)
    own: dict[Identity, list[int]] = {}
    retained: dict[Identity, list[int]] = {}
    changed: set[Identity] = set()
    for each in reversed(list(identities.walk())):
        own[each] = [0, 0]
        for number, indexes in each.members.items():
            own[each][number >= old_trees] += sum(own_bytes(number, index) for index in indexes)
        retained[each] = [
            own[each][side] + sum(retained[child][side] for child in each.children) for side in (0, 1)
        ]
        if own[each][0] != own[each][1] or not changed.isdisjoint(each.children):
            changed.add(each)

    def parts() -> Iterator[Identity]:
        """What hangs from blocks that changed themselves, as keys and values do, is one structure."""
        waiting = [root for root in identities.roots if root in changed]
        while waiting:
            holder = fork = waiting.pop()
            branches: list[Identity] = []
            while len(branches) < 2 and own[fork][0] == own[fork][1]:
                branches = [child for child in fork.children if child in changed]
                fork = branches[0]
            if len(branches) > 1:
                waiting += branches
            else:
                yield holder

    def details(holder: Identity) -> SiteDetails:
        paths = {each: each.path for each in holder.walk() if own[each][0] != own[each][1]}
        stacks = [
            Change(
                own[each][0], own[each][1], [label_frame(step.node.title) for step in path], range(len(path))
            )
            for each, path in paths.items()
        ]
        return SiteDetails(stacks, [], [])

    found = (SiteChange(retained[each][0], retained[each][1], partial(details, each)) for each in parts())
    return sorted((each for each in found if each.growth), key=lambda each: -abs(each.growth))


class Gone(NamedTuple):
    node: Holder  # of the base
    parent: int | None  # an index into the new nodes, followed by those that are gone
    before: int  # what it retained, without what has only moved


class HolderPairs(NamedTuple):
    before: list[int]  # for each new node, what it retained in the base
    gone: list[Gone]  # parents first


def pair_holders(old: View, new: View, matcher: Matcher | None = None) -> HolderPairs | None:
    """For a view of the new tree. None unless each side has one tree."""
    if not old.holders or not new.holders:
        return None
    identities, _ = _identities(old, new, matcher or matcher_of(old, new))
    nodes = new.holders.nodes
    parents, before = [node.parent for node in nodes], [0] * len(nodes)
    gone: list[Holder] = []
    positions: dict[Identity | None, int] = {}
    for each in identities.walk():
        was = sum(old.holders.nodes[index].bytes for index in each.members.get(0, ()))
        if now := each.members.get(1):
            # A structure may have been split, when more roots came to share a part of it.
            for index in now:
                before[index] = min(was, nodes[index].bytes)
                was -= before[index]
            positions[each] = now[0]
            before[now[0]] += was
        else:
            positions[each] = len(parents)
            parents.append(positions.get(each.parent))
            before.append(was)
            gone.append(each.node)
    for index in reversed(range(len(parents))):
        if (parent := parents[index]) is not None:
            before[parent] += before[index]
    # A root whose blocks are all shared now has lost nothing, so it is not listed.
    listed = [index for index in range(len(nodes), len(parents)) if before[index]]
    renumbered: dict[int | None, int] = {index: len(nodes) + at for at, index in enumerate(listed)}
    return HolderPairs(
        before[: len(nodes)],
        [Gone(gone[at - len(nodes)], renumbered.get(parents[at], parents[at]), before[at]) for at in listed],
    )
