# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of the field `use`, which a heap and the holders have under --track=use (docs/format.md)."""

from memlab.metrics import USE_METRICS
from memlab.model import Window
from memlab.readers.fields import Record, field, number, text


def read_use(record: Record) -> tuple[tuple[str, ...], Window | None]:
    """The metrics that the record's stacks or nodes have, and the window of `stale`."""
    if "use" not in record:
        return (), None
    use: Record = field(record, "use", {})
    if "stale_since" not in use:
        return tuple(name for name in USE_METRICS if name != "stale"), None
    return USE_METRICS, Window(number(use, "stale_ms"), text(use, "stale_since") == "checkpoint")
