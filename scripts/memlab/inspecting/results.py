# SPDX-License-Identifier: GPL-2.0-or-later
"""Where the profiles go, and the report on them."""

import argparse
import glob
import os
import re
import shlex
import sys
from collections.abc import Sequence
from typing import BinaryIO

from memlab.analysis.overview import overviews
from memlab.analysis.view import View
from memlab.commands import arguments
from memlab.commands.loading import load
from memlab.errors import MemlabError
from memlab.progress import progress
from memlab.reports.output import open_output
from memlab.reports.overview import print_overviews
from memlab.reports.summary import print_title


def add_arguments(parser: argparse.ArgumentParser, default_name: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=f"the profile [{default_name}]")
    parser.add_argument("--no-report", action="store_true", help="only write the profile")
    arguments.add_display_arguments(parser, "rows of each finding [3]")
    parser.set_defaults(parse=_parse)


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Options that the command does not know are the recorder's."""
    args, passed_on = parser.parse_known_intermixed_args(words)
    args.passed_on = passed_on
    if stray := [word for word in args.passed_on if not word.startswith("--")]:
        parser.error(f"unrecognized arguments: {' '.join(stray)}")
    return args


def check_writable(path: str) -> None:
    """So that a bad name is refused before the process is touched."""
    folder = os.path.dirname(path) or "."
    if not os.path.basename(path) or os.path.isdir(path):
        raise MemlabError(f"cannot write '{path}': it is not a file's name")
    if path != "-" and not os.access(path if os.path.exists(path) else folder, os.W_OK):
        cause = "Permission denied" if os.path.isdir(folder) else "No such folder"
        raise MemlabError(f"cannot write {path}: {cause}; name another place with -o")


def numbered(name: str, number: int) -> str:
    return f"{name}.{number:04}"


def next_number(name: str) -> int:
    """After the files that the series has already, so that no earlier result is lost."""
    suffixes = (path[len(name) + 1 :] for path in glob.glob(f"{glob.escape(name)}.*"))
    return 1 + max((int(suffix) for suffix in suffixes if re.fullmatch("[0-9]{4,9}", suffix)), default=0)


def memory_file() -> BinaryIO:
    return open(os.memfd_create("memlab-profile"), "r+b", buffering=0)


def contents(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def report(args: argparse.Namespace, paths: Sequence[str], *next_steps: str) -> None:
    if args.no_report or args.output == "-" or not all(map(os.path.isfile, paths)):
        return
    top = arguments.top_or(args, 3)
    with progress(paths) as step:
        found = overviews(View(load(paths, step)), None, top)
    out = open_output(sys.stdout)
    print_title(out, found[0].view.profile)
    print_overviews(out, found, arguments.frame_style(args), top, threads=False)
    out.line()
    name = shlex.quote(paths[0]) if len(paths) == 1 else shlex.quote(paths[0].rpartition(".")[0]) + ".*"
    out.line(("More: ", "dim"), f"memlab report {name}")
    for line in next_steps:
        out.note(line)
