# SPDX-License-Identifier: GPL-2.0-or-later
"""How a frame, a chain of callers and a line of source are shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from memlab.analysis.attribution import CUT, is_of_runtime
from memlab.metrics import Metric
from memlab.model import Frame, Profile
from memlab.names import frame_location, frame_name
from memlab.reports.output import Output, Span, plain
from memlab.sources import read_source


def source_line(frame: Frame, profile: Profile) -> str:
    """The frame's line, if the file is here and has not been edited since the run."""
    source = read_source(profile, frame.file) if frame.line and profile.process.started_ms else None
    return " ".join(source.line(frame.line).split()) if source and not source.is_newer else ""


@dataclass
class FrameStyle:
    full_names: bool = False
    caller_lines: int = 2  # the most lines spent on a chain of callers; 0 for no limit
    arrow: str = "<"

    def for_metric(self, metric: Metric) -> "FrameStyle":
        return replace(self, full_names=True) if metric.of_holders else self

    def label(self, frame: Frame, *, line: bool = True, style: str = "") -> list[Span]:
        name, location = frame_name(frame, full=self.full_names), frame_location(frame, line=line)
        return [(name, style), " (", (location, "cyan"), ")"] if location else [(name, style)]

    def print_callers(self, out: Output, indent: str, stack: Sequence[Frame]) -> None:
        """Of the site that `stack` starts with: innermost first, as many to a line as fit, recursion once."""
        steps = []
        for label, repeats in groupby(self._caller_labels(stack)):
            count = len(list(repeats))
            steps.append(f"{self.arrow} {label}" + (f" x{count}" if count > 1 else ""))
        print_chain(out, indent, steps, self.caller_lines, f"{self.arrow} ...")

    def _caller_labels(self, stack: Sequence[Frame]) -> Iterator[str]:
        """The layers of a std::function or std::thread would leave no room for the user's own callers."""
        folds = self.caller_lines and not is_of_runtime(stack[0])
        for is_folded, run in groupby(
            stack[1:], lambda frame: folds and frame != CUT and is_of_runtime(frame)
        ):
            frames = list(run)
            if is_folded and len(frames) > 1:
                yield f"({len(frames)} library frames)"
            else:
                yield from (plain(self.label(frame)) for frame in frames)


def print_chain(out: Output, indent: str, steps: Sequence[str], most_lines: int, ellipsis: str) -> None:
    lines: list[str] = []
    for step in steps:
        if lines and len(f"{indent}{lines[-1]} {step} {ellipsis}") <= out.width:
            lines[-1] += f" {step}"
        elif lines and len(lines) == most_lines:
            lines[-1] += f" {ellipsis}"
            break
        else:
            lines.append(step)
    for line in lines:
        out.line(indent, (line, "dim"))


def print_source(out: Output, indent: str, frame: Frame, profile: Profile) -> None:
    if source := source_line(frame, profile):
        room = max(20, out.width - len(indent) - 2)
        out.line(
            indent, ("| ", "dim"), (source if len(source) <= room else source[: room - 3] + "...", "green")
        )
