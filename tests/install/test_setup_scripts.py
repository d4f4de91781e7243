# SPDX-License-Identifier: GPL-2.0-or-later
"""scripts/quickstart, and the package set-up that it shares with scripts/test."""

import os
import shutil

import pytest

from support.log import parse_log
from support.massif import parse_massif
from support.paths import BUILD, ROOT
from support.running import Process, environment, load_profile


def run(folder, *words, **env):
    return Process(words, folder, environment({"VALGRIND_LIB": None, **env})).finish(timeout=600)


def write_script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """Stand-ins for the package tools, which say how they were called. Only `here` is installed."""

    def make(user_id, installed="*here"):
        stand_ins = {
            "id": f"echo {user_id}",
            "dpkg-query": f'case "$*" in {installed}) echo installed ;; *removed) echo not-installed ;; esac',
            "apt-get": 'echo "CALLED apt-get $*"',
            "sudo": 'echo "CALLED sudo"; "$@"',
        }
        for name, body in stand_ins.items():
            write_script(tmp_path / "bin" / name, body)
        return {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    return make


def install_listed(folder, text, env):
    (folder / "list").write_text(text)
    return run(
        folder, "bash", "-euc", '. "$1"; install_listed list', "setup", ROOT / "scripts/setup.sh", **env
    )


@pytest.mark.parametrize("user_id", [0, 1000])
def test_missing_packages_are_announced_then_installed_with_sudo_only_if_needed(tmp_path, machine, user_id):
    done = install_listed(tmp_path, "# a comment\nhere\n\nabsent # why\nremoved", machine(user_id))
    lines = done.stderr.splitlines()
    assert done.status == 0
    assert lines[0] == "setup: installing with apt-get: absent removed"
    assert lines[-1].startswith("CALLED apt-get install") and lines[-1].endswith(" absent removed")
    assert ("CALLED sudo" in lines) == (user_id != 0)


def test_a_package_name_follows_the_version_of_gcc(tmp_path, machine):
    env = machine(0)
    write_script(tmp_path / "bin" / "gcc", "echo 14.2.0")
    installs = install_listed(tmp_path, "lib32gcc-GCC-dev\n", env).stderr.splitlines()
    assert [line.split()[-1] for line in installs if "apt-get install" in line] == ["gcc", "lib32gcc-14-dev"]


@pytest.mark.parametrize("pulled", [False, True])
def test_after_quickstart_the_test_script_has_configure_look_again(tmp_path, machine, pulled):
    env = machine(1000, installed="*")
    write_script(tmp_path / "bin" / "make", "true")
    tree = tmp_path / "tree"
    for script in ("setup.sh", "test", "packages/build.txt", "packages/test-core.txt"):
        (tree / "scripts" / script).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "scripts" / script, tree / "scripts" / script)
    write_script(tmp_path / "bin" / "micromamba", "true")
    write_script(tree / "configure", "exit 1")
    (tree / "configure.ac").touch()
    os.utime(tree / ("configure" if pulled else "configure.ac"), (1, 1))
    write_script(tree / "autogen.sh", "touch configure; echo autogen >>build/called")
    write_script(tree / "build/config.status", 'echo "$*" >>called')
    (tree / "build/Makefile").touch()
    assert run(tree, "scripts/test", MEMLAB_BUILD=None, **env).status == 0
    assert (tree / "build/called").read_text().split() == (["autogen"] if pulled else []) + ["--recheck"]


def test_a_failed_download_of_the_python_tools_shows_its_cause(tmp_path):
    # With -q, the real one says nothing even when it fails.
    write_script(
        tmp_path / "bin" / "micromamba", 'case "$*" in *" -q "*) ;; *) echo no route ;; esac; exit 1'
    )
    (tmp_path / "scripts").mkdir()
    setup = shutil.copy(ROOT / "scripts/setup.sh", tmp_path / "scripts")
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    done = run(tmp_path, "bash", "-euc", '. "$1"; install_python_tools', "setup", setup, PATH=path)
    assert done.status == 1
    assert "no route\nsetup: failed: micromamba create" in done.stderr


def test_nothing_is_run_when_nothing_is_missing(tmp_path, machine):
    done = install_listed(tmp_path, "here\n", machine(1000))
    assert (done.status, done.stderr) == (0, "")


@pytest.fixture
def quickstart(tmp_path, machine):
    """Uses the build under test as it is: other tests are running it."""
    env = machine(1000, installed="*")
    write_script(tmp_path / "bin" / "make", "true")
    return lambda *words: run(tmp_path, ROOT / "scripts/quickstart", *words, MEMLAB_BUILD=BUILD, **env)


def only_folder(done):
    (folder,) = (path for path in done.folder.iterdir() if path.name != "bin")
    assert done.stderr.endswith(f"the call graph is {folder.name}/call-graph.jpg\n")
    assert (folder / "call-graph.jpg").read_bytes().startswith(b"\xff\xd8\xff")
    return folder


def test_quickstart_profiles_the_example_and_draws_its_calls(quickstart):
    done = quickstart()
    assert done.status == 0
    [leak] = parse_log(done.stderr).records
    assert (leak.blocks, leak.functions[1:]) == (207, ["parse_order", "handle_order", "main"])
    folder = only_folder(done)
    assert parse_massif(folder / "massif.out").peak.tree.bytes_in("load_catalogue") == 4 << 20
    assert load_profile(folder / "memlab.out")["call_graph"]


def test_quickstart_passes_on_options_arguments_and_the_status(quickstart):
    done = quickstart("--time-unit=B", "sh", "-c", 'echo "$1"; exit 5', "sh", "two  words")
    assert (done.status, done.stdout) == (5, "two  words\n")
    assert parse_massif(only_folder(done) / "massif.out").time_unit == "B"
