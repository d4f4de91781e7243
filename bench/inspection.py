# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures `memlab inspect` beside gcore, and the overhead of `memlab attach` beside heaptrack's."""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

from programs import SOURCES
from runners import BUILD
from tables import MEGABYTE, markdown

MEMLAB = str(BUILD / "bin" / "memlab")
HEAPS = ((1_000_000, 16), (10_000_000, 16), (10_000_000, 96), (250_000, 4096))  # blocks, and their size

# It says when it is ready, waits for a line, and then prints how long its work took.
TIMED_PYTHON = """
import contextlib, ctypes, io, runpy, sys, time
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY
print("ready", flush=True)
input()
start = time.perf_counter()
with contextlib.redirect_stdout(io.StringIO()):
    runpy.run_path(sys.argv[1], run_name="__main__")
print(time.perf_counter() - start, flush=True)
input()
"""


def start(*words: str | Path, env: dict[str, str] | None = None) -> "subprocess.Popen[str]":
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)


def ask(program: "subprocess.Popen[str]") -> str:
    assert program.stdin and program.stdout
    print(file=program.stdin, flush=True)
    return program.stdout.readline()


def medians(samples: Sequence[Sequence[float]]) -> list[float]:
    return [median(sample[column] for sample in samples) for column in range(len(samples[0]))]


def inspection_row(folder: Path, blocks: int, size: int, rounds: int) -> list[str]:
    samples = []
    with start(folder / "resident", str(blocks), str(size)) as target:
        ask(target)
        rss = int(Path(f"/proc/{target.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for _ in range(rounds):
            began = time.perf_counter()
            words = ["time", "-f", "%M", "-o", "rss", MEMLAB, "inspect", str(target.pid), "-o", "profile"]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
            seconds, pause = time.perf_counter() - began, float(ask(target))
            subprocess.run(["gcore", str(target.pid)], cwd=folder, check=True, capture_output=True)
            (folder / f"core.{target.pid}").unlink()
            samples.append((seconds, int((folder / "rss").read_text()) * 1024, pause, float(ask(target))))
    stacks = json.loads((folder / "profile").read_text())["heaps"][0]["stacks"]
    assert sum(stack.get("reachable_blocks", 0) for stack in stacks) >= blocks
    seconds, extra, pause, gcore = medians(samples)
    figures = rss / MEGABYTE, pause, pause * 2**30 / rss, gcore
    return [f"{seconds:.2f}", f"{extra / rss:.2f}", *(f"{figure:.0f}" for figure in figures)]


def python_seconds(folder: Path, launcher: Sequence[str] = (), attach: Sequence[str] = ()) -> float:
    words = [*launcher, "/usr/bin/python3", "-c", TIMED_PYTHON, str(SOURCES / "records.py")]
    with (
        start(*words, env={**os.environ, "PYTHONMALLOC": "malloc"}) as target,
        contextlib.ExitStack() as stack,
    ):
        assert target.stdout and "ready\n" in target.stdout
        if attach:
            words = [*attach, "--no-report", str(target.pid)]
            tool = stack.enter_context(subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True))
            stack.callback(tool.terminate)
            assert tool.stderr and tool.stderr.readline().startswith("Recording")
        seconds = float(ask(target))
        stack.close()
        target.communicate("\n")
    return seconds


def attach_rows(folder: Path, rounds: int) -> dict[str, list[str]]:
    """heaptrack starts the program itself, since `heaptrack -p` crashes it on some machines."""
    tools = {
        "alone": partial(python_seconds),
        "`memlab attach --sample=512K`": partial(python_seconds, attach=[MEMLAB, "attach", "--sample=512K"]),
        "`memlab attach`": partial(python_seconds, attach=[MEMLAB, "attach"]),
        "`heaptrack`, from the start": partial(
            python_seconds, launcher=["heaptrack", "-o", f"{folder}/trace"]
        ),
    }
    samples = [[run(folder) for run in tools.values()] for _ in range(rounds)]
    times = medians(samples)
    return {name: [f"{seconds:.2f}", f"{seconds / times[0]:.2f}"] for name, seconds in zip(tools, times)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command [3]")
    parser.add_argument(
        "--heaps", type=int, default=len(HEAPS), help="how many of the heaps to inspect [all]"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(["gcc", "-O2", "-g", SOURCES / "resident.c", "-o", folder / "resident"], check=True)
        rows = {
            f"{blocks:,} blocks of {size:,} B": inspection_row(folder, blocks, size, args.rounds)
            for blocks, size in HEAPS[: args.heaps]
        }
        columns = [
            "seconds",
            "memory / target's",
            "target's MB",
            "pause in ms",
            "for each GiB",
            "gcore's pause",
        ]
        print(markdown(f"`memlab inspect`, the median of {args.rounds}:", columns, rows), flush=True)
        rows = attach_rows(folder, args.rounds)
        print(markdown("The workload `python` while a tool is attached:", ["seconds", "times as long"], rows))


if __name__ == "__main__":
    main()
