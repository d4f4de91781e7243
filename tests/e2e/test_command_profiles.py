# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports over real runs: forked workers, an MPI job, and two builds of one program."""

import re

import pytest

from support.paths import MEMLAB_COMMAND, VALGRIND, find_program, line_of
from support.profiles import memlab


def leaks_by_function(*paths, options=()):
    report = memlab("report", *paths, "--json", "--metric", "leaked", *options).json
    return report, {site["stack"][0]["function"]: site["value"] for site in report["findings"][0]["sites"]}


def test_forked_workers_count_inherited_blocks_once(build, valgrind):
    run = valgrind.memlab(build("command/workers.c"))
    paths = sorted(run.folder.glob("memlab.out.*"))
    report, leaks = leaks_by_function(*paths)
    assert leaks == {"leak_before_fork": 1000, "work": 600}
    assert [report["totals"][name] for name in ("allocations", "live", "peak")] == [5, 51_600, 51_600]
    assert [process["own_totals"]["leaked"] for process in report["processes"]] == [1000, 100, 200, 300]
    paths.remove(run.file("memlab.out"))
    assert leaks_by_function(*paths)[1] == leaks


def test_run_reports_all_the_workers(build, valgrind):
    done = valgrind.native(MEMLAB_COMMAND, "run", build("command/workers.c"))
    assert "4 processes" in done.stderr and len(re.findall(r"\n  workers \d+ \(forked\)", done.stderr)) == 3


def test_the_ranks_of_an_mpi_job(build, valgrind):
    program = build("command/ranks.c", compiler="mpicc.openmpi")
    launch = ["-n", "2", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    tool = [
        VALGRIND,
        "-q",
        "--tool=memlab",
        "--show-leak-kinds=none",
        "--memlab-out-file=rank.%q{OMPI_COMM_WORLD_RANK}",
    ]
    env = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1, "HWLOC_COMPONENTS": "-x86"}
    env |= {"OMPI_MCA_plm_rsh_agent": "false", "OMPI_MCA_oob_tcp_if_include": "lo"}
    folder = valgrind.native(find_program("mpirun.openmpi"), *launch, *tool, program, env=env).folder
    paths = folder / "rank.1", folder / "rank.0"
    report, leaks = leaks_by_function(*paths, options=["--focus", "leak_halo"])
    assert leaks == {"leak_halo": 300_000}
    by_rank = [(process["rank"], process["own_totals"]["leaked"]) for process in report["processes"]]
    assert by_rank == [("0", 100_000), ("1", 200_000)]
    each = [memlab("report", path, "--json").json["totals"]["allocated"] for path in paths]
    assert memlab("report", *paths, "--json").json["totals"]["allocated"] == sum(each)


@pytest.fixture(scope="module")
def shop(build, valgrind):
    return valgrind.memlab(build("command/shop.cpp", "-O2"))


def test_the_report_agrees_with_the_log_and_the_massif_file(shop):
    totals = memlab("report", shop.file("memlab.out"), "--json").json["totals"]
    assert (totals["definite"], totals["definite_blocks"]) == shop.log.leaks["definite"] == (5 * 1337, 5)
    assert (totals["allocations"], totals["allocated"]) == (shop.log.usage.allocs, shop.log.usage.bytes)
    assert totals["peak"] == memlab("report", shop.file("massif.out"), "--json").json["totals"]["peak"]


@pytest.mark.parametrize("flags", [["-O2"], ["-O0", "-no-pie"]])
def test_diff_and_check_across_a_rebuild(build, valgrind, shop, flags):
    old = shop.file("memlab.out")
    new = valgrind.memlab(build("command/shop.cpp", "-DREBUILT", *flags, name="shop2")).file("memlab.out")
    metrics = memlab("diff", old, new, "--json", "--top", 0).json["metrics"]
    assert metrics["leaked"] == {"old": 6685, "new": 6685, "change": 0, "grew": [], "shrank": []}
    [site] = metrics["allocations"]["grew"]
    assert (site["old"], site["new"], metrics["allocations"]["shrank"]) == (64, 96, [])
    assert site["stack"][0]["line"] > line_of("command/shop.cpp", "the peak") + 50
    assert "shop::Catalog::load" in memlab("check", new, "--base", old, "--max-growth", "5%", status=1).stdout
    memlab("check", new, "--base", old, "--max-growth", "50%")
