# SPDX-License-Identifier: GPL-2.0-or-later
"""Lets the shared comparisons explain a failed assertion."""

import pytest

pytest.register_assert_rewrite("comparing")
