# SPDX-License-Identifier: GPL-2.0-or-later
"""Markdown tables of the medians. A table whose runs were left out is not printed."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import geometric_mean, median

from measure import Sample

MEGABYTE = 1e6


@dataclass(frozen=True)
class Results:
    workloads: list[str]
    runners: list[str]
    samples: dict[tuple[str, str], list[Sample]]  # by workload and runner

    def seconds(self, workload: str, runner: str) -> float:
        return median(sample.seconds for sample in self.samples[workload, runner])

    def megabytes(self, workload: str, runner: str) -> float:
        return median(sample.peak_rss for sample in self.samples[workload, runner]) / MEGABYTE

    def own_figure(self, workload: str, runner: str) -> float:
        return median(sample.own_figure for sample in self.samples[workload, runner])


Table = Callable[[Results], str]


def markdown(title: str, columns: list[str], rows: dict[str, list[str]]) -> str:
    if not rows:
        return ""
    lines = [["", *columns], ["---"] + ["--:"] * len(columns), *([name, *row] for name, row in rows.items())]
    return f"{title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def wall_time(results: Results) -> str:
    rows = {r: [f"{results.seconds(w, r):.3f}" for w in results.workloads] for r in results.runners}
    return markdown("Wall time in seconds:", results.workloads, rows)


def peak_rss(results: Results) -> str:
    rows = {r: [f"{results.megabytes(w, r):.0f}" for w in results.workloads] for r in results.runners}
    if {"memlab", "massif"} <= rows.keys():
        gaps = (results.megabytes(w, "memlab") - results.megabytes(w, "massif") for w in results.workloads)
        rows["memlab minus massif"] = [f"{gap:+.0f}" for gap in gaps]
    return markdown("Peak RSS in MB:", results.workloads, rows)


def ratio_table(
    title: str, results: Results, pairs: dict[str, tuple[str, str]], value: Callable[[str, str], float]
) -> str:
    """A row for each named pair of runners: the first one's value over the second one's."""
    rows = {}
    for name, (over, under) in pairs.items():
        if over in results.runners and under in results.runners:
            ratios = [value(workload, over) / value(workload, under) for workload in results.workloads]
            rows[name] = [f"{ratio:.2f}" for ratio in (*ratios, geometric_mean(ratios))]
    return markdown(title, [*results.workloads, "geometric mean"], rows)


def time_relative_to(base: str) -> Table:
    def table(results: Results) -> str:
        pairs = {runner: (runner, base) for runner in results.runners if runner != base}
        return ratio_table(f"Wall time as a multiple of `{base}`:", results, pairs, results.seconds)

    return table


def _named(pairs: tuple[tuple[str, str], ...]) -> dict[str, tuple[str, str]]:
    return {f"{over} / {under}": (over, under) for over, under in pairs}


def time_ratios(*pairs: tuple[str, str]) -> Table:
    return lambda results: ratio_table("Ratios of wall time:", results, _named(pairs), results.seconds)


def memory_ratios(*pairs: tuple[str, str]) -> Table:
    return lambda results: ratio_table("Ratios of peak RSS:", results, _named(pairs), results.megabytes)


def scaling(empty: str, small: str, large: str) -> Table:
    def table(results: Results) -> str:
        if not {empty, small, large} <= set(results.workloads):
            return ""
        rows = {}
        for runner in results.runners:
            start_up, short, long = (results.seconds(workload, runner) for workload in (empty, small, large))
            rows[runner] = [f"{(long - start_up) / (short - start_up):.1f}"]
        return markdown(f"Growth of wall time, start-up (`{empty}`) aside:", [f"{large} / {small}"], rows)

    return table


def bytes_per_block(base: str, empty: str) -> Table:
    """For the blocks that are live at the peak. What a runner adds to the workload `empty` does not count."""

    def table(results: Results) -> str:
        if empty not in results.workloads or base not in results.runners:
            return ""
        others = [workload for workload in results.workloads if workload != empty]
        blocks = {workload: results.samples[workload, base][0].peak_blocks for workload in others}

        def added(workload: str, runner: str) -> float:
            return results.megabytes(workload, runner) - results.megabytes(workload, base)

        rows = {
            runner: [
                f"{(added(w, runner) - added(empty, runner)) * MEGABYTE / blocks[w]:.1f}" for w in others
            ]
            for runner in results.runners
            if runner != base
        }
        rows["(live blocks)"] = [f"{blocks[workload]:,}" for workload in others]
        return markdown(f"Bytes of peak RSS for each live block, beyond `{base}`:", others, rows)

    return table


def own_figures(title: str) -> Table:
    """What the workloads measured themselves, for a stretch too short to find in their wall time."""

    def table(results: Results) -> str:
        rows = {r: [f"{results.own_figure(w, r):.0f}" for w in results.workloads] for r in results.runners}
        return markdown(title, results.workloads, rows)

    return table


def own_figures_relative_to(base: str, subject: str) -> Table:
    def table(results: Results) -> str:
        pairs = {runner: (runner, base) for runner in results.runners if runner != base}
        return ratio_table(f"{subject} as a multiple of `{base}`:", results, pairs, results.own_figure)

    return table


def own_figures_beyond(base: str, subject: str) -> Table:
    def table(results: Results) -> str:
        rows = {
            runner: [
                f"{results.own_figure(w, runner) - results.own_figure(w, base):.1f}"
                for w in results.workloads
            ]
            for runner in results.runners
            if runner != base and base in results.runners
        }
        return markdown(f"{subject}, beyond `{base}`:", results.workloads, rows)

    return table
