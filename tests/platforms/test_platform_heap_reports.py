# SPDX-License-Identifier: GPL-2.0-or-later
"""mallinfo and its kin on the other CPUs, each of which returns a struct in its own way."""

from test_heap_reports import claims, totals


def test_the_reports_describe_the_heap(valgrind, build):
    run = valgrind.memlab(build("e2e/heap_reports.c", "-O2", "-fno-builtin"))

    assert len(claims(run)) == 13 and "FALSE" not in run.stdout
    assert max(size for _, size in totals(run)) >= 100 << 20
