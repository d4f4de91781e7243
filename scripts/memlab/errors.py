# SPDX-License-Identifier: GPL-2.0-or-later
"""The one kind of error that users see, and the exit statuses."""

import difflib
import sys
from collections.abc import Iterable

EXIT_OK = 0
EXIT_OVER_BUDGET = 1
EXIT_BAD_INPUT = 2

PACKAGES = {
    "rich": "Rich",
    "jinja2": "Jinja2",
    "markupsafe": "MarkupSafe",
    "prometheus_client": "prometheus_client",
}  # by module


class MemlabError(Exception):
    """A bad call or file. `cli.main` prints the message as one line and exits with status 2."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for a near miss, or nothing."""
    near = difflib.get_close_matches(word, list(choices), n=1)
    return f"; did you mean '{near[0]}'?" if near else ""


def missing_package(module: str) -> str:
    return (
        f"the Python package {PACKAGES[module]}: "
        f"'apt install python3-{module.replace('_', '-')}' or '{sys.executable} -m pip install {module}'"
    )
