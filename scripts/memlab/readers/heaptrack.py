# SPDX-License-Identifier: GPL-2.0-or-later
"""Mends the massif export of heaptrack (`heaptrack_print -M`) into a file as massif would write it."""

import re

from memlab.errors import MemlabError

NO_STACKS = "(heaptrack exported no stacks)"

_HEADER = re.compile(r"^desc: heaptrack\ncmd: (.*)\ntime_unit: s$", re.M)
_STARTS_WITH_SNAPSHOT = re.compile(r"(#.*\n)*snapshot=0\n(#.*\n)*time=")
_SECONDS = re.compile(r"^time=([0-9]{1,15}(?:\.[0-9]{1,15})?)$", re.M)
_NODE = re.compile(r"( *)n[0-9]+(: .*)")
_FRAME = re.compile(r"^ +n[0-9]+: [0-9]+ 0x", re.M)
_OBJECT = re.compile(r" \((/[^():]*)\)$")
_TREE = re.compile(r"^(mem_heap_B=(.*)\n.*\n.*\nheap_tree=).*(?:\n *n[0-9]+: .*)*", re.M)


def is_export(head: str) -> bool:
    """heaptrack 1.4 writes the header last."""
    return bool(_HEADER.match(head) or _STARTS_WITH_SNAPSHOT.match(head))


def as_massif(source: str) -> str:
    if not (header := _HEADER.search(source)):
        raise MemlabError("the massif file has no header; if heaptrack wrote it, it is truncated")
    body = _SECONDS.sub(lambda time: f"time={round(float(time[1]) * 1000)}", _HEADER.sub("", source))
    if _FRAME.search(body):
        body = _mend_trees(body)
    else:  # heaptrack 1.4 has the right totals, and gives every stack 0 bytes
        body = _TREE.sub(rf"\1detailed\nn1: \2 all\n n0: \2 {NO_STACKS}", body)
    return f"desc: heaptrack\ncmd: {header[1]}\ntime_unit: ms\n{body}"


def _mend_trees(body: str) -> str:
    """A node counts children that are then left out for having no bytes, so the indentation decides."""
    lines = body.split("\n")
    children: dict[int, int] = {}  # by depth, of the node that comes before them
    for index in reversed(range(len(lines))):
        if node := _NODE.fullmatch(lines[index]):
            depth = len(node[1])
            label = _OBJECT.sub(r" (in \1)", node[2].removesuffix(" (???)"))
            lines[index] = f"n{children.pop(depth + 1, 0)}{label}"
            children[depth] = children.get(depth, 0) + 1
    return "\n".join(lines)
