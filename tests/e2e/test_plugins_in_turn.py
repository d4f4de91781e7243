# SPDX-License-Identifier: GPL-2.0-or-later
"""Plugins that take turns at one address keep their own names, and more rounds leave no more to keep."""

import pytest

NAMES = ["plugin_a", "plugin_b", "plugin_c", "plugin_d"]
ROUNDS = 25
SUPPRESSION = "{\nb\nMemcheck:Leak\nfun:malloc\nfun:plugin_b\nfun:outer\n}\n"


@pytest.fixture(scope="module")
def load(build, valgrind, tmp_path_factory):
    suppressions = tmp_path_factory.mktemp("plugins") / "b.supp"
    suppressions.write_text(SUPPRESSION)
    libraries = [
        build("sites/plugin.c", "-shared", "-fPIC", f"-DENTRY={name}", name=f"{name}.so")
        for name in ("outer", *NAMES)
    ]
    options = ["-v", "--gen-suppressions=all", f"--suppressions={suppressions}"]
    host = build("sites/plugin_host.c", "-ldl")
    return lambda rounds: valgrind.memlab(host, *options, args=[rounds, *libraries])


@pytest.fixture(scope="module")
def run(load):
    run = load(ROUNDS)
    assert len(set(run.stdout.split())) < len(NAMES), "no two plugins shared an address"
    return run


def test_each_plugin_has_its_own_leaks_in_the_log(run):
    lost = {tuple(record.functions): record.bytes for record in run.log.records if record.kind == "definite"}
    assert lost == {
        ("malloc", name, "outer", "call", "main"): (1000 + index) * ROUNDS
        for index, name in enumerate(NAMES)
        if name != "plugin_b"
    }


def test_suppressions_and_errors_know_the_names(run):
    assert run.log.leaks["suppressed"].bytes == 1001 * ROUNDS
    assert "fun:plugin_a\n   fun:outer\n" in run.stderr
    assert ["malloc", "plugin_d", "outer", "call", "main"] in [each.functions for each in run.log.messages]


def test_the_files_know_the_names(run):
    frames, stacks = run.profile["frames"], run.profile["heaps"][0]["stacks"]
    live = [([frames[index].get("function") for index in row["frames"]], row.get("live")) for row in stacks]
    for index, name in enumerate(NAMES):
        assert ([name, "outer", "call", "main"], (1000 + index) * ROUNDS) in live
        assert run.massif.snapshots[-1].tree.bytes_in(name) == (1000 + index) * ROUNDS


def test_more_rounds_add_no_sites_frames_or_debug_information(load, run):
    def kept(each):
        sites, frames = each.profile["heaps"][0]["stacks"], each.profile["frames"]
        return len(sites), len(frames), each.stderr.count("Archiving syms")

    assert kept(run) == kept(load(2))
    assert kept(run)[2] > len(NAMES)
