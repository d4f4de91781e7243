# SPDX-License-Identifier: GPL-2.0-or-later
"""How the blocks of some stacks were lost, and who retained and released them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from memlab.analysis.view import View
from memlab.model import Loss, LossEvent, Reference, Stack
from memlab.units import plural

_ENDINGS = {
    "overwritten": "was overwritten",
    "freed": "went when its block was freed",
    "shrunk": "went when its block was shrunk",
    "unmapped": "went when its memory was unmapped",
    "unloaded": "went when its library was unloaded",
    "thread-ended": "went when its thread ended",
    "out-of-scope": "went out of scope",
    "exception": "went out of scope in an exception",
    "longjmp": "went out of scope in a longjmp",
}


def describe_event(event: LossEvent, *, is_earlier: bool = False) -> str:
    """In the log's words. A manner from a later release reads as a place where the pointer was seen."""
    if event.manner == "never-stored":
        return "The result was never stored"
    where = event.pointer and f" {'at' if event.pointer.startswith('offset ') else 'in'} {event.pointer}"
    ending = _ENDINGS.get(event.manner, "was last seen")
    if event.return_line:
        ending += f" at the return on line {event.return_line}, reached from"
    elif event.after:
        ending += " after the line"
    if is_earlier:
        return f"Before that, a pointer{where} {ending}"
    if event.manner not in _ENDINGS:
        return f"A pointer{where} {ending}"
    return f"The last pointer{where and f',{where},'} {ending}"


def describe_loss(loss: Loss, all_blocks: int) -> str:
    share = f" ({loss.blocks:,} of {all_blocks:,} blocks)" if loss.blocks < all_blocks else ""
    return describe_event(loss.last) + share


def describe_reference(reference: Reference) -> str:
    calls = f"{reference.kind} {plural(reference.calls, 'time')}"
    if reference.unbalanced:
        share = f" {reference.unbalanced:,} of them" if reference.unbalanced < reference.calls else ""
        return f"Unbalanced: {calls},{share} with no release"
    return f"Balanced: {calls}"


def shown_stack(view: View, stack: Stack) -> Stack:
    """From the line to look at outwards."""
    return stack if view.options.all_frames or not stack else view.attribution.trim(stack)


def _line(view: View, stack: Stack) -> Hashable:
    return view.frames[shown_stack(view, stack)[0]].site if stack else None


def losses_of(view: View, rows: Iterable[int]) -> list[Loss]:
    """One for each manner, pointer and line, with the stack of its most blocks; the most blocks first."""

    def key(event: LossEvent | None) -> Hashable:
        return event and (
            event.manner,
            event.pointer,
            event.after,
            event.return_line,
            _line(view, event.stack),
        )

    wanted = set(rows)
    alike = defaultdict(list)
    for loss in view.heap.losses:
        if loss.row in wanted:
            alike[key(loss.last), key(loss.earlier)].append(loss)
    merged = (
        max(group, key=lambda loss: loss.blocks)._replace(
            bytes=sum(loss.bytes for loss in group), blocks=sum(loss.blocks for loss in group)
        )
        for group in alike.values()
    )
    return sorted(merged, key=lambda loss: -loss.blocks)


def references_of(view: View, rows: Iterable[int]) -> list[Reference]:
    """One for each kind and stack; the unbalanced ones first."""
    wanted = set(rows)
    alike = defaultdict(list)
    for each in view.heap.references:
        if each.row in wanted:
            alike[each.kind, each.stack].append(each)
    merged = (
        group[0]._replace(
            calls=sum(each.calls for each in group), unbalanced=sum(each.unbalanced for each in group)
        )
        for group in alike.values()
    )
    return sorted(merged, key=lambda each: -each.unbalanced)
