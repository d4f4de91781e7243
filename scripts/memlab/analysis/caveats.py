# SPDX-License-Identifier: GPL-2.0-or-later
"""What a reader must know before believing a heap's numbers, in a report, a gate or the page."""

import time
from collections.abc import Iterator

from memlab.analysis.cpu import cpu_notices
from memlab.analysis.estimates import sampling_notice
from memlab.analysis.view import View
from memlab.errors import MemlabError
from memlab.metrics import LEAK_KINDS, Metric
from memlab.model import Frame, Gaps, Profile
from memlab.readers.heaptrack import NO_STACKS
from memlab.units import format_duration, format_size, plural

_YEAR_3000 = 32_503_680_000  # in Unix time; the C library refuses much later ones


def lacks_stacks(profile: Profile) -> bool:
    return profile.format == "massif" and profile.frames == [Frame(NO_STACKS)]


def unfinished_notice(profile: Profile) -> str:
    """A sentence for the title; empty if no process left an unfinished profile."""
    ids = {each.process.id for each in profile.unfinished}
    if not (parts := [part for part in profile.processes if part.process.id in ids]):
        return ""
    last = max(parts, key=lambda part: part.elapsed_ms)
    when = f"{format_duration(last.elapsed_ms)} after the start"
    if (
        0 < (seconds := (last.process.started_ms + last.elapsed_ms) // 1000) < _YEAR_3000
        and last.process.started_ms
    ):
        when += time.strftime(" (%Y-%m-%d %H:%M:%S %Z)", time.localtime(seconds))
    who = f"{len(parts):,} of {plural(len(profile.parts), 'process')}" if profile.parts else "The run"
    return f"{who} had not finished (killed or still running): figures as of {when}."


def require_same_coverage(old: Profile, new: Profile, metric: Metric | None) -> None:
    if (old.recorder == "attach") != (new.recorder == "attach") and not (metric and metric.of_holders):
        raise MemlabError(
            "an attach has the sites of only some blocks, and the other profile those of all; "
            "compare their holders with --metric retained"
        )


def no_blocks_notice(view: View) -> str:
    """What to say where the view has no live block."""
    columns = view.heap.columns
    hidden = sum(sum(columns.get(f"{kind}_blocks", ())) for kind in LEAK_KINDS)
    if not view.is_filtered or not hidden:
        return "Every block was freed."
    lost = f", {format_size(sum(columns['leaked']))} of it leaked" if any(columns["leaked"]) else ""
    size = format_size(sum(sum(columns[kind]) for kind in LEAK_KINDS))
    others = f"Other stacks have {size} in {plural(hidden, 'block')}{lost}."
    return f"No live block passes --focus and --ignore. {others}"


def _gap_notices(gaps: Gaps) -> Iterator[str]:
    if gaps.refusal:
        yield f"There are no leak verdicts or holders: {gaps.refusal}."
    if gaps.unreadable:
        size = format_size(gaps.unreadable)
        yield f"{size} of memory could not be read, so a block with no pointer is only possibly lost."
    if gaps.other:
        yield f"A block with no pointer is only possibly lost: {gaps.other}."
    causes = {
        "they are missing from the image": gaps.missing,
        "the allocator's records are damaged": gaps.damaged,
        "a thread was changing them": gaps.changing,
    }
    for cause, count in causes.items():
        if count:
            yield f"The blocks in {format_size(count)} of the heap are not counted: {cause}."


def caveats(view: View) -> Iterator[str]:
    heap, profile = view.heap, view.profile
    if not heap.observed:
        yield "memlab found no allocator in this program, so its heap is unknown, not empty."
        return
    if notice := sampling_notice(heap):
        yield notice
    if "cpu" in heap.columns:
        yield from cpu_notices(profile)
    elif profile.recorder == "attach":
        yield "Peak, live and allocated are of the blocks made while attached; the rest is of the whole heap."
    if lacks_stacks(profile):
        yield "This heaptrack exports totals without stacks. For sites, record with 'memlab run'."
    for part in profile.processes:
        yield from _gap_notices(part.gaps)
        if part.gaps.is_of_core and any(heap.columns.get("leaked", ())):
            yield (
                "A core file lacks the pointers that the kernel held, such as epoll data and the values of "
                "timers and signals. A block that only they pointed to counts as lost."
            )
        searched = [each for each in part.earlier if each.held_heap]
        if searched and not part.held_heap and heap.name == "malloc":
            yield f"The latest profile has no leak verdicts or holders; {searched[-1].path} has them."
    if view.is_filtered:
        yield f"Only {len(view.rows):,} of {plural(len(heap.stacks), 'stack')} pass --focus and --ignore."
    if inherited := "allocated" in heap.columns and heap.inherited.intersection(view.rows):
        size = format_size(sum(heap.columns["allocated"][row] for row in inherited))
        yield f"These totals include {size} that the parent allocated before fork."
    if heap.unmatched:
        yield f"No function matched {', '.join(heap.unmatched)}, so calls of that name were not seen."
    if heap.unknown_frees:
        yield f"Not counted: {plural(heap.unknown_frees, 'free')} of what was never seen to be allocated."
    smallest, largest = profile.size_filter
    if smallest or largest:
        sizes = f"{format_size(smallest)} " + (f"to {format_size(largest)}" if largest else "or more")
        yield f"The log has only blocks of {sizes}."
