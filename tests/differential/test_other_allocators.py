# SPDX-License-Identifier: GPL-2.0-or-later
"""Other allocators and C libraries lose, with no flag, the blocks that memcheck finds in the plain build."""

import subprocess

import pytest
from comparing import ALL_KINDS, compile_dropin, same_as_memcheck

LIBRARIES = ["jemalloc", "tcmalloc", "tcmalloc_minimal", "mimalloc"]
OWN_FUNCTIONS = {"lose_blocks", "keep_blocks", "lose_in_thread"}


def own_records(run, source="portable.c"):
    """The program's records by the line that allocated. Its libraries hold further blocks of their own."""
    return sorted(
        (record.kind, record.bytes, record.indirect_bytes, record.blocks, frame.function, frame.line)
        for record in run.log.records
        for frame in record.stack
        if frame.function in OWN_FUNCTIONS and frame.file == source
    )


@pytest.fixture(scope="module")
def plain(valgrind, build):
    programs = {variant: compile_dropin(build, "portable.c", variant) for variant in ("c-O0", "c++-O2")}
    return {variant: same_as_memcheck(valgrind, program, ALL_KINDS) for variant, program in programs.items()}


def assert_same_losses(run, plain_run):
    assert run.stdout == "done\n"
    assert run.log.messages == []
    assert len(own_records(run)) >= 12
    assert own_records(run) == own_records(plain_run)
    assert run.log.leaks["definite"] == plain_run.log.leaks["definite"]
    assert run.log.leaks["indirect"] == plain_run.log.leaks["indirect"]


def library_path(name):
    return subprocess.check_output(["gcc", f"-print-file-name=lib{name}.so"], text=True).strip()


@pytest.mark.parametrize("variant", ["c-O0", "c++-O2"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_linked(valgrind, build, plain, library, variant):
    program = compile_dropin(build, "portable.c", variant, "-Wl,--no-as-needed", f"-l{library}")
    run = valgrind.memlab(program, ALL_KINDS)

    assert_same_losses(run, plain[variant])
    assert "allocator" not in run.profile


@pytest.mark.parametrize("library", LIBRARIES)
def test_preloaded(valgrind, build, plain, library):
    program = compile_dropin(build, "portable.c", "c++-O2")
    run = valgrind.memlab(program, ALL_KINDS, "-v", env={"LD_PRELOAD": library_path(library)})

    assert any("Reading syms" in line and f"lib{library}.so" in line for line in run.stderr.splitlines())
    assert_same_losses(run, plain["c++-O2"])


@pytest.mark.parametrize("archive", ["libjemalloc_pic.a", "libtcmalloc_minimal.a"])
def test_linked_into_the_executable(valgrind, build, plain, archive):
    program = compile_dropin(build, "portable.c", "c++-O2", f"-l:{archive}")

    assert_same_losses(valgrind.memlab(program, ALL_KINDS), plain["c++-O2"])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_tcmalloc_that_waits_for_its_own_malloc_starts(valgrind, build, plain, level):
    flags = [level, "-shared", "-fPIC", "-Wl,-soname,libtcmalloc_lazy.so"]
    library = build("dropin/lazy_tcmalloc.cpp", *flags, name="liblazy.so")
    run = valgrind.memlab(
        compile_dropin(build, "portable.c", "c++-O2"), ALL_KINDS, env={"LD_PRELOAD": str(library)}
    )

    assert_same_losses(run, plain["c++-O2"])
    assert "brk segment overflow" not in run.stderr


@pytest.mark.parametrize(
    ("variant", "link"), [("c-O0", "-static"), ("c++-O2", "-static"), ("c-O0", "-static-pie")]
)
def test_static_glibc(valgrind, build, plain, variant, link):
    program = compile_dropin(build, "portable.c", variant, link)

    assert_same_losses(valgrind.memlab(program, ALL_KINDS), plain[variant])


@pytest.mark.parametrize("flags", ["-O0 -static", "-O2 -static", "-O2"])
def test_musl(valgrind, build, plain, flags):
    program = build("dropin/portable.c", *flags.split(), compiler="musl-gcc")

    assert_same_losses(valgrind.memlab(program, ALL_KINDS), plain["c-O0"])
