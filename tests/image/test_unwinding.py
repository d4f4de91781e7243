# SPDX-License-Identifier: GPL-2.0-or-later
"""The unwinder reads the tables of every CPU, and damaged ones trip no sanitizer."""

import subprocess
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT

ROUNDS = 3000
# In the order of `Cpu`, with the least share of its code segment that has tables. On armhf, little does.
LIBRARIES = [("x86_64-linux-gnu", 0.8), ("aarch64-linux-gnu", 0.6), ("arm-linux-gnueabihf", 0.05)]


@pytest.fixture(scope="module")
def checks(build):
    sources = sorted((ROOT / "memlab/image/unwinding").glob("*.c"))
    flags = ["-D_GNU_SOURCE", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-no-pie"]
    return build(
        Path(__file__).with_name("unwinding_checks.c"), *flags, *sources, BUILD / "hosted/libmemlab-image.a"
    )


@pytest.mark.parametrize("cpu", range(len(LIBRARIES)), ids=[name for name, _ in LIBRARIES])
def test_whole_and_damaged_tables(checks, cpu):
    name, least_share = LIBRARIES[cpu]
    library = next(
        filter(Path.exists, (Path(f"/usr/{name}/lib/libc.so.6"), Path(f"/usr/lib/{name}/libc.so.6")))
    )
    done = subprocess.run(
        ["setarch", "-R", checks, str(cpu), library, str(ROUNDS)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert int(done.stdout) > least_share * ROUNDS
