# SPDX-License-Identifier: GPL-2.0-or-later
"""Where memcheck and massif have changed since Valgrind 3.19, memlab follows the installed release."""

import re
import shutil
import subprocess

import pytest
from comparing import ALL_KINDS, compile_dropin, same_as_memcheck, verdicts


@pytest.fixture(scope="module")
def program(build):
    return compile_dropin(build, "newer_releases.cpp", "c++-O0", "-std=c++17")


def options_of(valgrind, tool):
    """Those of the tool itself and of its allocator, each with the first of its values if they are listed."""
    text = valgrind.run(tool, "--help").stdout
    sections = re.findall(
        r"user options for (?:Valgrind tools that replace malloc|M\w+):\n(.*?)\n\n", text, re.S
    )
    return dict(re.findall(r"^    (--[\w-]+)=(\w*)", "\n".join(sections), re.MULTILINE))


def test_every_option_of_memcheck_and_massif_is_known(valgrind):
    def is_known(option, value):
        refusal = valgrind.memlab("true", f"{option}={value}", "--stop-here", status=1).stderr
        return f"Unknown option: {option}=" not in refusal

    options = options_of(valgrind, "memcheck") | options_of(valgrind, "massif")

    assert {"--leak-check", "--alloc-fn", "--alignment"} <= set(options)
    assert not is_known("--leak-cheque", "no")
    assert [option for option, value in options.items() if not is_known(option, value)] == []


def test_allocators_have_the_names_that_suppressions_expect(valgrind, program):
    run = same_as_memcheck(valgrind, program, args=["names"])

    assert verdicts(run, 101, 102, 103, 104, 105, 106, 128) == ["definite"] * 7


def test_the_newest_client_requests(valgrind, program):
    run = same_as_memcheck(valgrind, program, args=["requests"])

    assert "202 (+202) bytes in 1 (+1) blocks are definitely lost" in run.log.text


def test_a_program_that_keeps_its_allocator_is_not_told_otherwise(valgrind, program):
    ours = valgrind.memlab(program, "--allocator=program", args=["requests"])

    assert ours.stdout == valgrind.run("none", program, args=["requests"]).stdout


def test_realloc_to_nothing(valgrind, program):
    if "--realloc-zero-bytes-frees" in options_of(valgrind, "memcheck"):
        keeping = ["--show-realloc-size-zero=no", "--realloc-zero-bytes-frees=no"]
        assert same_as_memcheck(valgrind, program, *keeping, args=["nothing"]).stdout == "a block\n"
        run = same_as_memcheck(valgrind, program, "--show-realloc-size-zero=no", args=["nothing"])
    else:
        run = same_as_memcheck(valgrind, program, args=["nothing"])

    assert run.stdout == "null\n"


def test_doubtful_sizes_and_alignments_are_not_errors_and_change_no_verdict(valgrind, program):
    ours, theirs = (
        tool(program, ALL_KINDS, args=["doubtful"]).log for tool in (valgrind.memlab, valgrind.memcheck)
    )

    assert ours.messages == []
    assert ours.records and [record.headline for record in ours.records] == [
        r.headline for r in theirs.records
    ]
    assert ours.usage == theirs.usage


def test_tracked_descriptors_are_the_programs_alone(valgrind, program):
    options = ["--track-fds=yes", "--error-exitcode=9", "--log-file=log"]
    runs = [
        tool(program, *options, args=["descriptors"], status=None)
        for tool in (valgrind.memlab, valgrind.memcheck)
    ]
    pattern = r"(?:Open |FILE |File )(?:file )?(?:descriptor|DESCRIPTORS:) \d+|ERROR SUMMARY: \d+"
    ours, theirs = (re.findall(pattern, (run.folder / "log").read_text()) for run in runs)

    assert any(line.startswith("Open file descriptor") for line in ours)
    assert (ours, runs[0].status) == (theirs, runs[1].status)


def test_an_allocator_that_only_a_separate_debug_file_names(valgrind, build, tmp_path):
    program = shutil.copy(build("e2e/leak_kinds.c", "-static"), tmp_path)
    subprocess.run(["objcopy", "--only-keep-debug", program, "symbols"], cwd=tmp_path, check=True)
    subprocess.run(
        ["objcopy", "--strip-all", "--add-gnu-debuglink=symbols", program], cwd=tmp_path, check=True
    )

    assert valgrind.memlab(program).log.record(1001).functions[1:] == ["lose_parent_and_child", "main"]
