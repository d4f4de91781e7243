# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=losses on the other CPUs."""

import test_losses as losses


def test_each_way_has_its_manner_and_line(build, valgrind, platform):
    found = losses.ways_by_size(valgrind.memlab(build(losses.WAYS), "--track=losses", "--holders=0").profile)
    expected = losses.expected_ways()
    if not platform.qemu:
        assert found == expected
        return

    # A bundle has no analyser. So it names nothing and is unsure more often, but it must never be wrong.
    def places(ways):
        return {(size, blocks, manner, line) for size in ways for blocks, manner, _, line in ways[size]}

    certain = {place for place in places(found) if place[2] != "last-seen"}
    assert certain <= places(expected)
    assert {101, 102, 105, 113} <= {size for size, *_ in certain}
    assert [way[3] for size in (101, 103) for way in found[size]] == [
        way[3] for size in (101, 103) for way in expected[size]
    ]
