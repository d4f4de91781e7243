#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Walks the heaps of many random workloads with each allocator, and stops at the first difference."""

import argparse
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:1] = [str(TESTS)]

from support.walks import KNOWN_SYSTEMS, Walks, is_exact  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="workloads for each allocator")
    parser.add_argument("--steps", type=int, default=0, metavar="N", help="also step through N calls in each")
    parser.add_argument("--only", default="", help="systems whose name has this, such as amd64-trixie")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        walks = Walks(Path(folder))
        for system in (system for system in KNOWN_SYSTEMS if args.only in str(system)):
            steps = (
                {"stepped_calls": args.steps, "slots": 1000, "plain": True}
                if args.steps and system.cpu == "amd64" and system.allocator != "static"
                else {}
            )
            n_blocks = n_steps = 0
            for seed in range(1, args.count + 1):
                results = walks.run(system, seed=seed, threads=seed % 9, calls=5000, fork=True, **steps)
                stepped = results.pop("steps", {"walks": 0})
                wrong = [result for result in results.values() if not is_exact(result)]
                if wrong:
                    sys.exit(f"{system}, seed {seed}: {wrong}")
                n_blocks += results["end"]["expected"]
                n_steps += stepped["walks"]
            print(f"{system}: {n_blocks:,} blocks found exactly; {n_steps:,} walks in mid-call", flush=True)


if __name__ == "__main__":
    main()
