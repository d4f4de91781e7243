# SPDX-License-Identifier: GPL-2.0-or-later
"""Mismatched free, delete and delete[], and programs that replace operator new."""

import pytest
from comparing import ALL_KINDS, compile_dropin, every_cxx_build, same_as_memcheck

MISMATCH = "Mismatched free() / delete / delete []"


def mismatches(run):
    return [message for message in run.log.messages if message.headline == MISMATCH]


@every_cxx_build
def test_every_pairing(valgrind, build, variant):
    run = same_as_memcheck(valgrind, compile_dropin(build, "mismatch.cpp", variant), ALL_KINDS)

    assert [message.functions[1] for message in mismatches(run)] == [
        *["release_wrongly"] * 9,
        "repeat_one_mistake",
    ]
    assert [record.bytes for record in run.log.records] == list(range(101, 109))


def test_show_mismatched_frees_no(valgrind, build):
    program = compile_dropin(build, "mismatch.cpp", "c++-O2")
    run = same_as_memcheck(valgrind, program, "--show-mismatched-frees=no")

    assert mismatches(run) == []
    assert run.log.error_count == 8


def test_exit_on_first_error(valgrind, build):
    program = compile_dropin(build, "mismatch.cpp", "c++-O2")
    run = same_as_memcheck(valgrind, program, "--exit-on-first-error=yes", "--error-exitcode=9", status=9)

    assert len(mismatches(run)) == 1


@every_cxx_build
@pytest.mark.parametrize("header", [0, 16])
def test_a_replaced_operator_new_runs_and_gets_no_false_report(valgrind, build, variant, header):
    program = compile_dropin(build, "own_new.cpp", variant, f"-DHEADER={header}")
    run = valgrind.memlab(program)

    assert run.stdout == valgrind.native(program).stdout
    assert run.stdout.startswith("balance 0,")
    assert run.log.messages == []
    assert [(record.kind, record.bytes) for record in run.log.records] == [("definite", 1337)]
    operator, *callers = run.log.record(1337).functions[-3:]
    assert operator.startswith("operator new")
    assert callers == ["lose_one", "main"]


def test_new_array_keeps_its_name_when_it_calls_a_replaced_new(valgrind, build):
    program = build("dropin/own_new_array.cpp")
    ours, theirs = valgrind.memlab(program).log, valgrind.memcheck(program).log

    assert ours.record(1337).functions == ["operator new[](unsigned long)", "main"]
    assert [record.functions for record in ours.records] == [record.functions for record in theirs.records]
