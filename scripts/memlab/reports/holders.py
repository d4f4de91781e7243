# SPDX-License-Identifier: GPL-2.0-or-later
"""Holders as text: who keeps the live memory, and why lost blocks outlived their last use."""

import re
from collections.abc import Sequence

from memlab.analysis.holders import Holding, main_holders
from memlab.model import Cycle, Holder, Holders, InteriorPointer
from memlab.reports.frames import print_chain
from memlab.reports.output import Output
from memlab.units import format_duration, format_percent, format_size, plural

_FIRST_STEPS, _LAST_STEPS = 2, 3
_UNRECORDED = re.compile(r"(.* |)blocks ((?:of|over) [\d,]+ bytes(?: and others)?)")


def _blocks(count: int, label: str, linked: bool = False) -> str:
    """A label is a site, a class from a site, or for blocks with no stack their class and size."""
    noun = "linked " * linked
    if unrecorded := _UNRECORDED.fullmatch(label):
        return f"{plural(count, f'{noun}{unrecorded[1]}block')} {unrecorded[2]}"
    return f"{plural(count, f'{noun}block')} {'of' if ' from ' in label else 'from'} {label}"


def _named_step(node: Holder) -> str:
    place = f" ({node.declared})" if node.declared else ""
    facts = [node.type] if node.type else []
    if node.elements is not None:
        facts.append(plural(node.elements, "element"))
    else:
        facts.append(_blocks(node.blocks, node.label, node.folded))
    return f"{node.path}{place}: {', '.join(facts)}"


def step(node: Holder) -> str:
    if node.path:
        return _named_step(node)
    where = f"in .{node.member}: " if node.member else f"at +{node.offset}: " if node.offset else ""
    return where + _blocks(node.blocks, node.label, node.folded)


def root_label(root: Holder) -> str:
    if not root.shared_by or root.shared_by[0] in root.label:
        return root.label
    return f"{root.label}: {', '.join(root.shared_by)}{' and others' if root.shared_by_more else ''}"


def print_path(out: Output, indent: str, path: Sequence[Holder], lines: int) -> None:
    """A long path loses its middle, unless `lines` is 0: the end is where the bytes are."""
    steps = [f"-> {step(node)}" for node in path]
    if lines and len(steps) > _FIRST_STEPS + _LAST_STEPS + 1:
        steps[_FIRST_STEPS:-_LAST_STEPS] = ["-> ..."]
    print_chain(out, indent, steps, 0, "")


def print_holders(out: Output, holders: Holders, whose: str, top: int, lines: int) -> None:
    """`lines` is 0 for whole paths."""
    found = main_holders(holders)
    total = sum(root.retained for root in holders.roots if root.kind != "lost")
    moment = f" near the peak, at {format_duration(holders.ms)}" if holders.at_peak else ""
    out.heading(f"Holders{whose}", f"{format_size(total)} retained{moment}" if total else "none")
    shown: list[Holding] = found[: top or None]
    rest = total - sum(each.retained for each in shown)
    sizes = [size for each in shown for size in (each.root.retained, each.retained - each.root.retained)]
    width = max(len(format_size(size)) for size in (rest, *sizes))

    def print_row(label: str, roots: list[Holder]) -> None:
        size, blocks = sum(each.retained for each in roots), sum(each.retained_blocks for each in roots)
        share = f"  {format_percent(size, total):>5}  "
        out.line(
            (f"  {format_size(size):>{width}}", "bold"),
            share,
            (label, "bold"),
            f", {plural(blocks, 'block')}",
        )

    for root, path, alike in shown:
        print_row(root_label(root), [root])
        print_path(out, " " * (width + 13), path, lines)
        if alike:
            print_row(f"and the same in {plural(len(alike), 'other thread')}", alike)
    if rest:
        out.line((f"  {format_size(rest):>{width}}  {format_percent(rest, total):>5}  other holders", "dim"))


def _print_cycle(out: Output, cycle: Cycle, width: int) -> None:
    summary = f"{plural(cycle.copies, 'cycle')} of this shape, {plural(cycle.blocks, 'block')} lost"
    out.line((f"  {format_size(cycle.bytes):>{width}}  ", "bold"), summary)
    if cycle.path:
        out.line(" " * (width + 6), (cycle.path, "bold"))
    for position, link in enumerate(cycle.links, 1):
        target = "the first" if position == len(cycle.links) and not cycle.truncated else "the next"
        if len(cycle.links) == 1:
            target = "itself" if link.repeats == 1 and not cycle.truncated else "the next"
        repeats = f" x{link.repeats:,}" if link.repeats > 1 else ""
        out.line(
            " " * (width + 6), link.label, (f"{repeats}: offset {link.offset} points to {target}", "dim")
        )
    if cycle.truncated:
        out.line(" " * (width + 6), ("...", "dim"))


def _print_rest(out: Output, rest: Sequence[Cycle | InteriorPointer], noun: str, width: int) -> None:
    if rest:
        size = format_size(sum(each.bytes for each in rest))
        out.line((f"  {size:>{width}}  {plural(len(rest), noun)}", "dim"))


def print_cycles(out: Output, holders: Holders, whose: str, top: int) -> None:
    if cycles := holders.cycles[: top or None]:
        out.heading(
            f"Lost cycles{whose}", "these blocks point at each other, and nothing else does", "bold red"
        )
        width = max(len(format_size(cycle.bytes)) for cycle in cycles)
        for cycle in cycles:
            _print_cycle(out, cycle, width)
        _print_rest(out, holders.cycles[len(cycles) :], "more shape", width)


def print_interior(out: Output, holders: Holders, whose: str, top: int) -> None:
    if groups := holders.interior[: top or None]:
        out.heading(f"Interior pointers{whose}", "what keeps the possibly lost blocks", "bold yellow")
        width = max(len(format_size(group.bytes)) for group in groups)
        for group in groups:
            size = f"  {format_size(group.bytes):>{width}}  "
            out.line((size, "bold"), _blocks(group.blocks, group.label))
            where = f"pointed to at +{group.offset} by {group.source}, offset {group.source_offset}"
            out.line(" " * (width + 6), (where, "dim"))
        _print_rest(out, holders.interior[len(groups) :], "more group", width)
