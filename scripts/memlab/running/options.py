# SPDX-License-Identifier: GPL-2.0-or-later
"""What the options that a recorder is given, from any source, mean for `memlab run`."""

import os
import re
from collections.abc import Sequence

OUTPUT = "--memlab-out-file"
_TOOL_PREFIX = re.compile(r"^--(memlab|memcheck|massif):")
_FOR_RECORDS = (
    *("-v", "--verbose", "-s", "--show-error-list", "--gen-suppressions", "--error-markers"),
    *("--show-leak-kinds", "--show-reachable", "--show-possibly-lost"),
)


class Options:
    def __init__(self, given: Sequence[str]) -> None:
        words = (_TOOL_PREFIX.sub("--", word) for word in given)
        self._values = {name: value for name, _, value in (word.partition("=") for word in words)}

    def _is_on(self, *names: str) -> bool:
        return any(self._values.get(name, "no") != "no" for name in names)

    @property
    def template(self) -> str:
        return self._values.get(OUTPUT, "memlab.out.%p")

    @property
    def massif_template(self) -> str:
        return self._values.get("--massif-out-file", "massif.out.%p")

    @property
    def vgdb_prefix(self) -> str | None:
        """How the names of Valgrind's files for vgdb start, if it makes any."""
        usual = os.path.join(os.environ.get("TMPDIR") or "/tmp", "vgdb-pipe")
        return None if self._values.get("--vgdb") == "no" else self._values.get("--vgdb-prefix", usual)

    @property
    def redirect_log(self) -> bool:
        return self._is_on("--log-fd", "--log-file", "--log-socket", "--xml")

    @property
    def ask_for_records(self) -> bool:
        return self._is_on(*_FOR_RECORDS)

    @property
    def follow_exec(self) -> bool:
        return self._is_on("--trace-children")

    @property
    def error_status(self) -> int:
        value = self._values.get("--error-exitcode", "")
        return int(value) % 256 if re.fullmatch("[0-9]{1,9}", value) else 0
