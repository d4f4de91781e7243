# SPDX-License-Identifier: GPL-2.0-or-later
"""Each process's share of a merged profile's totals."""

from memlab.analysis.view import View
from memlab.metrics import MAIN_METRICS
from memlab.model import Profile


def own_totals(view: View, profile: Profile) -> dict[str, int]:
    """The totals of another profile under the same view, without what it inherited through fork."""
    if not profile.has_heap(view.heap.name):
        return {}
    part = view.of_process(profile)
    if not part.heap.observed:
        return {}
    rows = [row for row in part.rows if row not in part.heap.inherited]
    columns = part.heap.own_columns
    return {name: sum(map(columns[name].__getitem__, rows)) for name in MAIN_METRICS if name in columns}


def inherited_totals(view: View, own: list[dict[str, int]]) -> dict[str, int]:
    """What the processes' `own` totals leave: inherited blocks that count otherwise than in the parent."""
    if not view.heap.observed:
        return {}
    names = [name for name in MAIN_METRICS if name in view.heap.columns]
    return {name: view.total(name) - sum(each.get(name, 0) for each in own) for name in names}
