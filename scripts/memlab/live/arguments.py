# SPDX-License-Identifier: GPL-2.0-or-later
"""The arguments that name a running program."""

import argparse

from memlab.commands.common import argument
from memlab.live.target import parse_pid
from memlab.units import parse_duration


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "pid", metavar="PID", type=argument(parse_pid), help="a program under memlab, or its 'memlab run'"
    )
    parser.add_argument(
        "--timeout",
        metavar="TIME",
        type=argument(parse_duration),
        default="2m",
        help="how long to wait for the program's answer [2m]",
    )
