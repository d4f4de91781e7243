# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs that abuse the heap get errors and right numbers; programs with no allocator get the truth."""

import re

import pytest

from support.paths import line_of

INVALID_FREE = "Invalid free() / delete / delete[] / realloc()"
BAD_CALLS = ["twice", "large", "wild", "top", "stack", "global", "interior", "end", "realloc"]


@pytest.fixture(scope="module")
def bad_frees(build):
    return build("e2e/bad_frees.c")


def invalid_frees(log):
    return [
        (m.functions[0], m.functions[1], m.stack[1].line) for m in log.messages if m.headline == INVALID_FREE
    ]


def test_bad_frees_are_reported_with_their_stacks_and_ignored(valgrind, bad_frees):
    expected = [
        ("realloc" if call == "realloc" else "free", "main", line_of("e2e/bad_frees.c", f"line: {call}"))
        for call in BAD_CALLS
    ]
    for tool in (valgrind.memcheck, valgrind.memlab):
        log = tool(bad_frees).log
        assert invalid_frees(log) == expected
        assert log.error_count == len(BAD_CALLS)
        assert log.in_use == log.leaks["reachable"] == (200, 1)


def test_double_free_does_not_give_a_block_out_twice(valgrind, bad_frees):
    run = valgrind.memlab(bad_frees, "--freelist-vol=0")
    assert len(invalid_frees(run.log)) == len(BAD_CALLS)


def test_bad_free_fails_the_run_under_error_exitcode(valgrind, bad_frees):
    assert valgrind.memlab(bad_frees, "-q", "--error-exitcode=42", status=None).status == 42


@pytest.mark.parametrize("options", [[], ["--freelist-vol=0"]], ids=["default", "prompt-reuse"])
def test_overflows_and_writes_after_free_leave_the_records_whole(build, valgrind, options):
    run = valgrind.memlab(build("e2e/scribbler.c"), *options)
    sizes = [1, 16, 24, 100, 1000, 4096, 40000]
    assert run.log.usage == (400 * len(sizes) + 1, 400 * len(sizes), 400 * sum(sizes) + 1337)
    assert run.log.in_use == run.log.leaks["definite"] == (1337, 1)
    assert run.log.messages == []
    assert run.massif.peak.heap == 200 * 40000


def test_program_without_a_visible_allocator_is_never_called_clean(build, valgrind):
    run = valgrind.memlab(build("e2e/leak_kinds.c", "-static", "-s"))
    assert re.search(r"no allocator", run.log.text, re.I)
    assert re.search(r"stripped|symbol", run.log.text)
    assert "no leaks are possible" not in run.log.text and "definitely lost: 0" not in run.log.text
    assert run.profile["heaps"][0]["observed"] is False


def test_missing_allocator_is_reported_under_quiet_too(build, valgrind):
    run = valgrind.memlab(build("e2e/leak_kinds.c", "-static", "-s"), "-q")
    assert re.search(r"no allocator", run.stderr, re.I)


def test_program_that_has_an_allocator_and_never_calls_it_is_clean(build, valgrind):
    run = valgrind.memlab(build("e2e/peaks.c"))
    assert "no leaks are possible" in run.log.text
    assert run.profile["heaps"][0].get("observed", True) is True
