# SPDX-License-Identifier: GPL-2.0-or-later
"""What the report and the page make of the ways of losing in a profile."""

import pytest

from support.profiles import memlab, refusal, stack, write_profile

LEAK = stack(
    "set_name @conn.c:41", "main @main.c:9", live=640, live_blocks=10, definite=640, definite_blocks=10
)
LOSSES = [
    {
        "stack": 0,
        "bytes": 448,
        "blocks": 7,
        "manner": "overwritten",
        "pointer": "a<b>->name",
        "frames": [0, 1],
    },
    {
        **{"stack": 0, "bytes": 128, "blocks": 2, "manner": "out-of-scope", "after": True, "frames": [1]},
        "earlier": {"manner": "freed", "pointer": "offset 8 of a block", "frames": [0]},
    },
    {"stack": 0, "bytes": 64, "blocks": 1, "manner": "of-a-later-release", "frames": []},
]
SENTENCES = [
    "The last pointer, in a<b>->name, was overwritten (7 of 10 blocks)",
    "The last pointer went out of scope after the line (2 of 10 blocks)",
    "Before that, a pointer at offset 8 of a block went when its block was freed",
    "A pointer was last seen (1 of 10 blocks)",
]


def test_the_report_and_the_page_have_each_way(show, tmp_path):
    path = write_profile(tmp_path / "profile", LEAK, heap={"losses": LOSSES})
    lines = [line.strip() for line in memlab("report", path).stdout.splitlines()]
    assert [line for line in lines if "pointer" in line] == SENTENCES
    assert lines[lines.index(SENTENCES[0]) + 1] == "at set_name (conn.c:41)"
    page = show(path, tab="leaks")
    assert page.texts(".loss > p") == SENTENCES
    assert page.texts(".loss.blamed .frame") == ["set_name conn.c:41", "main main.c:9", "main main.c:9"]


def test_two_processes_add_up(tmp_path):
    paths = [
        write_profile(tmp_path / name, LEAK, heap={"losses": LOSSES}, process={"id": name}) for name in "ab"
    ]
    assert "was overwritten (14 of 20 blocks)" in memlab("report", *paths).stdout


@pytest.mark.parametrize(
    "damage", [{"stack": 1}, {"frames": [2]}, {"earlier": {"frames": [-1]}}, {"blocks": "7"}]
)
def test_a_damaged_way_is_refused(tmp_path, damage):
    path = write_profile(tmp_path / "profile", LEAK, heap={"losses": [LOSSES[0] | damage]})
    assert "damaged" in refusal("report", path)
