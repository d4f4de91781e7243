# SPDX-License-Identifier: GPL-2.0-or-later
"""Times one run of a workload, and checks that it did the same work as the native run."""

import math
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from programs import SOURCES, WORKLOADS
from runners import RUNNERS


class BenchError(Exception):
    """A run whose time would mean nothing."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_rss: int  # bytes
    own_figure: float = math.nan  # from the workload's figure_file
    peak_blocks: int = 0  # live at the peak of the heap, if memlab's log tells


class Bench:
    """One workload, set up in a folder of its own."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.workload = WORKLOADS[name]
        self.folder = Path(shutil.copytree(SOURCES, folder / name))
        if subprocess.run(self.workload.setup, shell=True, cwd=self.folder).returncode:
            raise BenchError(f"the set-up of {name} failed: {self.workload.setup}")
        self.inputs = set(self.folder.iterdir())
        _, self.native_output, self.native_result = self._run("native")

    def measure(self, runner: str) -> Sample:
        sample, output, result = self._run(runner)
        same = self.native_output in output if RUNNERS[runner].chatty else self.native_output == output
        if not same or result != self.native_result:
            raise BenchError(
                f"{self.name} gave other output under {runner} than natively:\n{output[-500:]!r}"
            )
        return sample

    def _run(self, runner_name: str) -> tuple[Sample, bytes, bytes]:
        for leftover in set(self.folder.iterdir()) - self.inputs:
            leftover.unlink()
        runner = RUNNERS[runner_name]
        stdout, stderr, rss = (self.folder / name for name in ("stdout", "stderr", "rss"))
        # A direct child would start with this interpreter's RSS as its peak; a child of time(1) does not.
        command = ["time", "-f", "%M", "-o", str(rss), *runner.prefix, *self.workload.command]
        env = {**os.environ, **runner.env, **self.workload.env}
        # Without a display, heaptrack does not open its viewer and wait for it.
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "VALGRIND_OPTS", "DEBUGINFOD_URLS"):
            env.pop(name, None)
        with stdout.open("wb") as out, stderr.open("wb") as err:
            start = time.perf_counter()
            with subprocess.Popen(
                command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            ) as process:
                client = self.workload.client
                status = subprocess.call(client, shell=True, cwd=self.folder, stderr=err) if client else 0
            status = status or process.returncode
            seconds = time.perf_counter() - start
        if status:
            log = stderr.read_text(errors="replace")[-2000:]
            raise BenchError(f"{self.name} ended with status {status} under {runner_name}:\n{log}")
        result = (self.folder / self.workload.result_file).read_bytes() if self.workload.result_file else b""
        figure = (self.folder / self.workload.figure_file).read_text() if self.workload.figure_file else "nan"
        peak = re.search(rb"Peak heap: .* in ([\d,]+) blocks", stderr.read_bytes())
        blocks = int(peak[1].replace(b",", b"")) if peak else 0
        return (
            Sample(seconds, int(rss.read_text()) * 1024, float(figure), blocks),
            stdout.read_bytes(),
            result,
        )
