# SPDX-License-Identifier: GPL-2.0-or-later
"""Which nodes of several holder trees are the same holder: across checkpoints, processes and builds."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from memlab.analysis.alignment import pair_by
from memlab.model import Holder, Holders

_PLACE = re.compile(r" \(([^()]+):(\d{1,9})\)")
_THREAD_NAME = re.compile(r'(?<=\d) ".*"')
_NAMELESS_CALL = re.compile(r"(?<! at )\b0x[0-9A-Fa-f]{1,16}\b")
_LINKS = re.compile(r"(->\w+|(->)?\{[^{}]*\})\*")
_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+")


class Tree(NamedTuple):
    holders: Holders
    process: str  # a node's id holds only within one process
    # From a label's function, file name and line in this build to what all the trees know that call by.
    call: Callable[[str, str, int], Hashable] = lambda *name: name


class _Name(NamedTuple):
    text: str  # the label without what a rebuild or a run may change
    file: str
    line: int  # or the address of a call that has no symbol


@cache
def _name(label: str) -> _Name:
    places = _PLACE.findall(label)
    file, line = places[-1] if places else ("", 0)
    if not places and (call := _NAMELESS_CALL.search(label)):
        label, line = label.replace(call[0], ""), int(call[0], 16)
    return _Name(_THREAD_NAME.sub("", _PLACE.sub("", label)).removesuffix(" and others"), file, int(line))


@dataclass(eq=False)
class Identity:
    """One holder. Together they form a tree that has the nodes of all the trees."""

    node: Holder  # in the last tree that has it
    call: Hashable
    parent: Identity | None
    children: list[Identity] = field(default_factory=list)
    members: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))  # by tree, its nodes
    latest: int = 0  # the tree of `node`
    sometimes_shared: bool = False

    @property
    def path(self) -> list[Identity]:
        """From its root down."""
        path = [self]
        while parent := path[-1].parent:
            path.append(parent)
        return path[::-1]

    def walk(self) -> Iterator[Identity]:
        """Itself and all below it, parents first."""
        waiting = [self]
        while waiting:
            yield (each := waiting.pop())
            waiting += each.children


class _Candidate(NamedTuple):
    """A node, or an identity as its node stands for it."""

    node: Holder
    call: Hashable

    @property
    def order(self) -> tuple[int, int]:
        return _name(self.node.label).line, self.node.offset or 0


def _sharers(node: Holder) -> frozenset[str]:
    """The names of the roots that reach a top node."""
    return frozenset(_name(label).text for label in node.shared_by or [node.label])


def _path(node: Holder) -> str | None:
    """Without the links of a list, which one that has a single node does not show."""
    return _LINKS.sub("", node.path) or None


def _root_name(each: _Candidate) -> Hashable:
    return each.node.kind, _sharers(each.node), each.node.shared_by_more


# Siblings are paired by each of these in turn. None means that a key does not apply.
_ROOT_KEYS: tuple[Callable[[_Candidate], Hashable], ...] = (
    lambda each: (_root_name(each), "" if each.node.kind == "shared" else _name(each.node.label).file),
    lambda each: (each.node.kind, each.node.label),
    _root_name,
    lambda each: _ADDRESS.sub("", each.node.label) if each.node.kind == "mapping" else None,
)
_BLOCK_KEYS: tuple[Callable[[_Candidate], Hashable], ...] = (
    lambda each: (each.call, path) if (path := _path(each.node)) else None,
    lambda each: _path(each.node),
    lambda each: (each.call, each.node.member),
    lambda each: (each.call, each.node.member, each.node.offset),
    lambda each: each.call,
    lambda each: each.node.member or None,
)


class Identities:
    """The trees are in order of time. Where they disagree, the later one gives a holder its label."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.trees = trees
        self.roots: list[Identity] = []
        self._by_call: dict[Hashable, list[Identity]] = defaultdict(list)
        # By parent and process, and then by the node's id.
        self._by_id: dict[tuple[Identity | None, str], dict[str, Identity]] = defaultdict(dict)
        tops = [
            [index for index, node in enumerate(tree.holders.nodes) if node.parent is None] for tree in trees
        ]
        shared = []
        for number, indexes in enumerate(tops):
            for index, identity in self._identify(number, indexes, None):
                if identity.node.kind == "shared":
                    shared.append((number, index, identity))
                else:
                    self._add_below(number, index, identity)
        self._add_shared(shared)

    def node(self, number: int, index: int) -> Holder:
        return self.trees[number].holders.nodes[index]

    def walk(self) -> Iterator[Identity]:
        return (each for root in self.roots for each in root.walk())

    def _call(self, number: int, index: int) -> Hashable:
        node = self.node(number, index)
        name = _name(node.label)
        return (name.text, name.file) if node.parent is None else self.trees[number].call(*name)

    def _identify(
        self, number: int, indexes: list[int], parent: Identity | None
    ) -> list[tuple[int, Identity]]:
        """Finds or makes the identities of some siblings, among the children of `parent`."""
        nodes, by_id = self.trees[number].holders.nodes, self._by_id[parent, self.trees[number].process]
        found = {index: identity for index in indexes if (identity := by_id.get(nodes[index].id))}
        if len(found) < len(indexes):
            new = {
                index: _Candidate(nodes[index], self._call(number, index))
                for index in indexes
                if index not in found
            }
            found |= self._pair(new, parent, set(found.values()))
            by_id.update((nodes[index].id, each) for index, each in found.items() if nodes[index].id)
        for index, identity in found.items():
            self._join(number, index, identity)
        return list(found.items())

    def _pair(
        self, new: dict[int, _Candidate], parent: Identity | None, taken: set[Identity]
    ) -> dict[int, Identity]:
        known = parent.children if parent else self.roots
        old = {each: _Candidate(each.node, each.call) for each in known if each not in taken}
        old = dict(sorted(old.items(), key=lambda each: each[1].order))
        new = dict(sorted(new.items(), key=lambda each: each[1].order))
        found = {}
        for key in _BLOCK_KEYS if parent else _ROOT_KEYS:
            for identity, index in pair_by(
                {at: key(old[at]) for at in old}, {at: key(new[at]) for at in new}
            ):
                found[index] = identity
                del old[identity], new[index]
        for index, (node, call) in new.items():
            found[index] = Identity(node, call, parent)
            known.append(found[index])
            self._by_call[call].append(found[index])
        return found

    def _join(self, number: int, index: int, identity: Identity) -> None:
        node = self.node(number, index)
        identity.members[number].append(index)
        if (number, node.retained) >= (identity.latest, identity.node.retained):
            # While it is shared, a node has no member's name, and its path may be another sharer's.
            if any(each.sometimes_shared for each in identity.path):
                own = identity.node
                node = replace(node, member=own.member, path=own.path, declared=own.declared)
            identity.node = node
            identity.latest = number

    def _add_below(self, number: int, index: int, identity: Identity) -> None:
        waiting = [(index, identity)]
        while waiting:
            index, identity = waiting.pop()
            if children := self.node(number, index).children:
                waiting += self._identify(number, children, identity)

    def _add_shared(self, shared: list[tuple[int, int, Identity]]) -> None:
        """A structure that more roots reach at times stays with the fewest roots that ever had it."""
        presence = Counter(
            (root, call)
            for number, index, root in shared
            for call in {self._call(number, child) for child in self.node(number, index).children}
        )
        shared.sort(key=lambda each: (len(each[2].node.shared_by) + each[2].node.shared_by_more, each[0]))
        for number, index, root in shared:
            staying = []
            for child in self.node(number, index).children:
                is_always_there = presence[root, self._call(number, child)] == len(self.trees)
                if not is_always_there and (home := self._home(number, child, root)):
                    home.sometimes_shared = True
                    self._join(number, child, home)
                    self._add_below(number, child, home)
                else:
                    staying.append(child)
            for child, identity in self._identify(number, staying, root):
                self._add_below(number, child, identity)

    def _home(self, number: int, index: int, root: Identity) -> Identity | None:
        """The same blocks under one of the roots that share them now, or under other sharers of those."""
        sharers, node = _sharers(root.node), self.node(number, index)
        homes = {}
        for each in self._by_call.get(self._call(number, index), ()) if node.kind == "blocks" else ():
            top = each.path[0]
            is_named = not sharers.isdisjoint(_sharers(top.node))
            # Only three sharers are named. An unnamed one is believed if its blocks have gone from it.
            is_likely = root.node.shared_by_more and number not in each.members and top.node.kind != "lost"
            if top is root and each.parent is root:
                return None
            if top is not root and (is_named or is_likely):
                homes[each] = (
                    _path(each.node) == _path(node),
                    is_named,
                    number not in each.members,
                    each.node.retained,
                )
        return max(homes, key=homes.__getitem__) if homes else None
