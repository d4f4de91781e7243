# SPDX-License-Identifier: GPL-2.0-or-later
"""One seeded round of each fuzz target, and what longer runs of the C targets have found."""

import functools
import os
import struct

import pytest

from fuzz.real_files import record
from fuzz.targets import ROUNDS, make_target
from support.paths import TOOLS_BIN


@pytest.fixture(scope="module")
def target(valgrind, build, tmp_path_factory):
    real_files = functools.cache(lambda: record(valgrind, build))
    return functools.cache(
        lambda name: make_target(name, tmp_path_factory.mktemp(name), real_files, valgrind, build)
    )


@pytest.mark.parametrize("name", ROUNDS)
def test_a_round_finds_nothing(target, name, monkeypatch):
    monkeypatch.setenv("PATH", str(TOOLS_BIN) + os.pathsep + os.environ["PATH"])
    accepted, refused = target(name).fuzz(1, ROUNDS[name])
    assert accepted and (refused or name == "mixes")  # few mixes of good options are refused


@pytest.mark.parametrize("name", ["specs", "dwarf"])
def test_every_seed_is_read(target, name):
    """Among them is 64-bit DWARF, whose table of files is 32-bit."""
    assert all(map(target(name).accepts, target(name).seeds))


def test_a_percentage_needs_a_digit(target):
    values = [b".5", b"5.%", b".", b"-", b"+%", b" "]
    accepted = [value for value in values if target("options").accepts(b"--threshold=" + value)]
    assert accepted == [b".5", b"5.%"]


def test_a_section_that_is_larger_than_its_file_is_not_loaded(target):
    image = bytearray(target("dwarf").seeds[0])
    table, count, names_index = struct.unpack_from("<40xQ12xHH", image)
    names = struct.unpack_from("<24xQ", image, table + 64 * names_index)[0]
    for header in range(table, table + 64 * count, 64):
        name, start = struct.unpack_from("<I20xQ", image, header)
        if image.startswith(b".debug_info\0", names + name):
            struct.pack_into("<Q", image, header + 32, 1 << 40)
            struct.pack_into("<I", image, start, 900 << 20)  # the first unit's length
    assert not target("dwarf").accepts(image)
