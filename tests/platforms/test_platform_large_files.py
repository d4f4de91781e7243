# SPDX-License-Identifier: GPL-2.0-or-later
"""Files beyond 2 GiB, which a 32-bit process must ask for."""


def test_the_event_log_goes_on_past_2_gib(build, valgrind, tmp_path):
    # A descriptor is written at its end, so a hole stands in for the earlier lines.
    hole = 3 << 30
    with open(tmp_path / "events", "wb+") as log:
        log.truncate(hole)
        option = f"--event-log=/dev/fd/{log.fileno()}"
        valgrind.memlab(build("e2e/leak_kinds.c"), option, pass_fds=[log.fileno()])
        log.seek(hole)
        lines = log.read().splitlines()
    (tmp_path / "events").unlink()
    assert lines[0].startswith(b'{"event":"start"')
    assert lines[-1].startswith(b'{"event":"end"')
