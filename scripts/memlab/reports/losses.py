# SPDX-License-Identifier: GPL-2.0-or-later
"""Where a leaking site's blocks were lost, as text."""

from memlab.analysis.findings import Site
from memlab.analysis.losses import (
    describe_event,
    describe_loss,
    describe_reference,
    losses_of,
    references_of,
    shown_stack,
)
from memlab.model import Stack
from memlab.reports.frames import FrameStyle, print_source
from memlab.reports.output import Output
from memlab.units import plural

_MOST_WAYS = 3
_MOST_REFERENCES = 6


def print_losses(out: Output, indent: str, site: Site, style: FrameStyle) -> None:
    view = site.view

    def print_place(sentence: str, stack: Stack, emphasis: str) -> None:
        out.line(indent, (sentence, emphasis))
        if frames := [view.frames[index] for index in shown_stack(view, stack)]:
            out.line(indent, "  at ", *style.label(frames[0]))
            print_source(out, f"{indent}  ", frames[0], view.profile)
            style.print_callers(out, f"{indent}  ", frames)

    losses, references = losses_of(view, site.rows), references_of(view, site.rows)
    blocks = site.total("definite_blocks")
    for loss in losses[:_MOST_WAYS]:
        print_place(describe_loss(loss, blocks), loss.last.stack, "yellow")
        if loss.earlier:
            print_place(describe_event(loss.earlier, is_earlier=True), loss.earlier.stack, "")
    if rest := losses[_MOST_WAYS:]:
        more = f"{plural(len(rest), 'more way')} for {plural(sum(loss.blocks for loss in rest), 'block')}"
        out.line(indent, (f"{more}; --json has them all", "dim"))
    for each in references[:_MOST_REFERENCES]:
        print_place(describe_reference(each), each.stack, "yellow" if each.unbalanced else "")
    if others := references[_MOST_REFERENCES:]:
        out.line(indent, (f"{plural(len(others), 'more stack')} with references; --json has them all", "dim"))
