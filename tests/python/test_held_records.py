# SPDX-License-Identifier: GPL-2.0-or-later
"""The filter between Valgrind's log and the terminal, and the options that turn it off."""

import pytest

from memlab.running import records
from memlab.running.options import Options
from memlab.running.records import HeldRecords


def record(pid):
    lines = (b"9 bytes in 2 blocks are definitely lost in loss record 1 of 1", b"   at 0x1: malloc", b"")
    return b"".join(b"==%s== %s\n" % (pid, line) for line in lines)


@pytest.mark.parametrize("prefix", [b"7", b"00:00:00:01.250 7"])
def test_only_the_last_search_of_a_reported_process_is_dropped(prefix):
    held = HeldRecords()
    assert held.filter(record(prefix) * 2 + record(b"8")) == b""
    assert held.unreported({7: 2}) == record(prefix) + record(b"8")


def test_an_error_in_the_middle_of_another_processs_line_is_kept_whole():
    held = HeldRecords()
    start, middle, end = record(b"7").partition(b"mal")
    error = b"==8== Invalid free()\n==8==    at 0x2: free\n"
    assert held.filter(start + middle + error) + held.filter(end) == error
    assert held.filter(b"vex: no prefix\n") == b"vex: no prefix\n"
    assert held.unreported({}) == record(b"7")


def test_a_process_that_goes_on_gets_its_records(monkeypatch):
    monkeypatch.setattr(records, "PATIENCE_S", 0)
    held = HeldRecords()
    held.filter(record(b"7") + record(b"8"))
    assert held.overdue(lambda pid: pid == 8) == record(b"8")
    assert held.filter(b"==7== Warning\n") == record(b"7") + b"==7== Warning\n"


@pytest.mark.parametrize(
    "words, asks",
    [
        *((word, True) for word in ("-v", "-s", "--gen-suppressions=all", "--memcheck:show-leak-kinds=all")),
        *((word, False) for word in ("--show-mismatched-frees=no", "--show-below-main=yes", "--xml=no")),
        ("--show-reachable=yes --show-reachable=no", False),
    ],
)
def test_which_options_ask_for_records(words, asks, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("VALGRIND_OPTS", words)
    assert Options([]).ask_for_records == asks and not Options([]).redirect_log
