# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes memcheck's verdicts repeatable, since they are the expected values here."""

import pytest

pytest.register_assert_rewrite("comparing")

from comparing import SteadyValgrind  # noqa: E402


@pytest.fixture(scope="session")
def valgrind(valgrind):
    return SteadyValgrind(valgrind.new_folder)
