# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=use on programs whose use of each byte is known."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.checkpoints import checkpoints_of
from support.holders import holders_of
from support.use import FIGURES, SCENE_FLAGS, figures_by_function

MIB = 1 << 20

# Unread and untouched bytes. Touching is noted for four bytes at a time.
SCENES = {
    "never_touched": (1000, 1000),
    "only_cleared": (1000, 1000),
    "only_written": (1000, 0),
    "partly_read": (1000 - 101, 400),
    "freed_records": (100 * 42, 100 * 40),
    "big_buffer": (64 * MIB - 4096, 64 * MIB - 4096),
    "big_and_freed": (3 * (20 * MIB - 300 * 4), 3 * (20 * MIB - 300 * 8)),
    "filled_by_kernel": (1000, 600),
    "sent_to_kernel": (700, 700),
    "path_for_kernel": (992, 992),
    "copied": (50000 - 20001, 50000 - 20004),
    "pool_chunks": (2 * 400, 2 * 400),
    "thread_stack": (0, 0),
    "coroutine_stack": (0, 0),
}


@pytest.fixture(scope="module", params=["memlab", "program"])
def allocator(request):
    return f"--allocator={request.param}"


@pytest.fixture(scope="module")
def scenes(build, valgrind, allocator):
    program = build("use/scenes.c", *SCENE_FLAGS)
    return valgrind.memlab(program, "--track=use", allocator, "--xtree-memory=full")


def check_scenes(profile):
    found = figures_by_function(profile)
    assert {name: (found[name]["unread"], found[name]["untouched"]) for name in SCENES} == SCENES
    # All that the last block took over from the earlier ones counts once, and the copying is no use.
    grown = figures_by_function(profile, "realloc")["grown"]
    assert (grown["unread"], grown["untouched"]) == (2048000 - 100, 2048000 - 400)
    # Running code reads it. Of the 16 bytes that were copied, the function has at least 4.
    code = found["generated_code"]
    assert 4 <= code["untouched"] + 16 - code["unread"] <= 16


def test_each_site_has_its_unread_and_untouched_bytes(scenes):
    check_scenes(scenes.profile)


def test_a_native_string_function_reads_what_decides_its_result(scenes):
    found = figures_by_function(scenes.profile)
    assert found["measured"]["unread"] == 1000 - 100
    assert found["compared"]["unread"] == 1000 - 50 - 50


def test_stale_bytes_are_known_from_the_first_checkpoint_on(scenes):
    assert checkpoints_of(scenes)[1]["heaps"][0]["use"] == {}
    assert scenes.profile["heaps"][0]["use"]["stale_since"] == "checkpoint"
    found = figures_by_function(scenes.profile)
    assert [found[name]["stale"] for name in ("partly_read", "big_buffer", "freed_records")] == [
        1000,
        64 * MIB,
        0,
    ]


def test_the_xtree_has_the_figures_of_the_profile(scenes):
    totals = sum(figures_by_function(scenes.profile).values(), Counter())
    assert [scenes.xtree.totals[f"{name}B"] for name in FIGURES] == [totals[name] for name in FIGURES]


def test_the_log_names_the_places(scenes):
    assert re.search(r"64\.0 MiB \(99%\) of the 64\.0 MiB from big_buffer \(scenes\.c:\d+\)", scenes.stderr)


def check_model(run):
    expected = [[int(word) for word in line.split()] for line in run.stdout.splitlines()]
    found = [figures_by_function(profile)["modelled_allocation"] for profile in checkpoints_of(run).values()]
    assert [[figures[name] for name in FIGURES] for figures in found] == expected
    assert len(expected) == 5 and all(expected[-1])


@pytest.mark.parametrize(
    ("level", "options"),
    [
        ("-O2", []),
        ("-O0", ["--freelist-vol=0", "--native-strings=no", "--tight-code=no"]),
        ("-O2", ["--allocator=program"]),
        (
            "-O2",
            ["--track=use,losses,faults,mmap", "--call-graph=yes", "--event-log=events", "--holders-at=peak"],
        ),
    ],
    ids=["plain", "unoptimised", "program", "together"],
)
def test_random_accesses_agree_with_the_programs_own_notes(build, valgrind, level, options):
    program = build("use/model.c", level, "-fno-builtin")
    check_model(valgrind.memlab(program, "--track=use", *options, args=[len(options)]))


def check_packed_model(build, valgrind):
    """With blocks this big, marks are packed and unpacked all the time."""
    program = build("use/model.c", "-O2", "-fno-builtin", "-DMAX_SIZE=1000000")
    check_model(valgrind.memlab(program, "--track=use", "--allocator=program"))


def test_packing_loses_no_mark(build, valgrind):
    check_packed_model(build, valgrind)


def test_the_marks_of_big_buffers_are_exact_in_little_memory(build, valgrind):
    run = valgrind.memlab(build("use/scenes.c", *SCENE_FLAGS), "--track=use", args=["full"])
    resident, unread = map(int, run.stdout.split())
    found = figures_by_function(run.profile)
    assert (found["full_buffer"]["unread"], found["full_buffer"]["untouched"]) == (32 * MIB + 8, 0)
    assert found["varied_buffers"]["unread"] == unread
    # Unpacked, the marks would take 16 MiB.
    assert 64 * MIB < resident < 72 * MIB


def test_packing_does_not_trip_a_seccomp_filter(build, valgrind):
    run = valgrind.memlab(build("use/scenes.c", *SCENE_FLAGS), "--track=use", args=["filtered"])
    assert figures_by_function(run.profile)["varied_buffers"]["unread"] == int(run.stdout)


@pytest.fixture(scope="module")
def caches(build, valgrind):
    return valgrind.memlab(build("use/caches.cpp", "-O2"), "--track=use")


def holders_by_path(profile):
    return {node["path"]: node for node in holders_of(profile).walk()}


def test_walking_and_rehashing_use_only_links_and_keys(caches):
    holders = holders_by_path(checkpoints_of(caches)[4])
    # Three of the four rounds are old. A payload has 240 bytes.
    assert holders["app.cache_.entries_"]["stale"] == 3000 * 240
    # The walk does not need the link backwards.
    assert holders["app.history_"]["stale"] == 1500 * (240 + 8)
    assert holders["app.sessions_"]["stale"] < holders["app.sessions_"]["retained"] / 20


def test_a_block_is_idle_if_only_its_links_were_used(caches):
    holders = holders_by_path(checkpoints_of(caches)[4])
    assert holders["app.history_"]["idle"] == holders["app.history_"]["stale"]
    assert (holders["app.counters_"]["stale"], holders["app.counters_"]["idle"]) == (3000 * 240, 0)


def test_holders_and_sites_have_the_same_stale_bytes(caches):
    profile = checkpoints_of(caches)[4]
    by_sites = sum(figures_by_function(profile).values(), Counter())["stale"]
    assert sum(node["stale"] for node in holders_of(profile).children) == by_sites > 0


def test_the_log_names_the_holder(caches):
    line = r"MiB retained by app\.cache_\.entries_: [\d.]+ MiB \(100%\) not used since the last checkpoint"
    assert re.search(line, caches.stderr)


def test_the_log_names_an_inlined_lambda_with_its_function(caches):
    assert re.search(r"of the 1\.0 MiB from main::.*operator\(\) \(caches\.cpp:", caches.stderr)


def test_a_wait_makes_earlier_bytes_stale(build, valgrind):
    """Before each round the program waits for longer than the window."""
    run = valgrind.memlab(build("use/caches.cpp", "-O2"), "--track=use", "--stale-after=100ms", args=[150])
    profile = checkpoints_of(run)[4]
    assert profile["holders"]["use"] == {"stale_since": "time", "stale_ms": 100}
    assert holders_by_path(profile)["app.cache_.entries_"]["stale"] >= 3000 * 240


def test_nothing_is_stale_in_a_window_longer_than_the_run(build, valgrind):
    run = valgrind.memlab(build("use/caches.cpp", "-O2"), "--track=use", "--stale-after=10m")
    assert run.profile["heaps"][0]["use"] == {"stale_since": "time", "stale_ms": 600000}
    assert not any("stale" in stack for stack in run.profile["heaps"][0]["stacks"])


def test_a_record_says_how_much_of_it_is_unused(build, valgrind):
    options = ["--track=use,losses", "--show-reachable=yes", "--xml=yes", "--xml-file=log.xml"]
    run = valgrind.memlab(build("use/scenes.c", *SCENE_FLAGS), *options)
    errors = ElementTree.parse(run.folder / "log.xml").findall("error")
    (error,) = (each for each in errors if "partly_read" in [name.text for name in each.iter("fn")])
    stale, unread = (line.text for line in error.findall("auxwhat"))
    assert stale.startswith("Of these, 1000 B (100%) not used since the last checkpoint")
    assert unread == "Of these, 899 B (90%) never read, 400 B of it never written either"


def test_without_room_for_marks_the_figures_are_unknown(build, valgrind):
    run = valgrind.memlab(build("use/scenes.c", *SCENE_FLAGS), "--track=use", args=["huge"])
    assert "--track=use has no memory for the marks" in run.stderr
    assert "use" not in run.profile["heaps"][0] and "use" not in run.profile["holders"]


def test_a_pool_has_its_own_figures(build, valgrind):
    options = ["--track=use", "--track-alloc=take_from_pool:size=arg1"]
    profile = valgrind.memlab(build("use/scenes.c", *SCENE_FLAGS), *options).profile
    (pool,) = (heap for heap in profile["heaps"] if heap["name"] == "pool")
    assert [(stack["unread"], stack["untouched"], stack["stale"]) for stack in pool["stacks"]] == [
        (290, 288, 300)
    ]


def test_a_plain_run_has_no_figures(build, valgrind):
    run = valgrind.memlab(build("use/model.c", "-O2", "-fno-builtin"))
    assert not re.search('"(use|unread|untouched|stale)"', run.file("memlab.out").read_text())
    assert "UNUSED" not in run.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--stale-after=5m"], "needs --track=use"), (["--track=use", "--stale-after=0"], "a time above 0")],
)
def test_a_bad_window_is_refused(valgrind, options, cause):
    assert cause in valgrind.memlab("/bin/true", *options, status=1).stderr
