# SPDX-License-Identifier: GPL-2.0-or-later
"""CPU time by stack, as a profile of its own, so that every report of a heap can show it."""

from collections.abc import Iterator
from dataclasses import replace

from memlab.errors import MemlabError
from memlab.model import Gaps, Profile
from memlab.units import format_microseconds, plural


def cpu_profile(profile: Profile) -> Profile:
    """Its only heap has the column `cpu`."""
    if not profile.cpu:
        raise MemlabError(f"{profile.path}: 'cpu' is unknown; record it with --native --cpu-profile")
    return replace(
        profile,
        heaps=[profile.cpu.heap],
        holders=None,
        rss=None,
        gaps=Gaps(),
        own_mappings=None,
        earlier=[],
        parts=[cpu_profile(part) for part in profile.parts if part.cpu],
    )


def cpu_notices(profile: Profile) -> Iterator[str]:
    samplings = [part.cpu for part in profile.processes if part.cpu]
    if shortened := sum(each.shortened_us for each in samplings):
        yield f"The table of stacks was full, so {format_microseconds(shortened)} count only for callers."
    if missed := sum(each.missed_threads for each in samplings):
        yield f"Not counted: {plural(missed, 'thread')} that could get no timer."


def sampling_details(profile: Profile) -> Iterator[str]:
    samplings = [part.cpu for part in profile.processes if part.cpu]
    count = sum(round(each.heap.total("cpu") / max(each.period_us, 1)) for each in samplings)
    yield f"in {plural(count, 'sample')}"
    if own := sum(each.recorder_us for each in samplings):
        yield f"without {format_microseconds(own)} in memlab's hooks"
