# SPDX-License-Identifier: GPL-2.0-or-later
"""Clean programs that memcheck's rules call leaky pass by default, and real leaks beside them are found."""

import re
import subprocess

import pytest

from support.holders import holders_of
from support.paths import PROGRAMS

MEMCHECKS_RULES = "--leak-check-heuristics=stdstring,length64,newarray,multipleinheritance"
FAIL_ON_LEAKS = "--error-exitcode=1"
ALL_KINDS = "--show-leak-kinds=all"
ABSEIL = ["-labsl_raw_hash_set", "-labsl_hash", "-labsl_city", "-labsl_low_level_hash"]


def by_rule(run):
    """{heuristic: (bytes, blocks)}"""
    lines = re.findall(r" {20}(\w+) *: ([\d,]+) bytes in ([\d,]+) blocks", run.log.text)
    return {name: (int(size.replace(",", "")), int(count.replace(",", ""))) for name, size, count in lines}


def sizes(log, *kinds):
    return {record.bytes // record.blocks for record in log.records if record.kind in kinds}


def lost(log):
    return sizes(log, "definite", "indirect")


def held(run):
    """{label: bytes retained} for the top of the tree of holders."""
    return {node["label"]: node["retained"] for node in holders_of(run.profile).children}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_tags_links_and_running_threads(build, valgrind, level):
    program = build("verdicts/layouts.c", level)
    clean = valgrind.memlab(program, FAIL_ON_LEAKS)
    rules = by_rule(clean)

    assert rules.keys() == {"tls", "tagged", "intrusive"}
    assert rules["tagged"] == (sum(range(101, 107)), 6)
    assert rules["intrusive"] == (5 * (201 + 203 + 204) + 202 + 205 + 7 * 206 + 207, 25)
    assert rules["tls"][1] >= 2  # each thread's table of variables
    assert sum(size for label, size in held(clean).items() if "'tagged'" in label) == sum(range(101, 107))
    assert "nothing (lost)" not in held(clean)

    leaky = valgrind.memlab(program, FAIL_ON_LEAKS, ALL_KINDS, args=["leak"], status=1).log
    assert lost(leaky) == {1001, 1002, 1003, 1004, 1005, 1008}
    assert 1005 not in sizes(leaky, "definite")
    assert sizes(leaky, "possible") == {1006, 1007}


def test_memchecks_rules_report_those_layouts(build, valgrind):
    log = valgrind.memlab(build("verdicts/layouts.c", "-O2"), MEMCHECKS_RULES, ALL_KINDS).log

    assert lost(log) == {104, 105, 106}
    assert sizes(log, "possible") >= {101, 102, 103, *range(201, 208)}
    assert any("allocate_dtv" in record.functions for record in log.records if record.kind == "possible")


@pytest.fixture(scope="module")
def rust_tables(tmp_path_factory):
    program = tmp_path_factory.mktemp("rust") / "tables"
    subprocess.run(
        ["rustc", "--edition=2021", "-g", PROGRAMS / "verdicts/tables.rs", "-o", program], check=True
    )
    return program


def test_rusts_hash_maps(valgrind, rust_tables):
    assert by_rule(valgrind.memlab(rust_tables, FAIL_ON_LEAKS))["controlbytes"][1] >= 4

    leaky = valgrind.memlab(rust_tables, MEMCHECKS_RULES + ",controlbytes", ALL_KINDS, args=["leak"]).log
    assert (leaky.leaks["definite"].blocks, leaky.leaks["indirect"]) == (1, (1001, 1))
    assert valgrind.memlab(rust_tables, MEMCHECKS_RULES).log.leaks["possible"].blocks > 2000


def test_abseils_hash_maps(build, valgrind):
    program = build("verdicts/tables.cpp", "-DNDEBUG", "-std=c++17", *ABSEIL)
    assert "controlbytes" in by_rule(valgrind.memlab(program, FAIL_ON_LEAKS))

    leaky = valgrind.memlab(program, FAIL_ON_LEAKS, ALL_KINDS, args=["leak"], status=1).log
    assert (leaky.leaks["definite"].blocks, leaky.record(1001).kind) == (1, "indirect")
    assert leaky.leaks["possible"].blocks == 0


def test_stack_that_is_known_by_its_end(build, valgrind):
    program = build("verdicts/end_pointers.c")
    clean = valgrind.memlab(program, FAIL_ON_LEAKS)

    assert by_rule(clean) == {"endpointer": (200, 1)}
    assert [size for label, size in held(clean).items() if "'stack'" in label] == [200 + 101]
    assert lost(valgrind.memlab(program, args=["leak"]).log) == {1001, 1002}
    assert lost(valgrind.memlab(program, MEMCHECKS_RULES, ALL_KINDS).log) >= {101}


def test_blocks_that_only_the_kernel_holds(build, valgrind):
    program = build("verdicts/kernel.c", "-O2", "-luring")
    clean = valgrind.memlab(program, FAIL_ON_LEAKS, "--holders=20")

    assert {label: size for label, size in held(clean).items() if "kernel" in label} == {
        "the kernel, as epoll data": 101 + 102 + 103,
        "the kernel, as the signal stack of thread 1": 70000,
        "the kernel, as the robust list of thread 1": 201,
        "the kernel, as the exit word of thread 1": 202,
        "the kernel, as values of timers": 301,
        "the kernel, as notices of message queues": 302,
        "the kernel, as values of queued signals": 303,
        "the kernel, as aio requests": 401,
        "the kernel, as io_uring requests": 501 + 502,
    }
    leaky = valgrind.memlab(program, FAIL_ON_LEAKS, args=["leak"], status=1).log
    assert lost(leaky) == {*range(1001, 1011), 70001, 70002}
    assert lost(valgrind.memlab(program, MEMCHECKS_RULES).log) >= {101, 102, 103, 201, 301, 302, 501, 70000}


def test_blocks_that_other_threads_held_at_a_fork(build, valgrind):
    plugin = str(build("verdicts/plugin_variable.c", "-shared", "-fPIC"))

    def child(*options, args=()):
        program = build("verdicts/forking.c", "-O2", "-ldl")
        run = valgrind.memlab(program, ALL_KINDS, *options, args=[plugin, *args])
        pid, status = map(int, run.stdout.split())
        return run.log_of(pid), status

    log, status = child(FAIL_ON_LEAKS)
    assert (status, sizes(log, "reachable") >= {101, 102, 103, 104, 105}) == (0, True)
    assert lost(child(args=["leak"])[0]) == {1001, 1002}
    assert lost(child(MEMCHECKS_RULES)[0]) == {101, 102, 103, 104, 105}
