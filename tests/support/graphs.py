# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs `memlab graph` and reads the result back through the real dot."""

import json
import os
import subprocess
from dataclasses import dataclass
from unittest import mock

from support.paths import find_program
from support.profiles import memlab


@dataclass
class Drawing:
    title: list
    nodes: dict  # the first line of a label -> its other lines
    edges: dict  # (caller, callee) -> the label's lines
    fills: dict
    count: int  # of nodes, namesakes included


def run_graph(*arguments, status=0):
    path = os.pathsep.join((os.path.dirname(find_program("gprof2dot")), os.environ["PATH"]))
    with mock.patch.dict(os.environ, PATH=path):
        return memlab("graph", *arguments, status=status)


def graph_refusal(*arguments):
    (line,) = run_graph(*arguments, "-o", "-", status=2).stderr.splitlines()
    return line


def draw(*arguments):
    result = run_graph(*arguments, "-o", "-")
    laid_out = subprocess.run(
        ["dot", "-Tjson"], input=result.stdout, capture_output=True, text=True, check=True
    )
    assert result.stderr == laid_out.stderr == ""
    graph = json.loads(laid_out.stdout)
    labels = [_lines(node) for node in graph["objects"]]
    return Drawing(
        title=_lines(graph),
        nodes={lines[0]: lines[1:] for lines in labels},
        edges={
            (labels[edge["tail"]][0], labels[edge["head"]][0]): _lines(edge)
            for edge in graph.get("edges", [])
        },
        fills={_lines(node)[0]: node["color"] for node in graph["objects"]},
        count=len(labels),
    )


def _lines(item):
    return [step["text"].strip() for step in item.get("_ldraw_", []) if step["op"] == "T"]
