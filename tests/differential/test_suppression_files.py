# SPDX-License-Identifier: GPL-2.0-or-later
"""Suppression files written for memcheck work unchanged, and generated ones work in both tools."""

import re
import subprocess

import pytest
from comparing import ALL_KINDS, compile_dropin, every_build, same_as_memcheck, verdicts

from support.paths import line_of

OTHER_KINDS = [
    ["Memcheck:Cond", "fun:main"],
    ["Memcheck:Value8", "fun:main"],
    ["Memcheck:Addr4", "src:kinds.c:1", "..."],
    ["Memcheck:Jump", "obj:*"],
    ["Memcheck:Overlap", "fun:memcpy"],
    ["Memcheck:Param", "write(buf)", "fun:write"],
    ["Memcheck:FishyValue", "realloc(size)", "fun:realloc"],
    ["Memcheck:User", "fun:main"],
    ["Memcheck:Mempool", "fun:main"],
    ["Memcheck:CoreMem", "fun:main"],
    ["Helgrind:Race", "fun:main"],
]
MAPPED_LINE = line_of("dropin/kinds.c", "malloc(302)")
LEAK_ENTRIES = [
    ["Memcheck:Leak", "fun:malloc", "fun:inlined_leaker", "fun:lose_inlined"],
    ["Memcheck:Leak", "match-leak-kinds: definite", "fun:calloc", "fun:grow_tree"],
    ["Memcheck:Leak", "match-leak-kinds: possible,reachable", "fun:?alloc", "fun:point_in_*"],
    ["Helgrind,Memcheck:Leak", "...", "fun:lose_at_depth", "...", "obj:*/kinds"],
    ["Memcheck:Leak", "fun:malloc", f"src:kinds.c:{MAPPED_LINE}"],
    ["Memcheck:Leak", "match-leak-kinds: all", "fun:realloc", "obj:*/kinds"],
    ["Memcheck:Leak", "match-leak-kinds: none", "fun:*"],
    ["Memcheck:Leak", "fun:malloc", "fun:main"],
]
SUPPRESSED_SIZES = {501, 201, 202, 203, 204, 400, 302, 103, 104}
ENTRY = re.compile(r"^\{\n.*?^\}\n", re.MULTILINE | re.DOTALL)


def write_entries(folder, entries):
    path = folder / "entries.supp"
    texts = ["\n   ".join(["{", f"entry {number}", *lines]) for number, lines in enumerate(entries)]
    path.write_text("# a comment\n\n" + "".join(f"{text}\n}}\n" for text in texts))
    return f"--suppressions={path}"


def sizes(run):
    return {record.bytes for record in run.log.records}


@every_build
def test_patterns_kinds_inlined_frames_and_entries_of_other_kinds(valgrind, build, variant, tmp_path):
    option = write_entries(tmp_path, OTHER_KINDS + LEAK_ENTRIES)
    run = same_as_memcheck(valgrind, compile_dropin(build, "kinds.c", variant), ALL_KINDS, option)

    assert not SUPPRESSED_SIZES & sizes(run)
    assert verdicts(run, 208, 303, 210) == ["definite", "definite", "indirect"]
    assert {record.kind for record in run.log.records if "grow_tree" in record.functions} == {"indirect"}


def test_use_counts_in_summary_mode(valgrind, build, tmp_path):
    option = write_entries(tmp_path, LEAK_ENTRIES)
    run = same_as_memcheck(valgrind, compile_dropin(build, "kinds.c"), "--leak-check=summary", "-s", option)

    assert re.search(r"used_suppression: +1 entry 0 .* suppressed: 501 bytes in 1 blocks", run.stderr)


def test_mangled_operators_and_mismatched_frees(valgrind, build, tmp_path):
    entries = [["Memcheck:Leak", "fun:_Znwm"], ["Memcheck:Leak", "fun:_Zna*"], ["Memcheck:Free", "fun:free"]]
    program = compile_dropin(build, "mismatch.cpp", "c++-O2")
    run = same_as_memcheck(valgrind, program, write_entries(tmp_path, entries))

    assert sizes(run) == {103, 105, 107}
    assert not any(message.functions[0] == "free" for message in run.log.messages)


def test_default_supp_is_loaded(valgrind, build):
    run = valgrind.memlab(compile_dropin(build, "kinds.c"), "-v")

    assert re.search(r"Reading suppressions file: .*/default\.supp", run.stderr)


def test_a_dynamic_linker_without_symbols(valgrind, build, tmp_path):
    headers = subprocess.check_output(["readelf", "-l", compile_dropin(build, "kinds.c")], text=True)
    real = re.search(r"interpreter: (.*)\]", headers)[1]
    stripped = tmp_path / real.rpartition("/")[2]
    links_to_symbols = ["-R", ".note.gnu.build-id", "-R", ".gnu_debuglink"]
    subprocess.run(["objcopy", "--strip-all", *links_to_symbols, real, stripped], check=True)
    program = compile_dropin(build, "kinds.c", "c-O2", f"-Wl,--dynamic-linker={stripped}")
    run = valgrind.memlab(program, ALL_KINDS, write_entries(tmp_path, LEAK_ENTRIES))

    assert "mandatory" in valgrind.memcheck(program, status=1).stderr
    assert not SUPPRESSED_SIZES & sizes(run)
    assert verdicts(run, 208) == ["definite"]


@pytest.mark.parametrize(("source", "variant"), [("kinds.c", "c-O2"), ("mismatch.cpp", "c++-O0")])
def test_generated_entries_are_memchecks_and_silence_both_tools(valgrind, build, source, variant, tmp_path):
    program = compile_dropin(build, source, variant)
    runs = [
        tool(program, ALL_KINDS, "--gen-suppressions=all") for tool in (valgrind.memlab, valgrind.memcheck)
    ]
    ours, theirs = (sorted(ENTRY.findall(run.stderr)) for run in runs)
    (tmp_path / "generated.supp").write_text("".join(ours))
    silenced = same_as_memcheck(valgrind, program, ALL_KINDS, f"--suppressions={tmp_path}/generated.supp")

    assert ours == theirs
    assert silenced.log.records == silenced.log.messages == []
    assert silenced.log.leaks["suppressed"] == runs[0].log.in_use


def test_a_malformed_file_is_refused_with_its_line(valgrind, build, tmp_path):
    option = write_entries(tmp_path, [["Memcheck:Leak", "match-leak-kinds: lost", "fun:malloc"]])
    for tool in (valgrind.memcheck, valgrind.memlab):
        assert 'entries.supp" near line 6' in tool(compile_dropin(build, "kinds.c"), option, status=1).stderr


def test_entries_that_name_memchecks_own_library(valgrind, build, tmp_path):
    option = write_entries(
        tmp_path, [["Memcheck:Leak", "obj:*/vgpreload_memcheck-*.so", "fun:inlined_leaker"]]
    )
    run = same_as_memcheck(valgrind, compile_dropin(build, "kinds.c"), option)

    assert run.log.leaks["suppressed"].bytes == 501
