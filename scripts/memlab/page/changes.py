# SPDX-License-Identifier: GPL-2.0-or-later
"""The findings of a comparison, as `memlab diff` gives them: first what grew, then what shrank."""

from memlab.analysis.comparison import compare
from memlab.analysis.diff import SiteChange
from memlab.analysis.view import View
from memlab.names import frame_location, frame_name, printable
from memlab.page.holders import ShownHolders
from memlab.page.labels import holder_name
from memlab.page.metrics import metric_words
from memlab.page.payload import Json
from memlab.page.rows import Rows

_MOST_SITES = 50


def changes_data(view: View, rows: Rows, holders: ShownHolders | None) -> list[Json] | None:
    """None if nothing is compared."""
    if not rows.base:
        return None
    sections = [each for each in compare(rows.base, view).sections() if each[2]]
    return [
        {
            "metric": metric.name,
            "label": metric_words(view, metric)[0],
            "unit": metric.unit,
            "verb": verb,
            "total": sum(site.growth for site in sites),
            "count": len(sites),
            "sites": [
                _holder(site, holders) if holders and metric.of_holders else _site(site, rows)
                for site in sites[:_MOST_SITES]
            ],
        }
        for metric, verb, sites in sorted(sections, key=lambda each: each[1] != "grew")
    ]


def _site(site: SiteChange, rows: Rows) -> Json:
    frame = site.stacks[0].stack[0]
    texts = {"name": frame_name(frame), "place": frame_location(frame), "full": frame.function}
    gone = [rows.of_gone_row[row] for row in site.old_rows if row in rows.of_gone_row]
    return {
        "old": site.old,
        "new": site.new,
        "label": {key: printable(text) for key, text in texts.items()},
        "stacks": [rows.of_heap_row[row] for row in site.new_rows] + gone,
    }


def _holder(site: SiteChange, holders: ShownHolders) -> Json:
    path = site.stacks[0].stack
    return {
        "old": site.old,
        "new": site.new,
        "path": [
            {
                "name": printable(holder_name(frame_name(step, full=True))),
                "place": printable(frame_location(step)),
            }
            for step in path
        ],
        "holder": holders.index_of(path),
    }
