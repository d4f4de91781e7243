# SPDX-License-Identifier: GPL-2.0-or-later
"""Viewers join snapshots with straight lines, so a level stretch needs one at each end."""

import pytest


@pytest.mark.parametrize("most", [100, 1000])
def test_a_plateau_has_a_snapshot_at_each_end(valgrind, build, most):
    run = valgrind.memlab(build("e2e/plateau.c"), f"--max-snapshots={most}")
    plateau = [snapshot.time for snapshot in run.massif.snapshots if snapshot.heap == 4 << 20]
    after = next(snapshot.time for snapshot in run.massif.snapshots if snapshot.time > plateau[-1])

    # The idle loop is longer than the step to the next snapshot.
    assert plateau[-1] - plateau[0] > after - plateau[-1]
