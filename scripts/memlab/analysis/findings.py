# SPDX-License-Identifier: GPL-2.0-or-later
"""The findings that a report leads with: the allocation sites behind leaks, the peak and churn."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from memlab.analysis.estimates import as_measured
from memlab.analysis.grouping import group_frames
from memlab.analysis.view import View
from memlab.metrics import LEAK_METRICS, METRICS, Metric
from memlab.model import Frame


def _counted(view: View, metric: Metric, rows: Iterable[int]) -> list[int]:
    """The rows that have some of the metric. A leak may be of blocks of no bytes."""
    values = view.heap.columns[metric.name]
    blocks = view.heap.columns[metric.blocks] if metric.name in LEAK_METRICS else values
    return [row for row in rows if values[row] or blocks[row]]


def _has_heads(view: View, metric: Metric) -> bool:
    return metric.name == "leaked" and "behind" in view.heap.columns


@dataclass
class Site:
    """One source line that allocates, with all the stacks that lead to it."""

    view: View
    metric: Metric
    rows: list[int]
    value: int
    amount: int  # what it is ranked by and shown with: its value, or for a leak its direct and indirect bytes
    is_counted_above: bool = False  # it has only indirect leaks, which the amounts of their heads include

    @property
    def behind(self) -> int:
        """The bytes that are lost through its definitely lost blocks, whoever allocated them."""
        return self.total("behind") if _has_heads(self.view, self.metric) else 0

    @property
    def is_of_leaks(self) -> bool:
        """Whether its value has the definitely lost blocks."""
        return self.metric.name in ("leaked", "definite")

    def total(self, column: str) -> int:
        return sum(map(self.view.heap.columns[column].__getitem__, self.rows))

    @cached_property
    def counted_rows(self) -> list[int]:
        return _counted(self.view, self.metric, self.rows)

    @cached_property
    def heaviest_row(self) -> int:
        columns = self.view.heap.columns
        if self.behind:
            return max(self.counted_rows, key=lambda row: columns["definite"][row] + columns["behind"][row])
        return max(self.counted_rows, key=columns[self.metric.name].__getitem__)

    @property
    def stack(self) -> list[Frame]:
        """The heaviest stack, from the site outwards."""
        return [self.view.frames[index] for index in self.view.stack_of(self.heaviest_row)]

    @property
    def frame(self) -> Frame:
        return self.stack[0]

    @property
    def through(self) -> str:
        """What the site called to get the memory: a library function, or the allocator itself."""
        whole = self.view.heap.stacks[self.heaviest_row]
        inside = 0 if self.view.options.all_frames else self.view.attribution.site_depth(whole)
        if inside > 0:
            return self.view.frames[whole[inside - 1]].function
        return self.view.heap.allocators[self.heaviest_row]

    @property
    def paths(self) -> list[int]:
        """The values of the distinct call paths to the site, largest first."""
        values = self.view.heap.columns[self.metric.name]
        by_path: dict[tuple[int, ...], int] = defaultdict(int)
        for row in self.counted_rows:
            by_path[tuple(self.view.stack_of(row)[1:])] += values[row]
        return sorted(by_path.values(), reverse=True)


@dataclass
class Finding:
    title: str
    metric: Metric
    total: int
    sites: list[Site]  # the largest few
    site_count: int
    rest: int  # the amount of the sites that are not listed
    whole: int  # what the amounts are shares of
    rest_is_counted_above: bool = False


# In the order of importance. A finding is shown if it has a site, and more than this share of another metric.
_FINDINGS = (
    ("Leaks", "leaked", 0.0, "leaked"),
    ("Possible leaks", "possible", 0.0, "possible"),
    ("Stale", "stale", 0.0, "stale"),
    ("Never read", "unread", 0.0, "unread"),
    ("Peak", "peak", 0.0, "peak"),
    ("Allocation hot spots", "allocations", 0.0, "allocations"),
    ("Temporary allocations", "temporary", 0.01, "allocations"),
    ("Copying by realloc", "realloc_copied", 0.25, "allocated"),
)


class Sites:
    """A view's stacks grouped by allocation site."""

    def __init__(self, view: View, rows: Sequence[int] | None = None) -> None:
        self.view = view
        sites = view.sites
        groups = group_frames(view.frames, by_line=True)
        by_site = defaultdict(list)
        for row in view.rows if rows is None else rows:
            by_site[groups[sites[row]]].append(row)
        self._rows = list(by_site.values())

    def finding(self, title: str, metric: Metric, top: int) -> Finding:
        """The `top` largest sites by a metric; all of them for 0."""
        self.view.profile.require(self.view.heap, metric)
        metric = as_measured(self.view.heap, metric)
        value_of = self.view.heap.columns[metric.name].__getitem__
        values = [sum(map(value_of, rows)) for rows in self._rows]
        counted = set(_counted(self.view, metric, self.view.rows))
        order = [index for index, rows in enumerate(self._rows) if not counted.isdisjoint(rows)]
        ranks = self._leak_ranks(order) if _has_heads(self.view, metric) else {}
        order.sort(key=lambda index: ranks.get(index, values[index]), reverse=True)
        shown, others = order[: top or None], order[top or len(order) :]
        sites = []
        for index in shown:
            rank = ranks.get(index, values[index])
            sites.append(
                Site(
                    self.view,
                    metric,
                    self._rows[index],
                    values[index],
                    rank or values[index],
                    rank < 1 <= values[index],
                )
            )
        rest, rest_value = (sum(each[index] for index in others) for each in (ranks or values, values))
        whole = max([sum(values), *ranks.values()])
        return Finding(
            title, metric, sum(values), sites, len(order), rest or rest_value, whole, rest < 1 <= rest_value
        )

    def _leak_ranks(self, indexes: list[int]) -> dict[int, int]:
        """A lost head counts with all that is lost behind it, since freeing it is the fix."""
        columns = self.view.heap.columns
        # A filter or a suppression may hide a head, and then the blocks behind it must count by themselves.
        has_every_head = self.view.total("behind") >= self.view.total("indirect")
        ranks = {}
        for index in indexes:
            direct, behind, own = (
                sum(map(columns[name].__getitem__, self._rows[index]))
                for name in ("definite", "behind", "leaked")
            )
            ranks[index] = direct + behind if has_every_head else max(direct + behind, own)
        return ranks


def findings(view: View, top: int) -> list[Finding]:
    if not view.heap.observed:
        return []
    sites = Sites(view)
    if "faults" in view.heap.columns:
        return [sites.finding("Page faults", METRICS["faults"], top)]
    # An event log has no verdicts, so what is still live is the nearest thing to a leak.
    wanted = list(_FINDINGS)
    if view.profile.format == "events":
        wanted.insert(0, ("Outstanding", "live", 0.0, "live"))
    elif view.profile.recorder in ("inspect", "attach"):  # they are about what is there now
        wanted.insert(2, ("Live", "live", 0.0, "live"))
    found = [
        sites.finding(
            "Never released" if name == "leaked" and view.heap.handles else title, METRICS[name], top
        )
        for title, name, share, whole in wanted
        if {name, whole} <= view.heap.columns.keys()
        and (not share or view.total(name) > share * view.total(whole))
    ]
    return [finding for finding in found if finding.sites]
