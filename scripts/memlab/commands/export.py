# SPDX-License-Identifier: GPL-2.0-or-later
"""Convert a profile for another tool.

pprof, callgrind and csv hold all the main metrics, and --metric says which
comes first; folded holds only that one. Names are never shortened.
For retained, a stack is the path from a root to a holder, with its own bytes.
"""

import argparse
import sys
from collections.abc import Callable

from memlab.analysis.view import View
from memlab.commands import arguments
from memlab.commands.loading import load
from memlab.errors import EXIT_OK, MemlabError
from memlab.exports.callgrind import export_callgrind
from memlab.exports.folded import export_folded
from memlab.exports.pprof import export_pprof
from memlab.exports.table import export_csv
from memlab.files import write_output
from memlab.metrics import Metric
from memlab.progress import progress
from memlab.reports.output import warn

EXAMPLES = """\
  memlab export memlab.out.1234 --format pprof -o heap.pb.gz
  go tool pprof -top -sample_index=leaked heap.pb.gz
  memlab export memlab.out.1234 --format folded --metric allocations | flamegraph.pl > churn.svg
  memlab export memlab.out.1234 --format callgrind -o callgrind.out.heap
  memlab export memlab.out.1234 --format csv -o stacks.csv
  memlab export memlab.out.1234 --format pprof --metric retained -o holders.pb.gz
"""
_WRITERS: dict[str, Callable[[View, Metric], bytes | str]] = {
    "pprof": export_pprof,
    "folded": export_folded,
    "callgrind": export_callgrind,
    "csv": export_csv,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE... --format FORMAT [-o OUT]"
    parser.add_argument("files", metavar="FILE", nargs="+", help="profiles, merged as by report")
    parser.add_argument(
        "-f",
        "--format",
        metavar="FORMAT",
        type=str.lower,
        choices=_WRITERS,
        required=True,
        help=", ".join(_WRITERS),
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", default="-", help="the file to write [standard output]"
    )
    arguments.add_metric_argument(parser, "peak")
    arguments.add_view_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.format == "pprof" and args.output == "-" and sys.stdout.isatty():
        raise MemlabError("pprof's format is binary; name a file with -o")
    with progress(args.files) as step:
        view = View(load(args.files, step), arguments.view_options(args))
        metric = args.metric or view.default_metric
        view = view.for_metric(metric)
        view.profile.require(view.heap, metric)
        step(f"Converting to {args.format}")
        data = _WRITERS[args.format](view, metric)
    write_output(args.output, data, inputs=args.files)
    if not view.total(metric.name):
        warn(f"'{metric.name}' is 0 in every stack")
    return EXIT_OK
