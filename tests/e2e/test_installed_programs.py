# SPDX-License-Identifier: GPL-2.0-or-later
"""On programs as the distribution ships them, leak totals equal memcheck's and the peak equals massif's."""

import random
import subprocess

import pytest

from support.running import environment

PERL = 'my %h; push @{$h{$_ % 97}}, "v$_" x 3 for 1 .. 5000; print scalar(keys %h), "\\n"'
SQL = """CREATE TABLE t(k, v);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
INSERT INTO t SELECT i % 101, hex(i * 7919) FROM n;
SELECT k, length(group_concat(v)) FROM t GROUP BY k;"""
COMMANDS = {
    "perl": ["perl", "-e", PERL],
    "git": ["git", "-C", "repository", "log", "--patch", "--stat"],
    "sqlite3": ["sqlite3", "-init", "/dev/null", ":memory:", SQL.replace("\n", " ")],
    # Without -S, sort sizes its buffer by the memory that happens to be free.
    "sort": ["sort", "-S", "1M", "--parallel=1", "-k2", "repository/file0"],
    "tar": ["tar", "--sort=name", "-cvf", "/dev/null", "repository"],
}
SETTINGS = {"PERL_HASH_SEED": "0", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    repository = tmp_path_factory.mktemp("installed") / "repository"
    repository.mkdir()
    generator = random.Random(1)

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=repository, env=environment(SETTINGS), check=True)

    git("init", "-q")
    for commit in range(10):
        lines = (f"{number} {generator.randrange(20)}\n" for number in range(300))
        (repository / f"file{commit % 3}").write_text("".join(lines))
        git("add", ".")
        git("commit", "-q", "-m", f"Change {commit}")
    return repository.parent


@pytest.fixture(scope="module")
def settings_for(valgrind):
    """Each tool lengthens LD_PRELOAD by another amount, and perl copies it. Empty entries even that out."""
    lengths = {
        tool: len(valgrind.run(tool, "printenv", args=["LD_PRELOAD"], env={"LD_PRELOAD": ":"}).stdout)
        for tool in ("memlab", "memcheck", "massif")
    }
    longest = max(lengths.values())
    return {
        tool: {**SETTINGS, "LD_PRELOAD": ":" * (1 + longest - length)} for tool, length in lengths.items()
    }


@pytest.fixture(scope="module", params=COMMANDS)
def profile_with(request, valgrind, folder, settings_for):
    program, *args = COMMANDS[request.param]

    def run(tool, *options):
        return valgrind.run(tool, program, *options, args=args, folder=folder, env=settings_for[tool])

    return run


@pytest.fixture(scope="module")
def ours(profile_with):
    memchecks_rules = "--leak-check-heuristics=stdstring,length64,newarray,multipleinheritance"
    return profile_with("memlab", "--check-unwind=yes", memchecks_rules)


def test_leak_totals_equal_memchecks(ours, profile_with):
    theirs = profile_with("memcheck", "--leak-check=full", "--undef-value-errors=no")
    assert ours.stdout == theirs.stdout != ""
    assert ours.log.usage == theirs.log.usage
    assert ours.log.in_use == theirs.log.in_use
    assert ours.log.leaks == theirs.log.leaks


def test_peak_equals_massifs(ours, profile_with):
    theirs = profile_with("massif", "--peak-inaccuracy=0").massif
    assert ours.massif.peak.heap == theirs.peak.heap > 0
