# SPDX-License-Identifier: GPL-2.0-or-later
"""Profiles with figures that were sampled, or not measured at all."""

import gzip
import math
import random

import pytest

from memlab.analysis.estimates import margin
from support.profiles import memlab, profile, refusal, stack, write_profile

MIB = 1 << 20
SAMPLED = {
    "sample_bytes": MIB // 2,
    "estimated": ["live", "live_blocks", "peak", "allocated", "definite"],
    "unmeasured": ["temporary", "mean_lifetime", "resident"],
}
INSPECTED = {"unmeasured": ["peak", "allocated", "temporary", "min_size", "mean_lifetime", "reallocs"]}


def site(size):
    sizes = dict.fromkeys(("live", "peak", "allocated", "reachable"), size)
    counts = dict.fromkeys(("live_blocks", "peak_blocks", "allocations", "reachable_blocks"), 800)
    return stack("keep @/src/cache.c:7", "main @/src/main.c:3", **sizes, **counts)


@pytest.fixture
def sampled(tmp_path):
    return write_profile(tmp_path / "sampled.json", site(100 * MIB), heap=SAMPLED, recorder="native")


@pytest.fixture
def inspected(tmp_path):
    return write_profile(tmp_path / "inspected.json", site(100 * MIB), heap=INSPECTED, recorder="inspect")


@pytest.mark.parametrize("view", [(), ("--flat",), ("--top-down",)])
def test_reports_mark_estimates(sampled, view):
    report = memlab("report", sampled, *view).stdout

    assert "~100.0 MiB" in report and " 100.0 MiB in" not in report
    assert "One block in about every 512.0 KiB" in report


def test_json_and_pprof_say_what_is_estimated(sampled, tmp_path):
    summary = memlab("report", sampled, "--json").json
    memlab("export", sampled, "-f", "pprof", "-o", tmp_path / "heap.gz")

    assert {"leaked", "peak_blocks", "allocations"} <= set(summary["estimated"])
    assert "temporary" not in summary["totals"]
    assert b"these are estimates" in gzip.decompress((tmp_path / "heap.gz").read_bytes())


def test_a_sum_with_an_estimate_is_an_estimate(sampled, tmp_path):
    exact = write_profile(tmp_path / "exact.json", site(MIB), process={"id": "b", "pid": 101})

    assert "~101.0 MiB" in memlab("report", sampled, exact).stdout


def test_an_estimate_passes_a_budget_only_beyond_its_doubt(sampled):
    assert "~100.0 MiB" in memlab("check", sampled, "--max-peak", "130M").stdout
    assert "may be 25.4 MiB too low" in refusal("check", sampled, "--max-peak", "120M")
    memlab("check", sampled, "--max-peak", "90M", status=1)


@pytest.mark.parametrize(
    "budget", [("--max-leaked", "0"), ("--max-allocations", "9999"), ("--max-temporary", "0")]
)
def test_no_gate_takes_what_a_sample_missed_for_zero(sampled, budget):
    assert budget[0].removeprefix("--max-") in refusal("check", sampled, *budget)


def test_growth_between_estimates_needs_room_for_both(sampled):
    gate = ("check", sampled, "--base", sampled, "--metric", "peak", "--max-growth")

    memlab(*gate, "40%")
    assert "may be over its budget" in refusal(*gate, "30%")


def test_the_margin_covers_the_truth_in_nearly_all_runs():
    heap, chance = profile(site(1), heap=SAMPLED).heap(), random.Random(1)
    misses = 0
    for samples in (1, 4, 8, 30, 200):
        for _ in range(1000):
            seen, distance = 0, chance.expovariate(1)
            while distance < samples:
                seen, distance = seen + 1, distance + chance.expovariate(1)
            misses += (samples - seen) * heap.sample_bytes > margin(heap, seen * heap.sample_bytes)

    assert misses <= math.ceil(5000 * 0.003)


@pytest.mark.parametrize("budget", ["--max-peak", "--max-allocated", "--max-allocations"])
def test_no_gate_passes_on_what_an_inspection_cannot_know(inspected, budget):
    assert "an inspection has no" in refusal("check", inspected, budget, "1000000000")


def test_every_report_opens_an_inspection(inspected, tmp_path):
    report = memlab("report", inspected).stdout
    assert "Live" in report and "peak" not in report
    assert memlab("export", inspected, "-f", "folded").stdout == f"main;keep {100 * MIB}\n"
    assert "live" in memlab("diff", inspected, inspected).stdout
    memlab("check", inspected, "--base", inspected, "--max-growth", "1%")
    memlab("html", inspected, "-o", tmp_path / "page.html")


def test_no_gate_compares_an_attach_with_a_whole_heap(inspected, tmp_path):
    attached = write_profile(tmp_path / "attached.json", site(MIB), process={"id": "b"}, recorder="attach")

    assert "only some blocks" in refusal(
        "check", attached, "--base", inspected, "-m", "live", "--max-growth", "0"
    )
