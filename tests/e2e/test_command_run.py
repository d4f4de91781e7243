# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab run` on real programs: what it passes on, what it reports and what it explains."""

import os
import re
import signal

import pytest

from support.paths import MEMLAB_COMMAND, line_of
from support.running import environment
from support.terminal import Terminal

CLEAN = {"VALGRIND_LIB": None, "LC_ALL": None, "LC_CTYPE": None, "LANG": None}


@pytest.fixture(scope="module")
def obedient(build):
    return build("command/obedient.c")


@pytest.fixture
def run(valgrind):
    def memlab_run(*words, env=None, **how):
        return valgrind.native(MEMLAB_COMMAND, "run", *words, env=CLEAN | (env or {}), **how)

    return memlab_run


def start(valgrind, *words):
    process = valgrind.start(None, MEMLAB_COMMAND, args=["run", "--", *words], env=CLEAN)
    assert process.stdout.readline() == "ready\n"
    return process


def test_the_short_report_names_the_users_lines(build, run):
    done = run("--", build("command/shop.cpp", "-O2"))
    assert done.stdout == "500000\n"
    for title, function, marker in (
        ("Leaks", "shop::print_receipt", "the leak"),
        ("Peak", "shop::Catalog::load", "the peak"),
        ("Temporary allocations", "shop::price_of", "the churn"),
    ):
        line = line_of("command/shop.cpp", marker)
        assert re.search(
            rf"^{title}: .*\n.* {function} \(shop.cpp:{line}\)\n +\| .*// {marker}$", done.stderr, re.M
        )
    [path] = done.folder.glob("memlab.out.*")
    assert done.stderr.endswith(f"More: memlab report {path.name}\n")


def test_arguments_input_and_status_are_the_programs(obedient, run):
    done = run(obedient, "echo", "--top", "", "a b", "--", "$HOME", stdin="typed\n", status=7)
    assert done.stdout == "[--top][][a b][--][$HOME]typed\n"
    assert "exit status 7" in done.stderr


def test_the_program_starts_as_it_would_from_a_shell(obedient, run):
    assert run("--", obedient, "start").stdout == "SIGTERM blocked 0, SIGPIPE ignored 0, LC_CTYPE set 0\n"


def test_possible_leaks_are_left_to_the_report_unless_asked_for(build, run):
    program = build("e2e/leak_kinds.c")
    quiet = run(program).stderr
    assert "in loss record" not in quiet and "Possible leaks" in quiet
    assert "are possibly lost" in run("--show-leak-kinds=all", program).stderr


def test_tool_options_are_passed_on(build, run):
    done = run("--error-exitcode=9", "--no-report", "--", build("command/shop.cpp", "-O2"), status=9)
    assert "LEAK SUMMARY" in done.stderr and "Leaks:" not in done.stderr
    assert "--memlab-out-file" in run("--tool-help").stdout


@pytest.mark.parametrize(
    "options, env",
    [
        (["-o", "my [1] 100%%.%q{NAME}"], {}),
        (["--memlab-out-file=my [1] 100%%.%q{NAME}"], {}),
        ([], {"VALGRIND_OPTS": "--memlab-out-file=%q{NAME}"}),
    ],
)
def test_the_profile_is_found_under_any_name(obedient, run, options, env):
    assert re.search(
        r"More: memlab report ('my \[1\] 100%.x'|x)\n",
        run(*options, obedient, env=env | {"NAME": "x"}).stderr,
    )


def test_another_runs_profile_is_left_out(obedient, run, valgrind):
    with start(valgrind, obedient, "signals") as waiting:
        run(obedient, folder=waiting.folder)
        waiting.send_signal(signal.SIGUSR2)
        done = waiting.finish()
    assert len(list(done.folder.glob("memlab.out.*"))) == 2
    assert re.search(r"More: memlab report memlab.out.\d+\n", done.stderr) and "exit status 42" in done.stderr


def test_signals_reach_the_program(obedient, valgrind):
    with start(valgrind, obedient, "signals") as process:
        for number in (signal.SIGUSR1, signal.SIGINT, signal.SIGHUP):
            process.send_signal(number)
            assert process.stdout.readline() == f"got {int(number)}\n"
        process.send_signal(signal.SIGTERM)
        done = process.finish()
    assert done.status == -signal.SIGTERM and "killed by SIGTERM" in done.stderr


def test_sigkill_takes_the_program_too(obedient, valgrind):
    with start(valgrind, obedient, "signals") as process:
        process.kill()
        assert process.communicate(timeout=60)[0] == ""  # the pipe closes only when the program has gone


def test_ctrl_c_arrives_once(obedient, tmp_path):
    terminal = Terminal()
    with terminal.start(
        [MEMLAB_COMMAND, "run", obedient, "signals"], tmp_path, environment(CLEAN)
    ) as process:
        terminal.wait_for("ready")
        # Stopped, the command cannot pass on a second signal while the first is pending, which would hide it.
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        terminal.type("\x03")
        terminal.wait_for("got 2")
        process.send_signal(signal.SIGCONT)
        process.send_signal(signal.SIGUSR2)
        assert terminal.read_to_end().count("got 2") == 1
        assert process.wait() == 42


def library(build, *flags, **how):
    return build("command/obedient.c", "-shared", "-fPIC", "-Dmain=obey", *flags, name="libobey.so", **how)


def test_avx512_is_explained_with_its_place_also_in_a_library(build, run):
    done = run(build("command/host.c"), library(build), "avx512", status=-signal.SIGILL)
    assert re.search(r"^memlab: run_avx512 \(obedient.c:\d+\) uses AVX-512.*-mno-avx512f", done.stderr, re.M)


def test_a_trap_is_not_taken_for_avx512(obedient, run):
    assert "memlab: " not in run(obedient, "trap", status=-signal.SIGILL).stderr


def test_avx512_is_explained_when_the_log_goes_elsewhere(obedient, run):
    done = run("--log-file=log", obedient, "avx512", status=-signal.SIGILL)
    assert re.search("^memlab: run_avx512 .* uses AVX-512", done.stderr, re.M)
    assert "0x62" in (done.folder / "log").read_text()


def test_the_log_takes_none_of_the_programs_descriptors(obedient, run, valgrind):
    assert (
        run(obedient, "descriptors").stdout == valgrind.memlab(obedient, args=["descriptors"]).stdout == "0\n"
    )


def test_a_daemon_keeps_its_log(obedient, run):
    assert run("--no-report", obedient, "daemon").stderr.count("HEAP SUMMARY") == 2


def test_a_sanitized_library_is_explained(build, run):
    sanitized = library(build, "-fsanitize=address")
    done = run(build("command/host.c", "-Wl,--no-as-needed", str(sanitized)), status=None)
    assert done.stderr.startswith(f"memlab: {sanitized} was built with -fsanitize=address")


def test_a_failure_to_make_vgdbs_files_is_explained(obedient, run):
    assert "set TMPDIR to a folder of your own" in run("--vgdb-prefix=missing/x", obedient, status=1).stderr


def test_a_sanitizer_build_is_explained(build, obedient, run):
    done = run(build("command/obedient.c", "-fsanitize=address"), status=None)
    assert re.match("memlab: .* was built with -fsanitize=address", done.stderr)
    assert "More: memlab report" not in done.stderr
    assert "memlab: " not in run(obedient).stderr


def test_exec_is_explained(obedient, run):
    assert "add --trace-children=yes" in run("env", obedient).stderr
    assert "More: memlab report" in run("--trace-children=yes", "env", obedient).stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "no program to run"),
        (["--", "./absent"], "./absent: no such program"),
        (["--", "/"], "not an executable file"),
        (["--tool=massif", "true"], "runs only memlab"),
        (["--depth", "5", "--", "true"], "--depth=5"),
    ],
)
def test_a_bad_call(run, words, cause):
    assert re.fullmatch(f"memlab: .*{cause}.*\n", run(*words, status=2).stderr)


def test_the_launcher_ignores_modules_in_the_current_folder_and_names_a_missing_python(valgrind, tmp_path):
    (tmp_path / "argparse.py").write_text("raise SystemExit('shadowed')")
    assert re.fullmatch(
        r"memlab \d\S*\n", valgrind.native(MEMLAB_COMMAND, "--version", folder=tmp_path).stdout
    )
    done = valgrind.native(MEMLAB_COMMAND, "--version", env={"MEMLAB_PYTHON": tmp_path / "absent"}, status=2)
    assert "apt install python3" in done.stderr
