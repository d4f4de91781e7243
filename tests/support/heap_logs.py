# SPDX-License-Identifier: GPL-2.0-or-later
"""Splits a run's log and profile by heap, for runs that follow more than malloc."""

import re

from support.log import parse_log

HEADING = re.compile(r"^(?===\d+== HEAP SUMMARY \()", re.MULTILINE)


def malloc_log(run):
    return parse_log(HEADING.split(run.stderr)[0], run.pid)


def heap_log(run, name):
    """The heap's part of the last leak check. What was never released reads as definitely lost."""
    parts = [part for part in HEADING.split(run.stderr) if f"HEAP SUMMARY ({name}):" in part]
    assert parts, f"no heap {name} in:\n{run.stderr}"
    text = parts[-1].replace(f" ({name}):", ":").replace("never released", "definitely lost")
    return parse_log(re.sub(r"in 1 block\b", "in 1 blocks", text), run.pid)


def heap_of(run, name):
    """The heap's entry in the native profile."""
    (heap,) = [heap for heap in run.profile["heaps"] if heap["name"] == name]
    return heap


def total(heap, metric):
    return sum(stack.get(metric, 0) for stack in heap["stacks"])


def live_sizes(heap):
    """The live bytes of each stack that has a live block, in order."""
    return sorted(stack.get("live", 0) for stack in heap["stacks"] if stack.get("live_blocks"))
