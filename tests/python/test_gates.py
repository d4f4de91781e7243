# SPDX-License-Identifier: GPL-2.0-or-later
"""Gates against a base: new leaks, globs and folders, and the tests of a suite."""

import itertools
import json
from xml.etree import ElementTree

import pytest

from memlab.analysis.merge import merge
from memlab.analysis.suites import base_parts
from support.profiles import memlab, profile, refusal, stack, write_profile

PIDS = itertools.count(1000)
GATE = ("--max-growth", "5%")


def process(command, **fields):
    pid = next(PIDS)
    return {"id": str(pid), "pid": pid, "command": command.split(), **fields}


def write(path, command="./app", peak=1000, directory="", parent_pid=0, **leaks):
    path.parent.mkdir(exist_ok=True)
    stacks = [
        stack(f"{name} @/a.c:1", definite=size, definite_blocks=1, allocated=1)
        for name, size in leaks.items()
    ]
    ran = process(command, directory=directory, parent_pid=parent_pid)
    return write_profile(path, stack("work @/a.c:9", peak=peak), *stacks, process=ran)


@pytest.mark.parametrize(
    "leaks, options, status, text",
    [
        (dict(reply=600), GATE, 1, "600 B at 1 site that had none"),
        (dict(reply=600), (), 1, "600 B at 1 site that had none"),
        (dict(config=1000, log=100, reply=1), GATE, 1, "1 B at 1 site that had none"),
        (dict(reply=0), GATE, 1, "1 block at 1 site that had none"),
        (dict(log=700), GATE, 1, "600 B more at 1 site, and the budget allows 55 B"),
        (dict(log=150), GATE, 0, "within the budget"),
        (dict(log=5000), (), 0, "no leak at a new site"),
        (dict(reply=600), ("-m", "leaked", "--max-growth", "600"), 0, "within the budget"),
        (dict(reply=601), ("-m", "leaked", "--max-growth", "600"), 1, "601 B at 1 site that had none"),
    ],
)
def test_a_fixed_leak_pays_for_no_other(tmp_path, leaks, options, status, text):
    old, new = write(tmp_path / "old", config=1000, log=100), write(tmp_path / "new", **leaks)
    output = memlab("check", new, "--base", old, *options, status=status).stdout
    assert text in output and "config" not in output
    assert (f"{list(leaks)[-1]} (a.c:1)" in output) == bool(status)


def test_the_base_may_be_many_files_a_glob_or_a_folder(tmp_path):
    old, new = ([write(tmp_path / side / f"p.{n}") for n in range(3)] for side in ("old[1]", "new"))
    (tmp_path / "old[1]/massif.out.1").write_text("desc: (none)\n")
    repeated = [word for path in old for word in ("--base", path)]
    for base in (
        ["--base", *old],
        repeated,
        ["--base", tmp_path / "old[1]"],
        ["--base", tmp_path / "old*/p.*"],
    ):
        assert (
            "2.9 KiB  within the budget of 3.1 KiB (was 2.9 KiB)"
            in memlab("check", *new, *base, *GATE).stdout
        )
    memlab("check", tmp_path / "new", "--base", *old[:2], *GATE, status=1)
    memlab("check", "--base", old[0], new[0], *GATE)
    assert "put the new files before it" in refusal("check", "--base", *old, *new, *GATE)
    assert "among both" in refusal("check", *new, old[0], "--base", *old, *GATE)
    assert "no file matches" in refusal("check", *new, "--base", tmp_path / "typo.*", *GATE)
    (tmp_path / "new/memlab.out.7").touch()
    assert "memlab.out.7" in refusal("check", tmp_path / "new", "--max-leaked", "0")


def junit(*arguments, status):
    cases = ElementTree.fromstring(memlab("check", *arguments, "--junit", "-", status=status).stdout).iter(
        "testcase"
    )
    return {case.get("name"): "".join(each.get("message") for each in case.iter("failure")) for case in cases}


def test_each_test_of_a_suite_is_held_to_its_own_base(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    write(old / "1", "/ci/1/big", peak=10**9)
    write(old / "2", "/ci/1/unit --run parse /tmp/aB3x")
    write(old / "3", "/ci/1/unit --run print", known=5)
    write(old / "4", "/ci/1/unit --run removed")
    write(new / "1", "/ci/2/unit --run print", known=5)
    write(new / "2", "/ci/2/unit --run parse /tmp/Qq7z", peak=2000)
    write(new / "3", "/ci/2/big", peak=10**9 - 5000)
    write(new / "4", "/ci/2/unit --run added", peak=10**10, known=50)
    write(new / "5", "/ci/2/unit --run <leaky>", fresh=1)
    cases = junit(new, "--base", old, *GATE, status=1)
    assert {name: message[:15] for name, message in cases.items()} == {
        "big": "",
        "unit --run '<leaky>'": "leaked is 1 B, ",
        "unit --run added": "",
        "unit --run parse /tmp/Qq7z": "peak is 2.0 KiB",
        "unit --run print": "",
    }
    result = memlab("check", new, "--base", old, *GATE, status=1)
    assert "Over budget in 2 of 5 cases." in result.stdout and "not in the base" in result.stdout
    assert "only the base has 'unit --run removed'" in result.stderr


def test_tests_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for side, folders in (("old", "bc"), ("new", "abc")):
        for folder in folders:
            write(
                tmp_path / side / folder,
                "./test",
                peak=10 ** (ord(folder) - 95),
                directory=f"/{side}/{folder}",
            )
    assert len(junit(tmp_path / "new", "--base", tmp_path / "old", *GATE, status=0)) == 3


def test_a_renamed_program_is_still_compared(tmp_path):
    for side, peak in (("old", 1000), ("new", 2000)):
        write(tmp_path / side / "app", f"./app-{side}", peak)
        write(tmp_path / side / "sh", "sh -c true", parent_pid=next(PIDS) - 1)
    assert junit(tmp_path / "new", "--base", tmp_path / "old", *GATE, status=1)["app-new"].startswith(
        "peak is"
    )
    memlab("check", tmp_path / "new/app", "--base", tmp_path / "old/app", *GATE, status=1)


def test_fixed_budgets_hold_for_each_command_and_for_the_sum(tmp_path):
    files = [write(tmp_path / name, f"./{name}", peak=600) for name in "ab"]
    cases = junit(*files, "--max-peak", "1000", status=1)
    assert {name: bool(message) for name, message in cases.items()} == {
        "a": False,
        "b": False,
        "all processes": True,
    }
    assert junit(*files, "--max-peak", "1000", "--each", status=0) == {"a": "", "b": ""}


def test_processes_find_their_counterparts_in_the_base():
    old, new = (merge([profile(process=process(each)) for each in commands]) for commands in ("baa", "aabca"))
    partners = [part and old.parts.index(part) for part in base_parts(new, old)]
    assert partners == [1, 2, 0, None, None]


def test_a_comparison_names_a_regression_that_only_shows_in_bytes_allocated(tmp_path):
    old, new = (
        write_profile(
            tmp_path / str(size),
            stack("scratch @/a.c:1", allocated=size, allocations=10),
            stack("keep @/a.c:5", allocated=size, live=size),
        )
        for size in (1000, 9000)
    )
    grown = memlab("diff", old, new, "--json").json["metrics"]["allocated"]["grew"]
    assert [(site["stack"][0]["function"], site["change"]) for site in grown] == [("scratch", 8000)]


@pytest.mark.parametrize("lost, status", [(0, 0), (8, 1)])
def test_a_leak_in_a_pool_that_the_base_never_used_is_new(tmp_path, lost, status):
    old, new = write(tmp_path / "old"), tmp_path / "new"
    data = json.loads(old.read_text())
    leak = {"frames": [0], "definite": lost, "definite_blocks": status}
    data["heaps"].append({"name": "pool", "leak_checked": True, "stacks": [leak]})
    new.write_text(json.dumps(data))
    assert "leaked (pool)" in memlab("check", new, "--base", old, *GATE, status=status).stdout
