# SPDX-License-Identifier: GPL-2.0-or-later
"""A program runs a random workload, walks its own heap, and compares that with the blocks that it holds."""

import pytest

from support.walks import KNOWN_SYSTEMS, System, Walks, is_exact, library, run

OLD_GLIBC, NEW_GLIBC = System("amd64", "bullseye"), System("amd64", "trixie")
OLD_JEMALLOC, NEW_JEMALLOC = System("amd64", "bullseye", "jemalloc"), System("amd64", "bookworm", "jemalloc")
MISSING, DAMAGED, CHANGING = range(3)
LIBRARIES = "/usr/lib/x86_64-linux-gnu"


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    return Walks(tmp_path_factory.mktemp("walks"))


def assert_exact(results):
    assert [result for result in results.values() if not is_exact(result)] == []
    assert results["end"]["expected"] > 1000


@pytest.mark.parametrize("system", KNOWN_SYSTEMS, ids=str)
def test_the_walk_finds_exactly_the_live_blocks(walks, system):
    results = walks.run(system, calls=3000, slots=5000, fork=True)

    assert_exact(results)
    assert results["end"]["allocator"] == KNOWN_SYSTEMS[system]
    assert results["end"]["arenas"] > 1 and results["child"]["expected"] == results["end"]["expected"]
    assert results["start"]["expected"] < 10


@pytest.mark.parametrize("system", [OLD_GLIBC, NEW_GLIBC], ids=str)
@pytest.mark.parametrize(
    "settings",
    [
        {"bulk": 800},
        {"sbrk_every": 200},
        {"block_break_at": 500},
        {"sbrk_every": 100, "block_break_at": 1500},
    ],
    ids=["several heaps", "foreign sbrk", "failing sbrk", "both"],
)
def test_arenas_in_pieces(walks, system, settings):
    assert_exact(walks.run(system, calls=4000, threads=1, **settings))


@pytest.mark.parametrize(
    "tunable",
    ["tcache_count=0", "tcache_count=500", "tcache_max=200", "mxfast=160", "mmap_threshold=0", "perturb=33"]
    + ["arena_max=1", "hugetlb=1", "hugetlb=2"],
)
def test_tunables_of_glibc(walks, tunable):
    env = {"GLIBC_TUNABLES": f"glibc.malloc.{tunable}"}
    assert_exact(walks.run(NEW_GLIBC, env=env, calls=2000, threads=2, plain=True))


@pytest.mark.parametrize(
    "option",
    ["tcache:false", "tcache_max:8", "tcache_max:4000000", "retain:false", "dss:primary", "hpa:true"]
    + ["cache_oblivious:false", "slab_sizes:1-4096:17", "san_guard_large:2,san_guard_small:2"],
)
def test_options_of_jemalloc(walks, option):
    assert_exact(walks.run(NEW_JEMALLOC, env={"MALLOC_CONF": option}, calls=2000, threads=2))


@pytest.mark.parametrize(
    "option",
    ["tcache_ncached_max:8-8:0|64-64:0", "cache_oblivious:false", "disable_large_size_classes:false"],
)
def test_options_since_jemalloc_5_3_1(walks, option):
    system = System("amd64", "forky", "jemalloc")
    assert_exact(walks.run(system, env={"MALLOC_CONF": option}, calls=2000, threads=2))


def test_the_empty_caches_of_threads_that_a_fork_left_behind_are_no_blocks(walks):
    env = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"}
    assert_exact(walks.run(NEW_GLIBC, env=env, calls=2000, fork=True))


def test_a_stripped_jemalloc_inside_the_program(walks):
    program = walks.folder / "with-jemalloc"
    run("gcc", *walks.objects("amd64"), f"{LIBRARIES}/libjemalloc_pic.a", "-lm", "-s", "-o", program)
    results = walks.run(System("amd64", "trixie"), program=program, calls=3000)

    assert_exact(results)
    assert results["end"]["allocator"].startswith("jemalloc 5.")


def test_free_bytes_are_those_of_mallinfo(walks):
    env = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}  # mallinfo takes cached chunks for live ones
    results = walks.run(NEW_GLIBC, env=env, calls=3000, totals=True)

    assert results["end"]["free"] == results["totals"]["free"]
    assert 0 < results["end"]["resident_free"] < results["end"]["free"]


def test_live_bytes_are_those_of_mallctl(walks):
    results = walks.run(NEW_JEMALLOC, env={"MALLOC_CONF": "tcache:false"}, calls=3000, threads=1, totals=True)
    assert results["end"]["live"] == results["totals"]["live"]


@pytest.mark.parametrize("system", [OLD_GLIBC, NEW_GLIBC], ids=str)
def test_damage_is_counted_and_invents_no_block(walks, system):
    results = walks.run(system, threads=0, plain=True, lost_pages=4, overflows=4)

    for name, cause in ("lost_pages", MISSING), ("overflows", DAMAGED):
        result = results[name]
        assert (result["refusal"], result["invented"], result["missed"]) == ("", 0, 0)
        assert result["unread_bytes"][cause] > 0 and 0 < result["unread"] < result["expected"]


@pytest.mark.parametrize("system", [NEW_GLIBC, OLD_JEMALLOC, NEW_JEMALLOC], ids=str)
def test_a_walk_in_the_middle_of_a_call_invents_no_block(walks, system):
    results = walks.run(system, threads=0, calls=3000, slots=1000, plain=True, stepped_calls=60, stride=40)
    steps = results.pop("steps")

    assert list(results) == ["start", "end"], "the others are the instructions at which the walk was wrong"
    assert steps["walks"] > 100 and steps["doubtful"] > 0 and steps["wrong"] == 0


@pytest.mark.parametrize(
    ("system", "name"),
    [
        (System("amd64", "forky"), "the process uses glibc 2.4"),
        (System("amd64", "forky", "static"), "is not that of glibc 2.31 to 2.41"),
        (System("amd64", "bookworm", f"{LIBRARIES}/libtcmalloc_minimal.so.4"), "the process uses tcmalloc"),
        (System("amd64", "bookworm", f"{LIBRARIES}/libmimalloc.so.2"), "the process uses mimalloc"),
    ],
    ids=["newer glibc", "newer static glibc", "tcmalloc", "mimalloc"],
)
def test_an_unknown_allocator_is_refused_by_name(walks, system, name):
    result = walks.run(system, calls=100, threads=0)["end"]
    assert name in result["refusal"] and (result["live"], result["allocator"]) == (0, "")


def test_an_unknown_version_of_jemalloc_is_refused_by_name(walks, tmp_path):
    known = library("amd64", "bookworm", "libjemalloc.so.2").read_bytes()
    (tmp_path / "libjemalloc.so.2").write_bytes(known.replace(b"5.3.0-0-g", b"5.9.0-0-g"))
    result = walks.run(System("amd64", "bookworm", tmp_path / "libjemalloc.so.2"), calls=100, threads=0)[
        "end"
    ]
    assert "the process uses jemalloc 5.9.0" in result["refusal"]
