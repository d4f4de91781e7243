# SPDX-License-Identifier: GPL-2.0-or-later
"""Add names to profiles that were recorded without debug information.

Stacks get their functions and lines, and holders their members. Files are
matched by build id, and another build of the program is refused. The input
stays as it is; the copy is called named-FILE.
"""

import argparse
import json
import os

from memlab.errors import EXIT_OK, MemlabError
from memlab.files import write_output
from memlab.readers import parse_profile
from memlab.readers.source import naming, read_pieces, within_limit
from memlab.reports.output import warn
from memlab.symbols.analyser import Analyser
from memlab.symbols.frames import name_frames
from memlab.symbols.holders import name_holders
from memlab.symbols.objects import Objects
from memlab.units import plural

EXAMPLES = """\
  memlab symbolize memlab.out.1234 --debug-dir build
  memlab report named-memlab.out.1234
  memlab symbolize memlab.out.1234.* --debug-dir sysroot --debug-dir build -o named/
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] FILE... [--debug-dir DIR] [-o OUT]"
    parser.add_argument("files", metavar="FILE", nargs="+", help="native profiles")
    parser.add_argument(
        "--debug-dir",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder with unstripped binaries or debug files, at any depth; may be repeated",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="the file to write, or an existing folder [named-FILE beside it]",
    )


def _output_for(path: str, output: str | None) -> str:
    folder, name = os.path.split(path.removesuffix(".gz"))
    if output is None:
        return "-" if path == "-" else os.path.join(folder, f"named-{name}")
    return os.path.join(output, name) if os.path.isdir(output) else output


def _named(path: str, analyser: Analyser) -> tuple[str, str]:
    """The new profile, and what it has gained."""
    with naming(path), within_limit(read_pieces(path), path) as pieces:
        source = "".join(pieces)
    if parse_profile(source, path).format != "memlab":
        raise MemlabError(f"{path}: only a native profile can be given names")
    with naming(path):
        top = json.loads(source)
        objects = Objects(top, analyser)
        frame_count = name_frames(top, objects)
        holder_count = name_holders(top, objects)
        for warning in objects.check(has_gained=frame_count + holder_count > 0):
            warn(f"{path}: {warning}")
    gains = f"named {plural(frame_count, 'frame')} and {plural(holder_count, 'holder')}"
    return json.dumps(top, separators=(",", ":")) + "\n", gains


def run(args: argparse.Namespace) -> int:
    for folder in args.debug_dir:
        if not os.path.isdir(folder):
            raise MemlabError(f"--debug-dir: {folder} is not a folder")
    outputs = [_output_for(path, args.output) for path in args.files]
    if len(set(outputs)) < len(outputs):
        raise MemlabError("two profiles would go to one file; give -o an existing folder, and each name once")
    with Analyser(args.debug_dir) as analyser:
        for path, output in zip(args.files, outputs, strict=True):
            text, gains = _named(path, analyser)
            write_output(output, text, inputs=args.files)
            warn(f"{output}: {gains}")
    return EXIT_OK
