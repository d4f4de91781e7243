# SPDX-License-Identifier: GPL-2.0-or-later
"""Times the memlab command on generated profiles of 10,000 and 100,000 stacks; page.py times the page."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from generated_profile import write_generated_profile
from measure import Sample
from tables import MEGABYTE, markdown

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
SIZES = (10_000, 100_000)
COMMANDS = (
    "report new.json",
    "report new.json --flat --metric allocations",
    "report new.json --top-down",
    "check new.json --max-leaked 1T --max-peak 1T",
    "diff old.json new.json",
    "export new.json --format pprof -o heap.pb.gz",
)


def measure(command: str, folder: Path) -> Sample:
    # A direct child would start with this interpreter's RSS as its peak; a child of time(1) does not.
    words = ["time", "-f", "%M", "-o", "rss", sys.executable, "-m", "memlab", *command.split()]
    env = {**os.environ, "PYTHONPATH": str(SCRIPTS)}
    start = time.perf_counter()
    subprocess.run(words, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
    return Sample(time.perf_counter() - start, int((folder / "rss").read_text()) * 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command [3]")
    rounds = parser.parse_args().rounds
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in SIZES]
        for size, folder in zip(SIZES, folders):
            folder.mkdir()
            write_generated_profile(size, folder / "new.json", seed=1)
            write_generated_profile(size, folder / "old.json", seed=2)
        for command in COMMANDS:
            small, large = zip(*([measure(command, folder) for folder in folders] for _ in range(rounds)))
            short, long = (median(sample.seconds for sample in samples) for samples in (small, large))
            rss = median(sample.peak_rss for sample in large) / MEGABYTE
            rows[f"`{command}`"] = [f"{short:.2f}", f"{long:.2f}", f"{long / short:.1f}", f"{rss:.0f}"]
    columns = [*(f"{size:,} stacks" for size in SIZES), "ratio", f"peak RSS in MB at {SIZES[1]:,}"]
    print(markdown(f"Wall time in seconds, the median of {rounds}:", columns, rows))


if __name__ == "__main__":
    main()
