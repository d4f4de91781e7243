# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures what the native recorder adds to a checkpoint, to fork and exec, and to a whole short run."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from programs import SOURCES
from runners import BUILD
from tables import markdown

RECORDED = {
    **os.environ,
    "LD_PRELOAD": str(BUILD / "valgrind-lib" / "libmemlab.so"),
    "MEMLAB_OPTIONS": "-q --unfinished-after=never",
}
SPAWNS = 300


def figure(folder: Path, words: list[str], *, recorded: bool) -> float:
    """What the program prints, or else the milliseconds that it took."""
    began = time.perf_counter()
    done = subprocess.run(
        words, cwd=folder, env=RECORDED if recorded else None, check=True, capture_output=True
    )
    return float(done.stdout or (time.perf_counter() - began) * 1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command [5]")
    parser.add_argument("--blocks", type=int, default=10_000_000, help="in the list [10,000,000]")
    args = parser.parse_args()
    cases = {
        f"pause for a checkpoint at {args.blocks:,} blocks, in ms": [
            "./lifetimes",
            "pause",
            str(args.blocks),
        ],
        "fork, exec and wait, in µs": ["./lifetimes", "spawn", str(SPAWNS)],
        "all of `true`, in ms": ["/bin/true"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        flags = ["-O2", "-g", "-pthread", f"-I{SOURCES.parents[1] / 'memlab'}"]
        subprocess.run(["gcc", *flags, SOURCES / "lifetimes.c", "-o", folder / "lifetimes"], check=True)

        def cell(words: list[str], recorded: bool) -> str:
            if not recorded and "pause" in words:
                return ""
            return f"{median(figure(folder, words, recorded=recorded) for _ in range(args.rounds)):.1f}"

        rows = {name: [cell(words, False), cell(words, True)] for name, words in cases.items()}
    print(
        markdown(
            f"The life of a recorded process, the median of {args.rounds}:", ["native", "recorded"], rows
        )
    )


if __name__ == "__main__":
    main()
