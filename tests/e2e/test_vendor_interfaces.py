# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs that use the own interface of jemalloc, tcmalloc or mimalloc behave as natively, unasked."""

import pytest

JEMALLOC = "libjemalloc.so.2"


def run_as_natively(valgrind, program, *options, args=(), env=None):
    run = valgrind.memlab(program, *options, args=list(args), env=env)

    assert run.stdout == valgrind.native(program, *args, env=env).stdout != ""
    assert run.log.messages == []
    return run


def lost_sizes(run):
    """Without the few bytes that tcmalloc itself loses, which are suppressed."""
    assert all(record.kind == "definite" for record in run.log.records)
    return sorted(record.bytes for record in run.log.records)


@pytest.mark.parametrize(
    ("source", "flags", "n_lost", "reason"),
    [
        ("jemalloc_calls.c", "-O0 -ljemalloc", 7, "imports"),
        ("jemalloc_calls.c", "-O2 -static -ljemalloc -lm", 7, "has it linked in"),
        ("mimalloc_calls.c", "-O0 -lmimalloc", 11, "imports mi_"),
        ("mimalloc_calls.c", "-O2 -lmimalloc", 11, "imports mi_"),
        ("tcmalloc_calls.cpp", "-O0 -ltcmalloc", 5, "imports"),
        ("tcmalloc_calls.cpp", "-O2 -l:libtcmalloc_minimal.a", 5, "has it linked in"),
    ],
)
def test_answers_are_native_and_only_real_leaks_are_found(valgrind, build, source, flags, n_lost, reason):
    program = build(f"vendors/{source}", *flags.split())
    run = run_as_natively(valgrind, program)

    assert lost_sizes(run) == [*range(1001, 1001 + n_lost), 5000 * 20]
    assert run.log.record(1001).functions[:2] == ["malloc", "lose_blocks"]
    assert f"{source.partition('_')[0]} runs for real and memlab watches it, because {program} {reason}" in (
        run.log.text
    )
    assert run.profile["allocator"] == "program" and "rss" not in run.profile


def test_a_weak_import_finds_a_preloaded_allocator(valgrind, build):
    run = run_as_natively(valgrind, build("vendors/weak_import.c"), env={"LD_PRELOAD": JEMALLOC})

    assert run.stdout.endswith(": 1024\n")
    assert lost_sizes(run) == [1001]


def test_a_plugin_may_ask_about_a_block_that_is_older_than_itself(valgrind, build):
    plugin = build("vendors/plugin.c", "-shared", "-fPIC", "-DSHARES_MALLOC", name="asking.so")
    run = run_as_natively(valgrind, build("vendors/host.c"), args=[plugin], env={"LD_PRELOAD": JEMALLOC})

    assert lost_sizes(run) == [1001, 1002]
    assert "imports dl" in run.log.text


def test_an_allocator_that_a_plugin_brings_runs_beside_memlabs(valgrind, build):
    plugin = build("vendors/plugin.c", "-shared", "-fPIC", "-ljemalloc", name="bringing.so")
    # Debian's jemalloc needs more static thread-local storage than dlopen has by default.
    env = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=65536"}
    run = run_as_natively(valgrind, build("vendors/host.c"), args=[plugin], env=env)

    assert lost_sizes(run) == [1001, 1002]
    assert "came by dlopen" in run.log.text and "allocator" not in run.profile


@pytest.mark.parametrize(("options", "allocator"), [([], "program"), (["--allocator=memlab"], None)])
def test_the_option_overrules_a_mere_possibility(valgrind, build, options, allocator):
    env = {"LD_PRELOAD": JEMALLOC, "MALLOC_CONF": "narenas:1"}
    run = run_as_natively(valgrind, build("vendors/namesakes.c"), *options, env=env)

    assert run.profile.get("allocator") == allocator
    assert lost_sizes(run) == [1001]


def test_a_static_programs_own_mallocx_is_not_jemallocs(valgrind, build):
    run = run_as_natively(valgrind, build("vendors/namesakes.c", "-static"))

    assert run.log.record(1001).functions == ["malloc", "mallocx", "lose_blocks", "main"]
    assert "allocator" not in run.profile
