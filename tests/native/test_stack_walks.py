# SPDX-License-Identifier: GPL-2.0-or-later
"""The recorder's stacks equal libgcc's and the Valgrind tool's, and no stack makes a walk fault."""

from collections import Counter

import pytest

from support.native_parts import counts_in, hard_stacks, stack_checker

REAL_PROGRAMS = {
    "python": ["/usr/bin/python3", "-c", "import decimal, json, sqlite3; json.dumps([{1: 'a' * 600}] * 999)"],
    "perl": ["perl", "-e", "my %table; $table{$_} = [$_] for 1 .. 2000"],
}


@pytest.mark.parametrize(("compiler", "level"), [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O2")])
def test_hard_stacks_equal_those_of_libgcc(build, valgrind, compiler, level):
    program, *plugins = hard_stacks(build, level, compiler=compiler)
    counts = counts_in(valgrind.native(program, *plugins).stderr)
    assert counts["wrong"] == 0
    assert counts["recalled"] > 200 and counts["walked"] > 1000 and counts["interrupted"] > 300


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_real_programs_have_the_stacks_of_libgcc_and_need_few_walks(build, valgrind, name):
    program, *args = REAL_PROGRAMS[name]
    counts = counts_in(valgrind.native(program, *args, env={"LD_PRELOAD": stack_checker(build)}).stderr)
    assert counts["wrong"] == 0 and counts["frames"] > 5 * counts["recalled"] > 5 * counts["walked"]


def own_stacks(run):
    """Without the frames of libc, where only one of the two may pass through a wrapper."""
    frames, found = run.profile["frames"], Counter()
    for row in run.profile["heaps"][0]["stacks"]:
        shown = [frames[index] for index in row["frames"]]
        if shown and "/lib" not in shown[0].get("object", ""):
            own = [frame for frame in shown if "/lib" not in frame.get("object", "")]
            found[tuple((frame.get("function"), frame.get("line")) for frame in own)] += row["allocated"]
    return found


def test_plugins_in_turn_have_the_stacks_of_the_valgrind_tool(build, valgrind, native):
    names = ("outer", "plugin_a", "plugin_b", "plugin_c", "plugin_d")
    libraries = [
        build("sites/plugin.c", "-shared", "-fPIC", f"-DENTRY={name}", name=f"{name}.so") for name in names
    ]
    host, args = build("sites/plugin_host.c", "-ldl"), [10, *libraries]
    run = native.memlab(host, args=args, status=None)  # it ends with a bad free
    assert len(set(run.stdout.split())) < len(names) - 1, "no two plugins shared an address"
    assert own_stacks(run) == own_stacks(valgrind.memlab(host, args=args))
    assert {stack[0][0] for stack in own_stacks(run)} >= set(names[1:])
    fewer = native.memlab(host, args=[2, *libraries], status=None)
    assert len(run.profile["heaps"][0]["stacks"]) == len(fewer.profile["heaps"][0]["stacks"])
