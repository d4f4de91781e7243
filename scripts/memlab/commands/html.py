# SPDX-License-Identifier: GPL-2.0-or-later
"""Write a profile as one HTML page that needs no network.

The page has the totals and findings, the heap over time, a flame graph for each
metric, sortable tables, leak records with their source, and block sizes.
"""

import argparse
import os

from memlab.commands.arguments import add_base_argument, add_view_arguments, view_options
from memlab.commands.loading import load, sides
from memlab.errors import EXIT_OK, MemlabError
from memlab.files import write_output
from memlab.names import printable
from memlab.page.sources import Sources
from memlab.progress import progress

EXAMPLES = """\
  memlab html memlab.out.1234 -o profile.html
  memlab html new.out --base old.out -o change.html
  memlab html massif.out.1234 --source-dir src -o profile.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="*", help="profiles, merged as by report")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="the page to write; - is standard output [memlab-out-PID.html]"
    )
    add_base_argument(parser)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--source-dir",
        metavar="DIR",
        action="append",
        default=[],
        help="look for source files here first; may be repeated",
    )
    source.add_argument("--no-source", action="store_true", help="leave source excerpts out of the page")
    add_view_arguments(parser)


def _name_after(path: str) -> str:
    """Without its dots, or the next `memlab.out.*` would take the page for a profile."""
    return "-" if path == "-" else os.path.basename(path).replace(".", "-").strip("-") + ".html"


def run(args: argparse.Namespace) -> int:
    from memlab.page.document import render_page

    for folder in args.source_dir:
        if not os.path.isdir(folder):
            raise MemlabError(f"--source-dir: {folder} is not a directory")
    files, base_files = sides(args)
    output = _name_after(files[0]) if args.output is None else args.output
    inputs = files + base_files
    with progress(inputs) as step:
        profile = load(files, step)
        base = load(base_files, step) if base_files else None
        step("Making the page")
        sources = None if args.no_source else Sources(args.source_dir)
        page = render_page(profile, base, view_options(args), sources)
    write_output(output, page, inputs=inputs)
    if args.output is None and output != "-":
        print(f"Wrote {printable(output)}")
    return EXIT_OK
