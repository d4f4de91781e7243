# SPDX-License-Identifier: GPL-2.0-or-later
"""The command reads what real massif writes."""

import pytest

from memlab.readers import read_profile
from support.paths import line_of
from support.profiles import memlab, refusal


@pytest.mark.parametrize(
    "options",
    [[], ["--time-unit=B", "--detailed-freq=1", "--threshold=0"], ["--time-unit=ms", "--stacks=yes"]],
)
def test_the_peak_and_the_timeline_are_massifs(build, valgrind, options):
    run = valgrind.massif(build("command/shop.cpp", "-O2"), *options)
    report = memlab("report", run.file("massif.out"), "--json").json
    assert report["totals"]["peak"] == run.massif.peak.heap
    site = report["findings"][0]["sites"][0]
    assert site["stack"][0]["line"] == line_of("command/shop.cpp", "the peak")
    assert 32 * 65536 <= site["value"] <= run.massif.peak.tree.bytes_in("shop::Catalog::load(int)")
    timeline = read_profile(str(run.file("massif.out"))).heap().timeline
    assert [(point.time, point.live) for point in timeline] == [
        (s.time, s.heap) for s in run.massif.snapshots
    ]
    assert [point.top is None for point in timeline] == [s.tree is None for s in run.massif.snapshots]
    assert all(
        sum(size for _, size in point.top) == point.live for point in timeline if point.top is not None
    )


def test_a_program_that_never_frees_has_a_peak_although_massif_marks_none(build, valgrind):
    path = valgrind.massif(build("command/workers.c"), "--detailed-freq=2").file("massif.out")
    assert "heap_tree=peak" not in path.read_text()
    report = memlab("report", path, "--json").json
    assert report["totals"] == {"peak": 51_000}
    sites = [(site["stack"][0]["function"][:7], site["value"]) for site in report["findings"][0]["sites"]]
    assert sites == [("main", 50_000), ("(growth", 1000)]
    assert "has no 'allocations'; it has peak" in refusal("report", path, "--metric", "allocations")


def test_pages_as_heap(build, valgrind):
    run = valgrind.massif(build("command/shop.cpp", "-O2"), "--pages-as-heap=yes")
    report = memlab("report", run.file("massif.out"), "--json").json
    assert (report["heap"], report["totals"]["peak"]) == ("pages", max(s.heap for s in run.massif.snapshots))


def test_diff_across_a_rebuild(build, valgrind):
    old, new = (
        valgrind.massif(build("command/shop.cpp", *flags), "--threshold=0")
        for flags in (["-O2"], ["-O0", "-DREBUILT"])
    )
    peak = memlab("diff", old.file("massif.out"), new.file("massif.out"), "--json").json["metrics"]["peak"]
    assert peak["grew"][0]["stack"][0]["function"] == "shop::Catalog::load(int)"
    assert 16 * 65536 <= peak["grew"][0]["change"] < 17 * 65536


@pytest.mark.parametrize("options, heaps", [([], ["malloc", "stacks"]), (["--heap=no"], ["stacks"])])
def test_the_stacks_have_their_own_peak(build, valgrind, options, heaps):
    run = valgrind.massif(build("command/shop.cpp", "-O2"), "--stacks=yes", *options)
    path, sizes = run.file("massif.out"), [snapshot.stacks for snapshot in run.massif.snapshots]
    report = memlab("report", path, "--json", *(["--heap", "stacks"] if "malloc" in heaps else [])).json
    assert report["heaps"] == heaps
    assert report["totals"]["peak"] == max(sizes) > 0
    assert [point.live for point in read_profile(str(path)).heap("stacks").timeline] == sizes
