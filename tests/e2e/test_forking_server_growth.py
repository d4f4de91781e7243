# SPDX-License-Identifier: GPL-2.0-or-later
"""The growth of a real forking server whose traffic slows, and one of whose lists is shared at times."""

import pytest

from support.profiles import memlab


@pytest.fixture(scope="module")
def folder(build, valgrind):
    return valgrind.memlab(build("checkpoints/prefork.c")).folder


def test_each_list_has_its_share_of_all_the_workers(folder):
    growth = memlab("report", folder, "--json").json["growth"]
    assert (growth["shape"], growth["processes"], growth["unit"]) == ("steady", 3, "request")
    assert growth["bytes_per_unit"] == pytest.approx(2500)
    assert growth["values"][-1] == 3 * 840 * 2500
    rows = [
        (each["path"][0][:15], round(each["bytes_per_unit"]), each["sometimes_shared"])
        for each in growth["holders"]
    ]
    assert sorted(rows) == [("global 'server'", 500, False), ("global 'server'", 2000, True)]


def test_the_gate_names_the_holder(folder):
    memlab("check", folder, "--max-steady", "2501/request")
    text = memlab("check", folder, "--max-steady", "2K/request", status=1).stdout
    assert (
        "most in global 'server'" in text and "-> server.sessions (" in text and "840 linked blocks" in text
    )
