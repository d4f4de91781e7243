# SPDX-License-Identifier: GPL-2.0-or-later
"""From the files on the command line to one profile."""

from collections.abc import Sequence

from memlab.analysis.leftovers import leftovers
from memlab.analysis.merge import merge
from memlab.model import Profile
from memlab.progress import Step
from memlab.readers import read_profile
from memlab.readers.heads import thin_series
from memlab.reports.output import warn
from memlab.units import plural


def load(paths: Sequence[str], step: Step) -> Profile:
    """Read the files and merge them by process."""
    profiles = []
    chosen = thin_series(paths)
    for path in chosen:
        step(f"Reading {path}")
        profiles.append(read_profile(path))
        if unknown := profiles[-1].unknown_events:
            warn(
                f"{path}: passed over {plural(unknown, 'line')} with an event that this memlab does not know"
            )
    if len(chosen) < len(paths):
        warn(
            f"the series is large, so {len(chosen):,} of these {len(paths):,} files were read, evenly spaced"
        )
    if stale := [each.path for each in leftovers(profiles)]:
        more = f" and {len(stale) - 1:,} more" if stale[1:] else ""
        warn(f"left out {stale[0]}{more}: from an earlier program that wrote under the same name")
    step("Adding up stacks")
    return merge([each for each in profiles if each.path not in stale])
