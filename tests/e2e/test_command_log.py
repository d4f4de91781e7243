# SPDX-License-Identifier: GPL-2.0-or-later
"""What `memlab run` shows of Valgrind's log: no leak twice, and everything that the report lacks."""

import re

import pytest

from support.paths import MEMLAB_COMMAND


@pytest.fixture(scope="module")
def careless(build):
    return build("command/careless.c")


@pytest.fixture
def run(valgrind):
    return lambda *words, **how: valgrind.native(MEMLAB_COMMAND, "run", *words, **how)


def lost(text):
    return re.findall(r"== ([\d,]+) bytes in 1 blocks are definitely lost", text)


def test_errors_and_the_status_come_through_and_leaks_are_left_to_the_report(careless, run):
    done = run("--error-exitcode=9", "--leak-check=full", careless, "error", "fork", status=9)
    log, _, report = done.stderr.partition(f"\n{careless} error fork\n")
    assert re.search(r"Invalid free.*\n.* at .*free.*\n.* by .*free_wildly", log)
    assert "==1== my own words\n" in log and "lost" not in log and "Thread 1" not in log
    assert re.search(r"leaked +2.0 KiB +in 2 blocks", report)
    assert report.endswith("--error-exitcode makes the status 9\n")


@pytest.mark.parametrize(
    "options, steps, shown",
    [
        (["-o", "/dev/null"], [], ["1,001"]),
        (["-o", "for-both"], ["fork"], []),
        ([], ["search"], ["1,003"]),
        (["--show-reachable=yes"], [], ["1,001"]),
    ],
)
def test_records_that_the_report_lacks_or_the_user_wants_are_shown(careless, run, options, steps, shown):
    assert lost(run(*options, careless, *steps).stderr) == shown


def test_a_log_file_is_whole(careless, run):
    done = run("--log-file=log", careless)
    log = (done.folder / "log").read_text()
    assert lost(log) == ["1,001"] and "LEAK SUMMARY" in log and "Leaks: " in done.stderr


def test_a_leak_scope_is_shown_at_once(careless, valgrind):
    with valgrind.start(None, MEMLAB_COMMAND, args=["run", careless, "scope"]) as process:
        assert "Leak scope 'mine'" in process.stderr.readline()
        assert lost(process.stderr.readline()) == ["1,004"]
        assert lost(process.finish().stderr) == []


def test_a_traced_child_is_in_the_report_wherever_it_starts(careless, run):
    script = 'mkdir away; "$0"; cd away; exec "$0" fork'
    skip = "--trace-children-skip=*/mkdir"
    done = run("--trace-children=yes", skip, "sh", "-c", script, careless)
    assert lost(done.stderr) == [] and re.search(r"leaked +2.9 KiB +in 3 blocks", done.stderr)
