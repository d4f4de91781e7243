# SPDX-License-Identifier: GPL-2.0-or-later
"""A program written for gperftools' heap profiler keeps the real one, and gets memlab's reports too."""

import pytest

SOURCE = "checkpoints/heap_profiler.c"


def heads(run):
    """The first line of each heap file, which has its totals."""
    return {path.name: path.read_text().partition("\n")[0] for path in run.folder.glob("*.heap")}


@pytest.mark.parametrize("flags", ["-ltcmalloc", "-l:libtcmalloc.a -lstdc++ -lm -l:libunwind.so.8"])
def test_the_program_sees_and_leaves_what_it_does_natively(valgrind, build, flags):
    program = build(SOURCE, "-O2", *flags.split())
    native, ours = valgrind.native(program), valgrind.memlab(program, "--show-leak-kinds=all")

    assert ours.stdout == native.stdout
    assert "[heap profile:] queue=1 maps=1\nrunning=0\n[] queue=0 maps=0\n" in ours.stdout
    assert heads(ours) == heads(native)
    assert sorted(heads(ours)) == ["first.0001.heap", "first.0002.heap", "second.0003.heap"]
    assert ours.log.leaks["definite"] == (0, 0)
    assert sum(record.bytes for record in ours.log.records if "fill_queue" in record.functions) == 10 << 20


def test_the_variable_alone_turns_it_on(valgrind, build, tmp_path):
    program = build("vendors/namesakes.c", "-Wl,--no-as-needed", "-ltcmalloc")
    run = valgrind.memlab(program, env={"HEAPPROFILE": tmp_path / "app"}, folder=tmp_path)

    assert "because HEAPPROFILE is set" in run.log.text
    assert list(heads(run)) == ["app.0001.heap"]
    assert run.log.record(1001).kind == "definite"
