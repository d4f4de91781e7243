# SPDX-License-Identifier: GPL-2.0-or-later
"""Every leak option gives memcheck's records, summaries and exit status."""

import pytest
from comparing import ALL_KINDS, compile_dropin, every_build, every_cxx_build, same_as_memcheck, verdicts

from support.callgrind import parse_callgrind

HEURISTICS = {"stdstring": 125, "length64": 208, "newarray": 320}
ACCESS_OPTIONS = [
    "--track-origins=yes",
    "--undef-value-errors=yes",
    "--partial-loads-ok=no",
    "--expensive-definedness-checks=yes",
    "--workaround-gcc296-bugs=no",
    "--ignore-range-below-sp=8192-8189",
]


@pytest.fixture(scope="module")
def kinds(build):
    return compile_dropin(build, "kinds.c")


@every_build
def test_every_kind_from_every_allocator(valgrind, build, variant):
    run = same_as_memcheck(valgrind, compile_dropin(build, "kinds.c", variant), ALL_KINDS)

    assert verdicts(run, 201, 202, 206, 207, 301, 304) == ["reachable"] * 6
    assert verdicts(run, 203, 204, 210) == ["possible", "possible", "indirect"]
    assert verdicts(run, 208, 302, 303, 305) == ["definite"] * 4
    assert run.log.record(501).functions == ["malloc", "inlined_leaker", "lose_inlined", "main"]


def test_a_clang_build(valgrind, build):
    run = same_as_memcheck(valgrind, build("dropin/kinds.c", "-O2", compiler="clang"), ALL_KINDS)

    assert verdicts(run, 201, 203, 210, 208) == ["reachable", "possible", "indirect", "definite"]


@pytest.mark.parametrize(
    ("options", "shown", "status"),
    [
        ("", "definite possible", 9),
        ("--leak-check=no", "", 0),
        ("--leak-check=summary", "", 0),
        ("--leak-check=yes -q --show-possibly-lost=no", "definite", 9),
        ("--show-leak-kinds=indirect,reachable --errors-for-leak-kinds=none", "indirect reachable", 0),
        ("--show-leak-kinds=none --errors-for-leak-kinds=reachable", "", 9),
        ("--show-reachable=yes --errors-for-leak-kinds=all", "definite indirect possible reachable", 9),
        ("--show-leak-kinds=all --show-reachable=no", "definite indirect possible", 9),
        ("--show-leak-kinds=none --show-possibly-lost=yes", "possible", 9),
    ],
)
def test_what_is_shown_and_what_is_an_error(valgrind, kinds, options, shown, status):
    run = same_as_memcheck(valgrind, kinds, "--error-exitcode=9", *options.split(), status=status)

    assert {record.kind for record in run.log.records} == set(shown.split())


@pytest.mark.parametrize(
    ("option", "blocks_per_record"),
    [
        ("--leak-resolution=low", [7]),
        ("--leak-resolution=med", [1, 1, 5]),
        ("--num-callers=3", [1, 6]),
        ("--num-callers=7", [1, 1, 1, 1, 1, 2]),
        ("--num-callers=100", [1] * 7),
    ],
)
def test_merging_of_stacks(valgrind, build, option, blocks_per_record):
    # A merged record shows the stack of its lowest block, so the frames beyond the merge depth are cut off.
    depth = {"--leak-resolution=low": ["--num-callers=2"], "--leak-resolution=med": ["--num-callers=4"]}
    program = compile_dropin(build, "kinds.c", "c-O0")
    runs = [same_as_memcheck(valgrind, program, ALL_KINDS, option, *depth.get(option, []))]
    if option in depth:
        runs += [valgrind.memlab(program, ALL_KINDS, option), valgrind.memcheck(program, ALL_KINDS, option)]

    for run in runs:
        assert [record.headline for record in run.log.records] == [r.headline for r in runs[0].log.records]
        recursive = [record.blocks for record in run.log.records if "lose_at_depth" in record.functions]
        assert recursive == blocks_per_record


@pytest.mark.parametrize("mode", ["alloc", "alloc-then-free", "free", "none"])
def test_keep_stacktraces(valgrind, kinds, mode):
    run = same_as_memcheck(valgrind, kinds, ALL_KINDS, f"--keep-stacktraces={mode}")

    assert (len(run.log.records) == 4) == (mode in ("free", "none"))


def test_ignore_ranges_and_frames_below_main(valgrind, kinds):
    options = ["--ignore-ranges=0x30000000-0x30000fff", "--show-below-main=yes"]
    run = same_as_memcheck(valgrind, kinds, ALL_KINDS, *options)

    assert verdicts(run, 301, 304) == ["reachable", "definite"]
    assert run.log.record(301).functions[-1] != "main"


def test_fills_alignment_and_delayed_reuse(valgrind, build):
    options = ["--malloc-fill=0xaa", "--free-fill=0xbb", "--alignment=128", "--freelist-big-blocks=500"]
    program = compile_dropin(build, "fill.c")
    expected = "not reused\nfresh aa aa\ngrown 01 aa aa\nfreed bb bb\nzeroed 00 00\naligned to 128: 1\n"

    assert valgrind.memcheck(program, *options).stdout == expected
    assert valgrind.memlab(program, *options).stdout == expected


def test_freelist_vol_0_reuses_at_once(valgrind, build):
    for tool in (valgrind.memcheck, valgrind.memlab):
        run = tool(compile_dropin(build, "fill.c"), "--freelist-vol=0", ALL_KINDS)

        assert run.stdout.startswith("reused\n")
        assert verdicts(run, 777) == ["reachable"]


def test_without_freeres_the_libraries_keep_their_blocks(valgrind, build):
    program = compile_dropin(build, "heuristics.cpp", "c++-O2")
    run = same_as_memcheck(valgrind, program, ALL_KINDS, "--run-libc-freeres=no", "--run-cxx-freeres=no")

    assert run.log.leaks["reachable"].bytes > 70_000


@pytest.mark.parametrize(("ending", "keep"), [("stay", "no"), ("close", "yes"), ("close", "no")])
def test_leaks_from_a_loaded_library(valgrind, build, ending, keep):
    plugin = build("dropin/plugin.c", "-shared", "-fPIC")
    host = compile_dropin(build, "plugin_host.c")
    run = same_as_memcheck(valgrind, host, ALL_KINDS, f"--keep-debuginfo={keep}", args=[plugin, ending])

    assert verdicts(run, 601, 602) == ["definite", "reachable" if ending == "stay" else "definite"]
    assert run.log.record(601).functions[1] == ("???" if (ending, keep) == ("close", "no") else "plugin_work")


@every_cxx_build
def test_all_heuristics_are_on_by_default(valgrind, build, variant):
    run = same_as_memcheck(valgrind, compile_dropin(build, "heuristics.cpp", variant), ALL_KINDS)

    assert verdicts(run, *HEURISTICS.values(), 77, 408) == ["reachable"] * 5
    assert verdicts(run, 126, 216, 8) == ["possible", "possible", "definite"]
    assert "multipleinheritance: 88 bytes in 1 blocks" in run.log.text


@pytest.mark.parametrize("chosen", ["none", "stdstring,newarray", "length64,multipleinheritance"])
def test_a_choice_of_heuristics(valgrind, build, chosen):
    program = compile_dropin(build, "heuristics.cpp", "c++-O2")
    run = same_as_memcheck(valgrind, program, ALL_KINDS, f"--leak-check-heuristics={chosen}")

    for name, size in HEURISTICS.items():
        # A length of 200 is also a count of 200 one-byte elements.
        passes = name in chosen or (name == "length64" and "newarray" in chosen)
        assert verdicts(run, size) == ["reachable" if passes else "possible"]


@pytest.mark.parametrize("variant", ["c-O0", "c++-O2"])
def test_xtree_leak(valgrind, build, variant):
    program = compile_dropin(build, "kinds.c", variant)
    options = ["--xtree-leak=yes", "--xtree-leak-file=leaks.%p"]
    runs = [tool(program, *options) for tool in (valgrind.memlab, valgrind.memcheck)]
    ours, theirs = (parse_callgrind(run.file("leaks")) for run in runs)

    assert runs[0].log.records == runs[1].log.records == []
    assert runs[0].log.leaks == runs[1].log.leaks
    assert ours.events == theirs.events
    assert +ours.totals == +theirs.totals
    assert ours.self_costs["malloc"]["DB"] > 3_000_000
    for function in ("malloc", "calloc", "realloc", "main", "point_in_every_way", "lose_ring"):
        assert +ours.inclusive(function) == +theirs.inclusive(function), function


def test_options_about_reads_and_writes_are_accepted_with_one_notice(valgrind, kinds):
    plain = valgrind.memlab(kinds)
    run = valgrind.memlab(kinds, *ACCESS_OPTIONS)

    assert run.log.leaks == plain.log.leaks
    assert "does not check" not in plain.stderr
    assert len([line for line in run.stderr.splitlines() if "does not check" in line]) == 1


@pytest.mark.parametrize(
    "option",
    ["--leak-check=often", "--show-leak-kinds=lost", "--leak-check-heuristics=guess", "--leak-resolution=4"],
)
def test_a_bad_value_is_refused_by_name(valgrind, kinds, option):
    for tool in (valgrind.memcheck, valgrind.memlab):
        assert option in tool(kinds, option, status=1).stderr
