# SPDX-License-Identifier: GPL-2.0-or-later
"""Make a running program write a checkpoint now, even if it is idle.

A checkpoint is a whole profile, with leak verdicts and holders. Its path goes
to standard output, and the program goes on.
"""

import argparse
import os
import sys

from memlab.commands.arguments import add_target_arguments
from memlab.errors import EXIT_OK, MemlabError
from memlab.live.target import Target
from memlab.names import printable
from memlab.units import format_duration, format_size, plural

EXAMPLES = """\
  memlab checkpoint 1234
  memlab checkpoint 1234 after warm-up
  memlab report "$(memlab checkpoint 1234)"
"""
_LONGEST_LABEL = 200  # bytes; the tool takes requests of limited length


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] PID [LABEL...]"
    add_target_arguments(parser)
    parser.add_argument("label", metavar="LABEL", nargs="*", help="words to know it by in reports")


def run(args: argparse.Namespace) -> int:
    label = printable(" ".join(args.label))
    if len(label.encode()) > _LONGEST_LABEL:
        raise MemlabError(f"the label is longer than the limit of {_LONGEST_LABEL} bytes")
    written = Target(args.pid, args.timeout).checkpoint(label)
    print(
        f"checkpoint {written.number}: {format_size(written.bytes)} in {plural(written.blocks, 'block')}; "
        f"the program paused for {format_duration(written.paused_ms)}",
        file=sys.stderr,
    )
    sys.stdout.buffer.write(
        os.fsencode(printable(written.path) if sys.stdout.isatty() else written.path) + b"\n"
    )
    return EXIT_OK
