# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a profile's tree of holders, and checks on the way all that the format promises of it."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Holder:
    fields: dict
    children: list = field(default_factory=list)

    def __getitem__(self, name):
        return self.fields.get(name, 0)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def child(self, text):
        """The one child that has the text in its label."""
        found = [child for child in self.children if text in child["label"]]
        assert len(found) == 1, [child["label"] for child in self.children]
        return found[0]

    def heaviest_path(self):
        return [self, *self.children[0].heaviest_path()] if self.children else [self]


def holders_of(profile):
    """A node above the tree's top."""
    holders = profile["holders"]
    top = Holder({"retained": holders.get("bytes", 0), "retained_blocks": holders.get("blocks", 0)})
    nodes = []
    for fields in holders["nodes"]:
        nodes.append(Holder(fields))
        (nodes[fields["parent"]] if "parent" in fields else top).children.append(nodes[-1])

    assert len({node["id"] for node in nodes}) == len(nodes) <= 2000
    for node in top.walk():
        for own, retained in (("bytes", "retained"), ("blocks", "retained_blocks")):
            assert node[retained] == node[own] + sum(child[retained] for child in node.children)
        sizes = [child["retained"] for child in node.children if child["kind"] != "other"]
        assert sizes == sorted(sizes, reverse=True)
    if holders.get("at") != "peak":
        _check_against_stacks(
            top, next(heap["stacks"] for heap in profile["heaps"] if heap["name"] == "malloc")
        )
    return top


def _check_against_stacks(top, stacks):
    assert top["retained"] == sum(stack.get("live", 0) for stack in stacks)
    assert top["retained_blocks"] == sum(stack.get("live_blocks", 0) for stack in stacks)
    by_stack = Counter()
    for node in top.walk():
        for index, size, _ in node["stacks"] or []:
            by_stack[index] += size
    assert all(size <= stacks[index].get("live", 0) for index, size in by_stack.items())
