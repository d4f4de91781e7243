# SPDX-License-Identifier: GPL-2.0-or-later
"""A search finds the pointers beside pages that fault, and brings no untouched page into memory."""

import pytest


@pytest.mark.parametrize("how", ["plainly", "locked-in", "forked-when-locked-in"])
def test_odd_pages(build, valgrind, tmp_path, how):
    args = {"plainly": [], "locked-in": [tmp_path], "forked-when-locked-in": [tmp_path, "fork"]}[how]
    run = valgrind.memlab(build("verdicts/pages.c"), "--show-leak-kinds=all", args=args)
    *grown, pid = run.stdout.split()
    log = run.log_of(int(pid))

    assert grown == []
    assert {record.bytes for record in log.records if record.kind == "reachable"} >= {
        *range(101, 109),
        109 + 110 + 111,
        200 + 201 + 202,
    }
    assert [record.bytes for record in log.records if record.kind in ("definite", "indirect")] == []
