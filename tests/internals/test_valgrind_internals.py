# SPDX-License-Identifier: GPL-2.0-or-later
"""Whatever memlab takes from Valgrind's core beyond its headers is probed by configure, and pinned here."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import BUILD, ROOT, VALGRIND_HEADERS, VALGRIND_LIB, build_setting
from support.running import Process, environment

PROBE_TOOL = ROOT / "tests/unit/probe/probe_tool.c"
PROBE_OPTIONS = [
    "--read-inline-info=yes",
    "--soname-synonyms=somalloc=NONE",
    "--merge-recursive-frames=300",
    "--sanity-level=2",
]
# What only memlab itself can show.
PINNED_ELSEWHERE = {
    "vgPlain_get_objname": (
        "differential/test_suppression_files.py",
        "test_entries_that_name_memchecks_own_library",
    ),
    **dict.fromkeys(
        [
            f"vgModuleLocal_{name}"
            for name in (
                "read_debuginfo_dwarf3",
                "new_dwarf3_reader",
                "img_from_local_file",
                "img_get",
                "img_done",
            )
        ],
        ("e2e/test_debug_formats.py", "test_each_leak_has_its_callers_and_their_lines"),
    ),
    **dict.fromkeys(
        ["cprop_BB", "do_deadcode_BB", "isFlatIRSB", "vgPlain_memset"],
        ("e2e/test_tight_code.py", "test_a_maze_of_jumps_gives_the_same_result"),
    ),
    "vgPlain_pp_StackTrace": ("e2e/test_plugins_in_turn.py", "test_each_plugin_has_its_own_leaks_in_the_log"),
    "vgPlain_get_ExeContext_epoch": (
        "e2e/test_plugins_in_turn.py",
        "test_suppressions_and_errors_know_the_names",
    ),
    "vgPlain_clo_read_var_info": ("e2e/test_debug_formats.py", "test_variables_are_still_read_on_request"),
    "LibVEX_Chain": ("e2e/test_tight_code.py", "test_a_maze_of_jumps_gives_the_same_result"),
    "LibVEX_UnChain": ("e2e/test_tight_code.py", "test_a_maze_of_jumps_gives_the_same_result"),
    "LibVEX_evCheckSzB": ("e2e/test_tight_code.py", "test_a_maze_of_jumps_gives_the_same_result"),
    "emit_AMD64Instr": ("e2e/test_tight_code.py", "test_indirect_jumps_bypass_the_dispatcher"),
    **{
        name: (f"e2e/test_{file}.py", test)
        for names, file, test in [
            (
                "acquire_BigLock_LL release_BigLock_LL release_BigLock",
                "idle_programs",
                "test_waits_are_not_cut_short",
            ),
            ("vg_yield", "idle_programs", "test_the_idle_thread_leaves_also_while_it_is_at_work"),
            ("invoke_gdbserver kill", "idle_programs", "test_vgdb_and_the_idle_thread_take_turns"),
            ("fd_soft_limit fd_hard_limit", "confined_programs", "test_results_arrive_where_the_user_asked"),
            ("clo_vgdb", "command_live", "test_what_keeps_a_checkpoint_from_being_written_is_named"),
            ("pre_exec_check", "exec_files", "test_each_earlier_program_leaves_its_own_final_files"),
            ("sigtimedwait_zero", "exec_files", "test_a_signal_that_comes_during_the_report_is_not_lost"),
            ("split_up_argv", "file_names", "test_an_earlier_profile_never_passes_for_a_run_that_wrote_none"),
        ]
        for name in (f"vgPlain_{word}" for word in names.split())
    },
    **{
        f"do_syscall_clone_{cpu}_linux": ("e2e/test_idle_programs.py", "test_waits_are_not_cut_short")
        for cpu in ("amd64", "x86", "arm64", "arm")
    },
}
# A compiler may call these of its own accord.
COMPILER_SUPPORT = {"memcpy", "memmove", "memset"}


def settings(*names):
    return [word for name in names for word in build_setting(name).split()]


DECLARED = settings("TOOL_INTERNALS")
WRAPPED = [flag.removeprefix("-Wl,--wrap=") for flag in settings("TOOL_WRAPS")]
CORE_LIBRARIES = [Path(word) for word in settings("TOOL_LIBS") if re.search("/lib(coregrind|vex)-", word)]


def output_of(*command, stdin=None):
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def symbols(option, files):
    lines = output_of("nm", "--extern-only", "--portability", option, *files).splitlines()
    return {line.split()[0] for line in lines if not line.endswith(":")}


@pytest.fixture(scope="module")
def probe_tool(tmp_path_factory):
    """The tool's object file, in a folder where Valgrind finds the linked tool."""
    folder = tmp_path_factory.mktemp("probe")
    for path in VALGRIND_LIB.iterdir():
        (folder / path.name).symlink_to(path)
    compiler = settings("CC", "TOOL_CPPFLAGS", "TOOL_CFLAGS")
    compiled = folder / "probe.o"
    includes = [f"-I{folder}" for folder in (BUILD, ROOT / "memlab", ROOT / "memlab/valgrind")]
    output_of(*compiler, "-O1", *includes, "-c", PROBE_TOOL, "-o", compiled)
    wraps = [f"-Wl,--wrap={name}" for name in re.findall(r"DECLARE_WRAPPER\((\w+)", PROBE_TOOL.read_text())]
    tool = folder / f"probe-{build_setting('VALGRIND_PLATFORM')}"
    output_of(*compiler, compiled, *wraps, *settings("TOOL_LDFLAGS", "TOOL_LIBS"), "-o", tool)
    return compiled


@pytest.fixture(scope="module")
def pins(build, valgrind, probe_tool):
    client = build("e2e/probe_client.c")
    run = valgrind.run("probe", client, *PROBE_OPTIONS, env={"VALGRIND_LIB": probe_tool.parent})
    return re.findall(r"^pin (\w+) (\w+): (.*)", run.stderr, re.MULTILINE)


@pytest.mark.parametrize("name", sorted({*DECLARED, *WRAPPED}))
def test_internal_means_what_memlab_takes_it_to(pins, name):
    if name in PINNED_ELSEWHERE:
        file, test = PINNED_ELSEWHERE[name]
        assert f"def {test}(" in (ROOT / "tests" / file).read_text()
        return
    checks = [(verdict, condition) for pinned, verdict, condition in pins if pinned == name]
    assert checks, f"nothing pins {name}: add a check to {PROBE_TOOL.name}, or a test to PINNED_ELSEWHERE"
    assert [condition for verdict, condition in checks if verdict != "holds"] == []


@pytest.fixture(scope="module")
def beyond_the_headers():
    """Gives the core's symbols that some object files use and that no installed header names."""
    headers = sorted((VALGRIND_HEADERS / "valgrind").glob("pub_tool_*.h"))
    source = "".join(f'#include "{name}"\n' for name in ["pub_tool_basics.h", "libvex.h", *headers])
    text = output_of(*settings("CC", "TOOL_CPPFLAGS"), "-E", "-P", "-xc", "-", stdin=source)
    private = symbols("--defined-only", CORE_LIBRARIES) - set(re.findall(r"\w+", text)) - COMPILER_SUPPORT
    return lambda objects: symbols("--undefined-only", objects) & private


def test_every_internal_in_use_is_probed_and_no_other(beyond_the_headers):
    used = beyond_the_headers((BUILD / "memlab").rglob("*.o"))

    assert "vgPlain_use_CF_info" in used
    assert used - set(DECLARED) == set(), "declare these in memlab/valgrind/platform/internals.h"
    assert set(DECLARED) - set(WRAPPED) - used == set(), "these are declared but not used"


def test_an_internal_declared_in_passing_would_be_noticed(beyond_the_headers, tmp_path):
    source = "int vgPlain_getpid(void); extern int vgPlain_fd_hard_limit;"
    source += "int sum(void) { return vgPlain_getpid() + vgPlain_fd_hard_limit; }"
    output_of(*settings("CC"), "-c", "-xc", "-", "-o", tmp_path / "stray.o", stdin=source)

    assert beyond_the_headers([tmp_path / "stray.o"]) == {"vgPlain_fd_hard_limit"}


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        ("internals.h", "Int VG_(gone64)(void);", "has no vgPlain_gone64, which memlab needs"),
        ("internals_{cpu}.h", "extern Int gone_from_vex;", "has no gone_from_vex, which memlab needs"),
        ("internals_{cpu}.c", "   return __real_gone64(1);", "does not call gone64 in a way"),
    ],
)
def test_configure_names_an_internal_that_the_core_lacks(tmp_path, file, line, complaint):
    source, folder = tmp_path / "source", tmp_path / "build"
    folder.mkdir()
    for part in ("build-aux", "memlab/valgrind/platform"):
        shutil.copytree(ROOT / part, source / part)
    for part in ("configure", "memlab/valgrind/main.c"):
        shutil.copy(ROOT / part, source / part)
    output_of("chmod", "-R", "u+w", source)  # distcheck's sources are read-only
    cpu = build_setting("VALGRIND_PLATFORM").split("-")[0]
    with open(source / "memlab/valgrind/platform" / file.format(cpu=cpu), "a") as changed:
        print(line, file=changed)
    # Another CPU's file must not count.
    other_cpu = "amd64" if cpu == "arm" else "arm"
    (source / f"memlab/valgrind/platform/internals_{other_cpu}.h").write_text(
        "Int VG_(another_cpus)(void);\n"
    )

    where = environment({"PKG_CONFIG_PATH": build_setting("PKG_CONFIG_PATH")})
    run = Process([source / "configure"], folder, where).finish()
    assert run.status == 1
    assert complaint in run.stderr
