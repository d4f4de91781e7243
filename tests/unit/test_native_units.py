# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds each test_*.c here with the tool's files that its `// sources:` line names, and runs it."""

import os
import subprocess

import pytest

from unit.native_build import UNITS, build_native


@pytest.mark.parametrize("test", sorted(UNITS.glob("test_*.c")), ids=lambda path: path.stem)
def test_passes_under_the_sanitizers(test, tmp_path):
    program = build_native(test, tmp_path)
    # The tool keeps many tables until it exits.
    env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    run = subprocess.run([program], env=env, capture_output=True, text=True, timeout=120, check=False)
    assert run.returncode == 0, run.stderr
