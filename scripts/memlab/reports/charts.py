# SPDX-License-Identifier: GPL-2.0-or-later
"""Small charts made of characters."""

from collections.abc import Sequence

from memlab.reports.output import Output

_BARS = " ▁▂▃▄▅▆▇"  # without the full block, which would touch the line above


def sparkline(points: Sequence[tuple[int, int]], width: int) -> str:
    """Of (time, value) in order of time; a value holds until the next."""
    highest = max((value for _, value in points), default=0)
    if not highest or points[0][0] == points[-1][0] or width < 2:
        return ""
    start, span = points[0][0], points[-1][0] - points[0][0]
    slots: list[list[int]] = [[] for _ in range(width)]
    for time, value in points:
        slots[min(width - 1, (time - start) * width // span)].append(value)
    shape, level = "", 0
    for slot in slots:
        shape += _BARS[max(1, round((len(_BARS) - 1) * max(slot, default=level) / highest))]
        level = slot[-1] if slot else level
    return shape


def history(out: Output, values: Sequence[int], width: int = 16) -> str:
    """One bar for each value, as far as they fit; nothing in plain text."""
    return sparkline(list(enumerate(values)), min(width, len(values))) if out.graphics else ""


def bar(out: Output, part: int, whole: int, width: int = 24) -> str:
    return "█" * round(width * part / whole) if out.graphics and whole else ""
