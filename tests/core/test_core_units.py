# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds the core as a plain C library under ASan and UBSan, and runs each test_*.c here against it."""

import os
import subprocess
from pathlib import Path

import pytest

from support.paths import ROOT

HERE = Path(__file__).parent
COMPILE = [
    *("gcc", "-std=gnu11", "-g", "-fno-strict-aliasing", f"-I{ROOT / 'memlab'}"),
    *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
]


def run(*command, cwd):
    # Interned names and sites last as long as the process.
    env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("core")
    hosts = [path for path in HERE.glob("*.c") if not path.name.startswith("test_")]
    run(*COMPILE, "-c", *(ROOT / "memlab/core").rglob("*.c"), *hosts, cwd=folder)
    run("ar", "rcs", "core.a", *folder.glob("*.o"), cwd=folder)
    return folder / "core.a"


@pytest.mark.parametrize("test", sorted(HERE.glob("test_*.c")), ids=lambda path: path.stem)
def test_passes_under_the_sanitizers(test, library, tmp_path):
    run(*COMPILE, "-O1", "-no-pie", test, library, "-o", "test", cwd=tmp_path)
    run("./test", cwd=tmp_path)
