# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the figures of --track=use from a profile."""

from collections import Counter, defaultdict

FIGURES = ("unread", "untouched", "stale")
SCENE_FLAGS = ("-O1", "-fno-builtin", "-pthread")


def figures_by_function(profile, allocator=None):
    """For the main heap, by the function that called the allocator."""
    sums = defaultdict(Counter)
    for stack in profile["heaps"][0]["stacks"]:
        if stack["frames"] and allocator in (None, stack["allocator"]):
            function = profile["frames"][stack["frames"][0]].get("function")
            sums[function].update({name: stack.get(name, 0) for name in FIGURES})
    return sums
