# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab run --native`, and the options that the recorder takes and refuses."""

import os
import re
import shutil

import pytest

from support.paths import MEMLAB_COMMAND, VALGRIND
from support.running import load_profile

SOURCE = "e2e/leak_kinds.c"


@pytest.fixture
def run(valgrind):
    return lambda *words, **how: valgrind.run(None, MEMLAB_COMMAND, args=["run", "--native", *words], **how)


def test_it_reports_a_leak_without_valgrind(build, run):
    done = run("-o", "a b.json", "--error-exitcode=9", build(SOURCE), status=9, env={"PATH": "/nowhere"})

    assert "lose_parent_and_child" in done.stderr and "memlab report 'a b.json'" in done.stderr
    assert load_profile(done.folder / "a b.json")["recorder"] == "native"


def test_the_command_line_wins_over_the_environment(build, run):
    done = run("-o", "last", build(SOURCE), env={"MEMLAB_OPTIONS": "--memlab-out-file=first --depth=1"})

    assert load_profile(done.folder / "last")["depth"] == 1 and not (done.folder / "first").exists()


def test_a_static_program_is_refused_and_leaves_no_earlier_profile(build, run):
    folder = run("-o", "app.json", build(SOURCE)).folder
    done = run("-o", "app.json", build(SOURCE, "-static"), folder=folder, status=2)

    assert "is statically linked" in done.stderr and not (folder / "app.json").exists()


def test_a_setuid_program_is_refused(build, run, tmp_path):
    program = shutil.copy(build(SOURCE), tmp_path)
    owner = [] if os.getuid() == 0 else [shutil.which("su")]
    if not owner:
        os.chown(program, 1, 1)
        os.chmod(program, 0o4755)

    assert "loads no recorder" in run(*owner or [program], status=2).stderr


def test_a_program_that_loads_no_recorder_is_never_clean(build, run, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!{build(SOURCE, '-static')}\n")
    script.chmod(0o755)

    assert "no profile was written" in run(script, status=2).stderr


def test_each_option_of_the_tool_works_or_says_that_it_needs_valgrind(valgrind, native):
    def options_in(text):
        return set(re.findall(r"^ +(--[a-z-]+)=", text, re.M))

    tool_help = valgrind.run(None, VALGRIND, args=["--tool=memlab", "--help"]).stdout
    ours = options_in(native.memlab("/bin/true", "--help").stdout)
    others = options_in(tool_help.partition("leak checking:")[2]) - ours

    assert {"--leak-check", "--checkpoint-every", "--event-log", "--suppressions"} <= ours
    assert "--call-graph" in others
    for option in [*(f"{name}=1" for name in others), "--track=faults", "--time-unit=i", "--xml-fd=1"]:
        done = native.memlab("/bin/echo", option, args=["ran"], status=1)
        assert "needs Valgrind" in done.stderr and done.stderr.count("\n") == 1 and not done.stdout, option


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--sample=lots", "a size"), ("--cpu-profile=5000", "to 1000"), ("--nope", "no such")],
)
def test_a_bad_option_is_named(native, option, cause):
    assert re.search(f"{option}: .*{cause}", native.memlab("/bin/true", option, status=1).stderr)


def test_the_valgrind_tool_points_to_the_native_recorder(valgrind):
    assert "memlab run --native" in valgrind.memlab("/bin/true", "--sample=512K", status=1).stderr
