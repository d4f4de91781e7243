# SPDX-License-Identifier: GPL-2.0-or-later
"""Draw a call graph, with gprof2dot and Graphviz.

Reads callgrind files and xtree reports, memlab's or Valgrind's, and native
profiles and massif files. A native profile is drawn from its call graph where
that was recorded and has the metric, and otherwise from its allocation stacks.
One that was recorded with --cpu-profile is drawn by CPU time unless --metric
says otherwise.
"""

import argparse
import os
from fractions import Fraction

from memlab.analysis.view import View
from memlab.commands.arguments import add_view_arguments, argument, parse_share, view_options
from memlab.errors import EXIT_OK, MemlabError
from memlab.files import write_output
from memlab.graph.drawing import dot_source
from memlab.graph.programs import filter_through, find_dot, find_gprof2dot
from memlab.graph.pruning import Limits, prune
from memlab.graph.subjects import NATIVE_COSTS, Subject, call_graph_subject, callgrind_subject, stacks_subject
from memlab.model import Profile
from memlab.progress import progress
from memlab.readers import profile_of
from memlab.readers.callgrind import CallgrindFile, is_callgrind, read_callgrind
from memlab.readers.source import naming, read_pieces, with_head, within_limit
from memlab.units import parse_count

EXAMPLES = """\
  memlab graph callgrind.out.1234 -o call.jpg
  memlab graph callgrind.out.1234 --root main -n0 -e0 -o all.svg
  memlab graph memlab.out.1234 --metric leaked -o leaks.png
  memlab graph memlab.out.1234 --metric cpu -o cpu.png
"""
_FORMATS = ("jpg", "png", "svg", "pdf", "dot")
_NODE_SHARE = Fraction(5, 1000)
_MOST_NODES = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    share = argument(parse_share)
    parser.add_argument("file", metavar="FILE", help="a callgrind, xtree, native or massif file")
    parser.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="a .jpg, .png, .svg, .pdf or .dot file, or -"
    )
    parser.add_argument(
        "--format", type=str.lower, choices=_FORMATS, help="[from OUT's extension; dot for -]"
    )
    parser.add_argument(
        "-m",
        "--metric",
        help="instructions, cpu, peak, leaked, allocated, allocations, another from the manual, or an "
        "event of the file [a call graph's first event, else cpu if it was sampled, else peak]",
    )
    parser.add_argument("-z", "--root", metavar="FUNCTION", help="draw only this function and what it calls")
    parser.add_argument(
        "-n", "--node-threshold", metavar="PERCENT", type=share, help="leave out smaller functions [0.5]"
    )
    parser.add_argument(
        "-e",
        "--edge-threshold",
        metavar="PERCENT",
        type=share,
        default="0.1",
        help="leave out smaller calls [0.1]",
    )
    parser.add_argument(
        "--max-nodes",
        metavar="N",
        type=argument(parse_count),
        help=f"draw at most the N largest functions; 0 for all [{_MOST_NODES}, or all with -n]",
    )
    parser.add_argument(
        "--stacks", action="store_true", help="draw the allocation stacks even if there is a call graph"
    )
    add_view_arguments(parser)


def run(args: argparse.Namespace) -> int:
    kind = args.format or _format_of(args.output)
    gprof2dot = find_gprof2dot()
    dot = None if kind == "dot" else find_dot()
    most_nodes = _MOST_NODES if args.node_threshold is None else 0
    limits = Limits(
        node_share=_NODE_SHARE if args.node_threshold is None else args.node_threshold,
        edge_share=args.edge_threshold,
        most_nodes=most_nodes if args.max_nodes is None else args.max_nodes,
    )
    with progress([args.file]) as step:
        step(f"Reading {args.file}")
        subject = _subject(args)
        graph = prune(subject, limits)
        if not graph.nodes:
            raise MemlabError("no function reaches the node threshold; lower it with -n")
        step(f"Drawing {len(graph.nodes):,} functions")
        source = dot_source(subject, graph, gprof2dot)
        picture = filter_through("dot", [*dot, f"-T{kind}"], source) if dot else source.encode()
    write_output(args.output, picture, inputs=[args.file])
    return EXIT_OK


def _format_of(output: str) -> str:
    extension = "dot" if output == "-" else os.path.splitext(output)[1][1:].lower()
    kind = {"jpeg": "jpg", "gv": "dot"}.get(extension, extension)
    if kind not in _FORMATS:
        raise MemlabError(f"{output}: name the output .{', .'.join(_FORMATS)}, or give --format")
    return kind


def _read(path: str) -> CallgrindFile | Profile:
    with naming(path):
        head, pieces = with_head(read_pieces(path))
        if not is_callgrind(head):
            return profile_of(pieces, path)
        with within_limit(pieces, path) as text:
            return read_callgrind(text)


def _subject(args: argparse.Namespace) -> Subject:
    options = view_options(args)
    wants_stacks = args.stacks or any(vars(options).values())
    profile = _read(args.file)
    if isinstance(profile, CallgrindFile):
        if wants_stacks:
            raise MemlabError(
                f"{args.file}: a callgrind file has no stacks to choose; give the native profile"
            )
        return callgrind_subject(profile, args.metric, args.root)
    metric = args.metric and args.metric.lower()
    if metric == "instructions" and wants_stacks:
        raise MemlabError("instructions come from the call graph, which has no stacks to choose")
    if metric == "instructions" or (
        profile.call_graph and not wants_stacks and metric in (None, *NATIVE_COSTS)
    ):
        return call_graph_subject(profile, metric, args.root)
    if profile.cpu and not (metric or args.stacks or options.heap):
        metric = "cpu"
    return stacks_subject(View(profile, options), metric, args.root)
