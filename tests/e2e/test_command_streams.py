# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab run` with its options and streams in less usual forms."""

from support.paths import MEMLAB_COMMAND


def test_a_closed_output_stays_closed_and_the_status_is_the_programs(valgrind):
    call = """"$0" run -n2 -oprofile -- sh -c 'echo x || exit 7' >&-; echo $?"""
    done = valgrind.native("sh", "-c", call, MEMLAB_COMMAND)
    assert done.stdout == "7\n" and "More: memlab report profile\n" in done.stderr
