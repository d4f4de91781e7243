#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Fuzzes memlab's parsers, and stops at the first finding. Its input is left under fuzz/ in the build."""

import argparse
import functools
import gc
import os
import random
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:1] = [str(TESTS), str(TESTS.parent / "scripts")]

from fuzz.real_files import record  # noqa: E402
from fuzz.targets import ROUNDS, make_target  # noqa: E402
from support.compiling import Compiler  # noqa: E402
from support.paths import BUILD, TOOLS_BIN  # noqa: E402
from support.running import Valgrind  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", metavar="TARGET", nargs="*", help=f"{', '.join(ROUNDS)} [all]")
    parser.add_argument("--seconds", type=float, default=60, help="for each target [60]")
    parser.add_argument("--seed", type=int, default=random.randrange(1, 1 << 30), help="[a random one]")
    args = parser.parse_args()
    if unknown := set(args.targets) - set(ROUNDS):
        parser.error(f"no target named {min(unknown)}; choose from {', '.join(ROUNDS)}")

    folder = BUILD / "fuzz"
    os.environ["PATH"] += f"{os.pathsep}{TOOLS_BIN}"
    valgrind = Valgrind(lambda: Path(tempfile.mkdtemp(prefix="run-", dir=folder)))
    build = Compiler(folder / "programs")
    real_files = functools.cache(lambda: record(valgrind, build))
    for name in args.targets or ROUNDS:
        target = make_target(name, folder / name, real_files, valgrind, build)
        print(f"{name}, from seed {args.seed}: ", end="", flush=True)
        counts, end = [], time.monotonic() + args.seconds
        while not counts or time.monotonic() < end:
            counts.append(target.fuzz(args.seed + len(counts), ROUNDS[name]))
            gc.unfreeze()  # each command froze its garbage
        accepted, refused = map(sum, zip(*counts))
        print(f"{accepted + refused:,} inputs, {accepted:,} accepted, no finding")


if __name__ == "__main__":
    main()
