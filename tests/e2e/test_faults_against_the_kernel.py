# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=faults counts what the kernel counts natively: after advice, locks, forks and system calls."""

import collections

import pytest

from support.running import load_profile


def test_each_way_of_using_pages_has_the_kernels_count(build, valgrind):
    program = build("residency/kernel_faults.c", "-O1", "-Wl,-z,now")
    by_kernel = {
        name: int(count) for name, count in map(str.split, valgrind.native(program).stdout.splitlines())
    }
    by_memlab = collections.Counter()
    for path in valgrind.memlab(program, "--track=faults").folder.glob("memlab.out.*"):
        profile = load_profile(path)
        (heap,) = (each for each in profile["heaps"] if each["name"] == "faults")
        for stack in heap["stacks"]:
            for function in {profile["frames"][index].get("function") for index in stack["frames"]}:
                by_memlab[function] += 0 if stack.get("inherited") else stack["allocations"]

    assert len(by_kernel) == 20 and by_kernel["read_then_write"] >= 400
    # The kernel also counts the pages of code that runs for the first time.
    assert {name: by_memlab[name] for name in by_kernel} == pytest.approx(by_kernel, abs=10)
