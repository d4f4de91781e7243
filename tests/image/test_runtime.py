# SPDX-License-Identifier: GPL-2.0-or-later
"""Memory, formatting, sorting and the splitting of options where there is no libc."""

import random
import shlex
import subprocess
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    program = tmp_path_factory.mktemp("runtime") / "checks"
    sources = [Path(__file__).with_name("runtime_checks.c"), BUILD / "hosted/libmemlab-image.a"]
    subprocess.run(["gcc", f"-I{ROOT / 'memlab'}", *sources, "-o", program], check=True)
    return program


def test_the_runtime_agrees_with_libc(checks):
    done = subprocess.run([checks], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_options_are_split_as_a_shell_would(checks):
    chance = random.Random(14)
    for _ in range(300):
        text = "".join(chance.choices("ab= \t\r\n'\"\\é", k=chance.randrange(12))) + "z"
        done = subprocess.run([checks, text], capture_output=True)
        try:
            expected = shlex.split(text)
        except ValueError:
            assert done.returncode == 1 and b"is not closed" in done.stderr, text
        else:
            assert done.stdout.decode().split("\0")[:-1] == expected, text
