# SPDX-License-Identifier: GPL-2.0-or-later
"""The bundle for a board, and the same Valgrind's memcheck as a judge."""

import pytest
import test_exit_report as exit_report

from support.platforms import PLATFORMS

pytestmark = pytest.mark.parametrize(
    "platform", [each for each in PLATFORMS if each.qemu], indirect=True, ids=lambda each: each.name
)


def test_records_are_memchecks(build, valgrind):
    program = build(exit_report.SOURCE, "-O2")
    ours, theirs = (
        tool(program, "--show-reachable=yes").log for tool in (valgrind.memlab, valgrind.memcheck)
    )
    assert [(r.kind, r.bytes, r.blocks) for r in ours.records] == [
        (r.kind, r.bytes, r.blocks) for r in theirs.records
    ]
    assert (len(ours.records), ours.usage) == (4, theirs.usage)


def test_bundle_has_no_link_that_would_dangle_on_a_board(valgrind):
    assert (valgrind.bundle / "vgdb").is_file()
    assert [path for path in valgrind.bundle.rglob("*") if path.is_symlink()] == []


def test_bundle_has_the_shipped_specs(build, valgrind):
    assert "HEAP SUMMARY (cuda)" in valgrind.memlab(build(exit_report.SOURCE), "--track=cuda").stderr


def test_bundle_refuses_another_tool(valgrind):
    assert "has only --tool=memlab" in valgrind.memlab("./app", "--tool=massif", status=1).stderr
