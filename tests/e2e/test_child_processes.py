# SPDX-License-Identifier: GPL-2.0-or-later
"""Forked and traced children write their own logs and files."""

import pytest

from support.callgrind import parse_callgrind
from support.massif import parse_massif
from support.running import load_profile


@pytest.fixture(scope="module")
def forked(build, valgrind):
    run = valgrind.memlab(build("e2e/family.c"), "--xtree-memory=allocs")
    return run, int(run.stdout)


def test_each_process_has_its_own_verdicts(forked):
    run, child = forked
    assert run.log.leaks["definite"] == (300, 1)
    assert run.log_of(child).leaks["definite"] == (20000, 1)
    assert run.log_of(child).leaks["reachable"] == (1000, 1)


def test_child_writes_its_files_where_the_program_started(forked):
    run, child = forked
    assert parse_massif(run.file("massif.out", child)).peak.heap == 21000
    assert parse_callgrind(run.file("xtmemory.kcg", child)).totals["curB"] == 21000
    assert run.massif.snapshots[-1].heap == run.xtree.totals["curB"] == 1300


def test_childs_profile_names_its_parent_and_marks_what_it_inherited(forked):
    run, child = forked
    parent, profile = run.profile["process"], load_profile(run.file("memlab.out", child))
    process = profile["process"]
    assert (process["pid"], process["parent_pid"], process["forked_from"]) == (child, run.pid, parent["id"])
    assert process["id"] != parent["id"] and "forked_from" not in parent
    assert process["started_ms"] == parent["started_ms"]
    inherited = {stack["live"]: stack.get("inherited", False) for stack in profile["heaps"][0]["stacks"]}
    assert inherited == {1000: True, 20000: False}
    assert not any(stack.get("inherited") for stack in run.profile["heaps"][0]["stacks"])


def test_traced_child_is_profiled_afresh(build, valgrind):
    command = build("e2e/leak_kinds.c")
    run = valgrind.memlab(build("e2e/family.c"), "--trace-children=yes", args=[command])
    child = int(run.stdout)
    assert run.log_of(child).leaks["definite"] == (1001, 1)
    assert parse_massif(run.file("massif.out", child)).command == str(command)
    assert "forked_from" not in load_profile(run.file("memlab.out", child))["process"]


def test_untraced_child_runs_natively_and_leaves_nothing(build, valgrind):
    run = valgrind.memlab(build("e2e/family.c"), args=[build("e2e/leak_kinds.c")])
    assert {path.suffix for path in run.folder.iterdir()} == {f".{run.pid}"}
    assert run.log_of(int(run.stdout)).text == ""


def test_traced_child_in_another_folder_writes_where_the_run_started(build, valgrind):
    command = ["/usr/bin/env", "--chdir=/proc", build("e2e/leak_kinds.c")]
    run = valgrind.memlab(build("e2e/family.c"), "--trace-children=yes", args=command)
    child = int(run.stdout)
    assert run.log_of(child).leaks["definite"] == (1001, 1)
    assert parse_massif(run.file("massif.out", child)).command.endswith("leak_kinds")
