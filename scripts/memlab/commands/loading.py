# SPDX-License-Identifier: GPL-2.0-or-later
"""From the files on the command line to one profile."""

from collections.abc import Sequence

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
    step("Adding up stacks")
    return merge(profiles)
