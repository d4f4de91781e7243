# SPDX-License-Identifier: GPL-2.0-or-later
"""The holders that the growth of a series is charged to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import add, sub

from memlab.analysis.course import Course, Judged
from memlab.analysis.holder_identity import Identities, Identity, Tree
from memlab.analysis.trends import STEADY, Trend
from memlab.analysis.unused import Staleness, own_unused, staleness
from memlab.model import Holder

_MINOR_BRANCH = 0.25  # of a holder's rate


@dataclass
class HolderSeries:
    path: list[Holder]  # from the root to the holder that these figures are of
    below: list[Holder]  # on from there, towards most of the growth
    values: list[int]
    trend: Trend
    work_rate: float  # bytes for each unit of work, if it is steady
    processes: int  # those in which it is steady
    is_rest: bool = False  # without the growing branches below it, which have series of their own
    sometimes_shared: bool = False  # other roots reach some of it at some checkpoints
    stale: Staleness | None = None


def holder_series(trees: Sequence[Sequence[Tree]], course: Course) -> list[HolderSeries]:
    """Every root; and where a root is not steady, the outermost holders below it that are.

    A holder with several growing branches gives way to them. `trees` has a list for each track of the course.
    """
    return list(_Holders(trees, course).series())


class _Holders:
    def __init__(self, trees: Sequence[Sequence[Tree]], course: Course) -> None:
        self.course = course
        self.spans = list(pairwise(accumulate(map(len, trees), initial=0)))
        self.identities = identities = Identities([tree for track in trees for tree in track])
        self.own: dict[Identity, list[int]] = {}
        self.retained: dict[Identity, list[int]] = {}
        # In the last tree of each track.
        self.unused: dict[str, dict[Identity, int]] = {"stale": {}, "idle": {}}
        latest = {end - 1: identities.trees[end - 1].holders for _, end in self.spans}
        windows = [holders.stale_window for holders in latest.values()]
        self.window = min(filter(None, windows)) if all(windows) else None
        for each in reversed(list(identities.walk())):
            sizes = self.own[each] = [0] * len(identities.trees)
            for number, indexes in each.members.items():
                for index in indexes:
                    sizes[number] += identities.trees[number].holders.nodes[index].bytes
            for child in each.children:
                sizes = list(map(add, sizes, self.retained[child]))
            self.retained[each] = sizes
            for name, sums in self.unused.items():
                sums[each] = sum(map(sums.__getitem__, each.children)) + sum(
                    own_unused(holders, holders.nodes[index], name)
                    for number, holders in latest.items()
                    for index in each.members.get(number, ())
                )
        self.judged = {each: self._judge(sizes) for each, sizes in self.retained.items()}

    def _judge(self, sizes: list[int]) -> Judged:
        return self.course.judge([sizes[start:end] for start, end in self.spans])

    def _rate(self, holder: Identity) -> float:
        """0 unless it is steady."""
        trend = self.judged[holder].trend
        return trend.rate if trend.shape == STEADY and holder.node.kind != "other" else 0

    def series(self) -> Iterator[HolderSeries]:
        waiting = [root for root in self.identities.roots if root.node.kind != "other"]
        while waiting:
            holder = waiting.pop()
            if not self._rate(holder):
                if not holder.parent and any(self.retained[holder]):
                    yield self._series(holder, self.judged[holder])
                waiting += holder.children
            elif branches := self._branches(holder):
                rest = self.retained[holder]
                for branch in branches:
                    rest = list(map(sub, rest, self.retained[branch]))
                if any(rest):
                    yield self._series(holder, self._judge(rest), branches)
                waiting += branches
            else:
                yield self._series(holder, self.judged[holder])

    def _branches(self, holder: Identity) -> list[Identity]:
        """Where its growth forks. What hangs from growing blocks, as keys and values do, is one structure."""
        while self._judge(self.own[holder]).trend.shape != STEADY:
            steady = list(filter(self._rate, holder.children))
            if len(steady) != 1:
                return steady
            [holder] = steady
        return []

    def _series(self, holder: Identity, judged: Judged, left_out: Sequence[Identity] = ()) -> HolderSeries:
        below, is_rest = [holder], bool(left_out)
        while not is_rest and below[-1].children:
            heaviest = max(below[-1].children, key=self._rate)
            if self._rate(heaviest) <= self._rate(holder) * _MINOR_BRANCH:
                break
            below.append(heaviest)
        is_shared = any(each.sometimes_shared for each in holder.path + below)
        path = [each.node for each in holder.path]
        size, idle = (sums[holder] - sum(sums[each] for each in left_out) for sums in self.unused.values())
        stale = self.window and staleness(size, self.window, self.course.times, judged.values, idle)
        return HolderSeries(path, [each.node for each in below[1:]], *judged, is_rest, is_shared, stale)
