# SPDX-License-Identifier: GPL-2.0-or-later
"""Growth against work done, over several workers, by holders whose sharers change, and as a gate."""

import itertools

import pytest
from test_holder_reports import node, root, tree

from memlab.errors import MemlabError
from memlab.units import format_work_rate, parse_rate
from support.profiles import memlab, refusal, stack, write_profile

KIB, MIB = 1 << 10, 1 << 20


def write_series(folder, moments, *, pid=1, first_ms=1000, process=None):
    """Each moment has `sites` with their live bytes, and may have holders, a label and counts of work."""
    paths = []
    for number, moment in enumerate(moments, 1):
        stacks = [stack(f"{name} @/a.c:1", live=size) for name, size in moment["sites"].items()]
        stacks += [stack("buffer @/a.c:9", allocations=moment.get("frees", 0)), *moment.get("stacks", ())]
        paths.append(
            write_profile(
                folder / f"p.{pid}.{number:04}",
                *stacks,
                process={"id": str(pid), "pid": pid, **(process or {})},
                ending={"kind": "checkpoint", "number": number, "label": moment.get("label", "")},
                elapsed_ms=first_ms + 1000 * (number - 1),
                instructions=moment.get("instructions", 0),
                **({"holders": moment["holders"]} if "holders" in moment else {}),
            )
        )
    return paths


def growth(paths):
    return memlab("report", *paths, "--json").json["growth"]


def steady(rows):
    return [row for row in rows if row["shape"] == "steady"]


TRAFFIC = {
    "slows": [500] * 8 + [50] * 8,
    "stops": [500] * 6 + [0] * 10,
    "fades": [round(900 * 0.7**second) for second in range(16)],
    "pauses": [500] * 6 + [0] * 6 + [10] * 4,
}
COUNTS = {
    "allocation": lambda served: {"frees": served},
    "instruction": lambda served: {"instructions": served},
    "request": lambda served: {"label": f"after {served:,} requests"},
}


@pytest.mark.parametrize("unit", COUNTS)
@pytest.mark.parametrize("traffic", TRAFFIC)
def test_a_leak_for_each_request_is_steady_whatever_the_traffic_does(tmp_path, traffic, unit):
    moments = [
        {"sites": {"leak": 2 * KIB * served, "cache": KIB * min(served, 1200)}, "instructions": served}
        | COUNTS[unit](served)
        for served in itertools.accumulate(TRAFFIC[traffic])
    ]
    found = growth(write_series(tmp_path, moments))
    [site] = steady(found["sites"])
    assert (site["stack"][0]["function"], site["bytes_per_unit"]) == ("leak", pytest.approx(2 * KIB))
    assert (found["shape"], found["unit"], found["bytes_per_second"]) == (
        "steady",
        unit,
        site["bytes_per_second"],
    )
    without_work = [{"sites": each["sites"]} for each in moments]
    assert not steady(growth(write_series(tmp_path, without_work))["sites"])


@pytest.mark.parametrize("frees_later", [0, 10])
def test_a_start_up_that_is_most_of_the_work_is_no_growth(tmp_path, frees_later):
    moments = [
        {
            "sites": {"load": MIB * min(second, 6)},
            "frees": 1000 * min(second, 6) + frees_later * second,
            "instructions": 1000 * min(second, 6) + 30 * second,
        }
        for second in range(1, 21)
    ]
    assert growth(write_series(tmp_path, moments))["shape"] == "levelled"


def test_the_headline_agrees_with_the_rows(tmp_path):
    def moments(leak):
        return [
            {"sites": {"tables": 9 * MIB * min(at, 1), "batch": MIB * (at % 4), "leak": leak * at}}
            for at in range(18)
        ]

    assert growth(write_series(tmp_path, moments(0)))["shape"] == "fluctuating"
    paths = write_series(tmp_path, moments(5 * KIB))
    assert (growth(paths)["shape"], growth(paths)["bytes_per_second"]) == ("steady", 5 * KIB)
    assert "+5.0 KiB/s  in all\n" in memlab("report", *paths).stdout


def worker(folder, pid, leak, **fields):
    inherited = stack("config @/a.c:5", live=MIB, inherited=True)
    moments = [
        {
            "sites": {"leak": leak * at, "pool": MIB},
            "frees": 10 * at,
            "stacks": [inherited],
            "holders": tree(root("global 'sessions'", node("leak (a.c:1)", leak * at))),
        }
        for at in range(1, 9)
    ]
    return write_series(folder, moments, pid=pid, process={"forked_from": "1"}, **fields)


def test_the_growers_of_all_workers_are_summed(tmp_path):
    paths = [path for pid, leak in ((2, 10), (3, 30), (4, 0)) for path in worker(tmp_path, pid, leak * KIB)]
    found = growth(paths)
    [site], [holder] = steady(found["sites"]), steady(found["holders"])
    for row in (site, holder):
        assert (row["bytes_per_second"], row["bytes_per_unit"], row["processes"]) == (40 * KIB, 2 * KIB, 2)
        assert row["values"] == [40 * KIB * at for at in range(1, 9)]
    assert found["values"][0] == 3 * MIB + 40 * KIB
    text = memlab("report", *paths).stdout
    assert text.count("Steady growth") == 1 and "+2.0 KiB/allocation, in 2 processes" in text
    memlab("check", *paths, "--max-steady", "35K/s", status=1)


def test_more_workers_are_no_growth_and_a_replacement_does_not_double_the_rate(tmp_path):
    level = [path for pid in range(2, 10) for path in worker(tmp_path, pid, 0, first_ms=5000 * pid)]
    assert growth(level)["shape"] != "steady"
    ended = write_profile(tmp_path / "p.20", process={"id": "20", "pid": 20}, elapsed_ms=8500)
    paths = [*worker(tmp_path, 20, 10 * KIB), ended, *worker(tmp_path, 21, 10 * KIB, first_ms=9000)]
    assert growth(paths)["bytes_per_second"] == 10 * KIB


def held(size, *others, part=1):
    """The list of `sessions`, of which the `others` reach a part."""

    def blocks(size):
        return node("make (a.c:3)", 0, node("add (a.c:4)", size))

    names = [f"global '{name}' (a.c:1)" for name in ("sessions", *others)]
    if not others:
        return [root(names[0], blocks(size))]
    label = f"shared by {' and '.join(names)}"
    if part == 1:
        return [root(label, blocks(size), kind="shared", holders=names)]
    shared = root(label, node("add (a.c:4)", int(size * part)), kind="shared", holders=names)
    return [root(names[0], blocks(size - int(size * part))), shared]


@pytest.mark.parametrize(
    "sharers, part", [([(), ("a",), ("b",)], 1), ([("a",), ("b",), ("a", "b")], 1), ([(), ("a",)], 0.75)]
)
def test_a_structure_stays_one_series_when_its_sharers_change(tmp_path, sharers, part):
    moments = [
        {"sites": {}, "holders": tree(*held(100 * KIB * at, *others, part=part))}
        for at, others in zip(range(1, 13), itertools.cycle(sharers))
    ]
    paths = write_series(tmp_path, moments)
    [holder] = growth(paths)["holders"]
    assert holder["values"] == [100 * KIB * at for at in range(1, 13)]
    assert "'sessions'" in holder["path"][0] and holder["sometimes_shared"]
    for old, new in itertools.pairwise(paths[:4]):
        retained = memlab("diff", old, new, "--json").json["metrics"]["retained"]
        assert ([each["change"] for each in retained["grew"]], retained["shrank"]) == ([100 * KIB], [])


def server(users, logs):
    """Two members whose nodes come from one line; what hangs from those is no branch of its own."""
    members = [
        node(
            "push (a.c:2)", size, node("key (a.c:3)", size), node("value (a.c:4)", size), member=name, id=name
        )
        for name, size in (("users", users), ("logs", logs))
        if size
    ]
    return tree(root("global 'server'", *members, node("init (a.c:9)", MIB)))


def test_two_growing_branches_each_get_their_own_share(tmp_path):
    moments = [{"sites": {}, "holders": server(10 * KIB * at, 4 * KIB * at)} for at in range(1, 9)]
    paths = write_series(tmp_path, moments)
    assert [each["bytes_per_second"] for each in steady(growth(paths)["holders"])] == [30 * KIB, 12 * KIB]
    gate = memlab("check", *paths, "--max-steady", "1M/h", status=1).stdout
    assert "over the budget of 1M/h, most in global 'server'" in gate and "in .logs" in gate


def test_a_branch_that_vanished_does_not_hide_one_that_grew(tmp_path):
    old = write_profile(tmp_path / "old", holders=server(KIB, 5 * KIB))
    new = write_profile(tmp_path / "new", holders=server(6 * KIB, 0), process={"id": "b"})
    retained = memlab("diff", old, new, "--json").json["metrics"]["retained"]
    assert [(each["old"] // KIB, each["new"] // KIB) for each in retained["grew"] + retained["shrank"]] == [
        (3, 18),
        (15, 0),
    ]


def test_a_soak_test_fails_on_steady_growth(tmp_path):
    moments = [
        {"sites": {"leak": 10 * KIB * at}, "label": f"jobs={100 * at}", "frees": 1000 * at} for at in range(8)
    ]
    paths = write_series(tmp_path, moments)
    for enough, too_little in (("10K/s", "599K/min"), ("103/job", "102/job"), ("11K/1000 allocations", "0")):
        memlab("check", *paths, "--max-steady", enough)
        assert "leak (a.c:1)" in memlab("check", *paths, "--max-steady", too_little, status=1).stdout
    memlab("check", *paths, "--max-steady", "0", "--ignore", "leak")
    assert "do not count 'request'; give it for each job" in refusal(
        "check", *paths, "--max-steady", "1/request"
    )
    assert "needs 4 checkpoints of one process, not 3" in refusal("check", *paths[:3], "--max-steady", "0")


def test_rates_as_typed_and_as_shown():
    assert [parse_rate(each)[:2] for each in ("1 MiB/10 minutes", "2K/Queries")] == [
        (MIB / 600, ""),
        (2 * KIB, "query"),
    ]
    for bad in ("10K", "/s", "1/0s", "1/0 jobs", "-1/s", "1/s/s"):
        with pytest.raises(MemlabError):
            parse_rate(bad)
    assert [format_work_rate(rate, "job") for rate in (2048, 2.5, 0.004)] == [
        "+2.0 KiB/job",
        "+2.5 B/job",
        "+4 B/1,000 jobs",
    ]
