# SPDX-License-Identifier: GPL-2.0-or-later
"""Puts massif files into a form that is equal exactly when they describe the same heap."""

import itertools
import re

CUT_MARK = "0x0: (outer callers cut)"


def tree_lines(node, depth=0):
    """Leaves out addresses, and what has no bytes: massif lists every stack that it ever saw.

    Also leaves out the mark of a cut stack, which massif does not write.
    """
    label = re.sub(r"^0x[0-9A-F]+: ", "", node.label)
    label = re.sub(r"^in \d+ places?, (all )?below", "below", label)
    callers = [child for child in node.children if child.bytes and child.label != CUT_MARK]
    children = sorted(tree_lines(child, depth + 1) for child in callers)
    return [f"{' ' * depth}{node.bytes} {label}", *itertools.chain.from_iterable(children)]


def states(massif):
    """The trees in their order. The peak and the last snapshot may repeat the one before."""
    trees = [tree_lines(snapshot.tree) for snapshot in massif.snapshots if snapshot.tree and snapshot.heap]
    return [line for tree, _ in itertools.groupby(trees) for line in tree]
