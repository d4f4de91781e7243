# SPDX-License-Identifier: GPL-2.0-or-later
"""What the log says at the end, however the program ends, and the options that shape it."""

import re
import signal

import pytest

from support.log import parse_log
from support.paths import line_of

SOURCE = "e2e/leak_kinds.c"
TOTALS = {
    "definite": (1001, 1),
    "indirect": (2002, 1),
    "possible": (3004, 1),
    "reachable": (4008, 1),
    "suppressed": (0, 0),
}
PEAK = 1001 + 2002 + 3004 + 4008 + 50000


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE)


@pytest.fixture(scope="module")
def plain(valgrind, program):
    return valgrind.memlab(program)


def report_lines(log):
    """From the heap summary to the leak summary's end, less the allocator's frame, whose place differs."""
    report = re.search(r"^HEAP SUMMARY:.*?suppressed: \d+ bytes in \d+ blocks$", log.text, re.M | re.S)
    # Newer Valgrinds load the program itself above memcheck's --aspace-minaddr.
    within_pages = re.sub(r"by 0x\w+(\w{3}):", r"by \1:", report[0])
    return [re.sub(r"at 0x\w+: (\w+) .*", r"at \1", line) for line in within_pages.splitlines()]


@pytest.mark.parametrize("options", [[], ["--show-reachable=yes"]], ids=["default", "show-reachable"])
def test_report_is_memchecks_word_for_word(valgrind, program, options):
    ours, theirs = (tool(program, *options).log for tool in (valgrind.memlab, valgrind.memcheck))
    assert report_lines(ours) == report_lines(theirs)
    assert ours.error_count == theirs.error_count == 2
    assert len(ours.records) == (4 if options else 2)


def test_default_is_a_full_leak_check(plain):
    assert plain.log.leaks == TOTALS
    assert plain.log.in_use == (10015, 4)
    assert plain.log.usage == (5, 1, PEAK)
    parent = plain.log.record(1001)
    assert (parent.kind, parent.indirect_bytes) == ("definite", 2002)
    assert parent.stack[1][:3] == ("lose_parent_and_child", "leak_kinds.c", line_of(SOURCE, "line: parent"))


def test_log_ends_with_the_peak_the_files_and_their_viewers(plain):
    ending = plain.log.text.partition("LEAK SUMMARY:")[2]
    assert re.search(rf"peak.*{PEAK:,}", ending, re.I)
    assert re.search(rf"ms_print \S*massif\.out\.{plain.pid}\b", ending)
    assert re.search(rf"memlab report \S*memlab\.out\.{plain.pid}\b", ending)


def test_only_the_two_default_files_are_left(plain):
    assert {path.name for path in plain.folder.iterdir()} == {
        f"massif.out.{plain.pid}",
        f"memlab.out.{plain.pid}",
    }


def test_error_exitcode_alone_fails_a_leaking_run(valgrind, program):
    assert valgrind.memlab(program, "--error-exitcode=42", status=None).status == 42


def test_quiet_clean_run_says_nothing_and_still_writes_its_files(build, valgrind):
    run = valgrind.memlab(build("e2e/tidy.c"), "-q", "--error-exitcode=42")
    assert run.stderr == ""
    assert run.massif.peak.heap == 100


def test_quiet_leaking_run_prints_only_the_records(valgrind, program):
    log = valgrind.memlab(program, "-q").log
    assert [record.bytes for record in log.records] == [1001, 3004]
    assert all(re.match(r"$|[\d,]+ .* loss record|   (at|by) ", line) for line in log.text.split("\n"))


def test_clean_run_says_that_all_was_freed(build, valgrind):
    log = valgrind.memlab(build("e2e/tidy.c")).log
    assert "All heap blocks were freed -- no leaks are possible" in log.text
    assert (log.in_use, log.usage, log.error_count) == ((0, 0), (1, 1, 100), 0)


def test_log_file_takes_the_whole_log(valgrind, program):
    run = valgrind.memlab(program, "--log-file=log.%p")
    assert run.stderr == ""
    log = parse_log(run.file("log").read_text())
    assert log.leaks == TOTALS
    assert "ms_print" in log.text


def test_track_fds_shows_the_programs_files_and_none_of_ours(valgrind, program):
    log = valgrind.memlab(program, "--track-fds=yes").log
    [opened] = [message for message in log.messages if message.headline.startswith("Open file descriptor")]
    assert opened.headline.endswith("/dev/null")
    assert opened.stack[-1][:3] == ("main", "leak_kinds.c", line_of(SOURCE, "line: open"))


def assert_complete(run, ending):
    assert run.log.leaks == TOTALS
    assert run.log.record(1001).functions[1:] == ["lose_parent_and_child", "main"]
    assert run.massif.peak.heap == PEAK
    assert run.profile["ending"] == ending


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGUSR1, signal.SIGTERM], ids=lambda s: s.name)
def test_signal_from_outside_gives_the_whole_report(valgrind, program, number):
    with valgrind.start("memlab", program, args=["wait"]) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        run = process.finish()
    assert run.status == -number
    assert_complete(run, {"kind": "signal", "signal": number})


@pytest.mark.parametrize(("mode", "number"), [("fault", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_crash_gives_the_whole_report(valgrind, program, mode, number):
    assert_complete(
        valgrind.memlab(program, args=[mode], status=-number), {"kind": "signal", "signal": number}
    )


@pytest.mark.parametrize(("mode", "status"), [("7", 7), ("_exit", 3), ("-1", 255)])
def test_exit_status_is_passed_on_and_recorded(valgrind, program, mode, status):
    assert_complete(valgrind.memlab(program, args=[mode], status=status), {"kind": "exit", "status": status})
