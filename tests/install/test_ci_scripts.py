# SPDX-License-Identifier: GPL-2.0-or-later
"""CI's closing line, and what it says when the second Valgrind cannot be had."""

import shutil
from pathlib import Path

import pytest

from support.paths import ROOT
from support.running import Process, environment

GREEN = 'errors="0" failures="0" skipped="0" tests="5"'
MIXED = 'errors="1" failures="2" skipped="1" tests="9"'


def write_script(path, body):
    path.unlink(missing_ok=True)  # a copy from `make distcheck` is read-only
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def stand_in_for_suite(script, folder, counts):
    """With no counts, it is a broken build."""
    results = f"mkdir -p {folder}; echo '<testsuites><testsuite {counts}>' >{folder}/test-results.xml"
    write_script(script, f"{results}; exit {int(counts != GREEN)}" if counts else "exit 1")


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    (tmp_path / "scripts").mkdir()
    for name in ("setup.sh", "test-valgrind"):
        shutil.copy(ROOT / "scripts" / name, tmp_path / "scripts")
    stand_in_for_suite(tmp_path / "scripts/test", ".", GREEN)
    write_script(tmp_path / "scripts/lint", "exit 0")
    return tmp_path


def run(tree, *words, **env):
    env = {"MEMLAB_BUILD": tree, "MEMLAB_VALGRIND_PREFIX": None, **env}
    return Process(["bash", *words], tree, environment(env)).finish()


@pytest.mark.parametrize(
    ("first", "second", "lint_status", "line"),
    [
        (GREEN, GREEN, 0, "11 passed, 0 failed"),
        (MIXED, GREEN, 0, "11 passed, 4 failed"),
        (GREEN, MIXED, 0, "11 passed, 4 failed"),
        (GREEN, GREEN, 1, "10 passed, 1 failed"),
        ("", "", 0, "1 passed, 2 failed"),
    ],
    ids=["green", "failed-tests", "failed-on-the-newest", "failed-lint", "broken-build"],
)
def test_ci_ends_with_the_count(tree, first, second, lint_status, line):
    stand_in_for_suite(tree / "scripts/test", ".", first)
    stand_in_for_suite(tree / "scripts/test-valgrind", "valgrind-$1", second)
    write_script(tree / "scripts/lint", f"exit {lint_status}")
    done = run(tree, ".ci/run")

    assert done.stdout.splitlines()[-1] == line
    assert (done.status == 0) == line.endswith(" 0 failed")


def test_without_micromamba_the_rest_runs_and_the_gap_is_a_failure(tree):
    programs = tree / "bin"
    programs.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "micromamba":
            (programs / program.name).symlink_to(program)
    done = run(tree, ".ci/run", PATH=programs)

    assert (done.status, done.stdout.splitlines()[-1]) == (1, "6 passed, 1 failed")
    assert "was not tested. Install micromamba, or set MEMLAB_VALGRIND_PREFIX" in done.stderr


def test_a_prefix_with_another_valgrind_is_refused_and_left_alone(tree):
    (tree / "mine/bin").mkdir(parents=True)
    write_script(tree / "mine/bin/valgrind", "echo valgrind-3.19.0")
    done = run(tree, "scripts/test-valgrind", "3.27", MEMLAB_VALGRIND_PREFIX="mine")

    assert done.status == 1
    assert "which has no Valgrind 3.27" in done.stderr
    assert (tree / "mine/bin/valgrind").exists()


@pytest.mark.parametrize("words", [[], ["../.."], ["--enable-werror"]])
def test_a_version_is_required(tree, words):
    done = run(tree, "scripts/test-valgrind", *words)

    assert done.status == 1
    assert "with a version such as 3.27" in done.stderr
