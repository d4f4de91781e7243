# SPDX-License-Identifier: GPL-2.0-or-later
"""One seeded round of each fuzz target, and what longer runs of the C targets have found."""

import functools
import os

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


def test_every_seed_is_read(target):
    assert all(map(target("specs").accepts, target("specs").seeds))


def test_a_percentage_needs_a_digit(target):
    values = [b".5", b"5.%", b".", b"-", b"+%", b" "]
    accepted = [value for value in values if target("options").accepts(b"--threshold=" + value)]
    assert accepted == [b".5", b"5.%"]
