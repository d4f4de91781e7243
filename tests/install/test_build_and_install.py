# SPDX-License-Identifier: GPL-2.0-or-later
"""From a clean copy of the sources: autogen, configure, make, install and uninstall."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sources import clone, command, files_under

from support.paths import VALGRIND
from support.running import environment


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = clone(tmp_path_factory.mktemp("install") / "source")
    command(copy, "./autogen.sh")
    return copy


def configure(source, folder, *options, **how):
    folder.mkdir(exist_ok=True)
    return command(folder, source / "configure", f"PYTHON={sys.executable}", "CFLAGS=-O0", *options, **how)


@pytest.fixture(scope="module")
def prefix(source):
    return source.parent / "prefix"


@pytest.fixture(scope="module")
def built(source, prefix):
    folder = source.parent / "build"
    sources_before = files_under(source)
    configure(source, folder, f"--prefix={prefix}")
    command(folder, "make", "-j2")
    assert files_under(source) == sources_before, "a build in another folder wrote among the sources"
    return folder


def test_generated_files_are_all_ignored_by_git(source):
    assert command(source, "git", "ls-files", "--others", "--exclude-standard").stdout == ""


def test_missing_valgrind_is_named_with_its_package(source, tmp_path):
    run = configure(source, tmp_path, status=1, PKG_CONFIG_LIBDIR=tmp_path, PKG_CONFIG_PATH=None)
    assert "Install the package 'valgrind'" in run.stderr


def test_missing_pkg_config_is_named_with_its_package(source, tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.search("pkg-?conf", program.name):
            (programs / program.name).symlink_to(program)
    run = configure(source, tmp_path, status=1, PATH=programs, PKG_CONFIG=None)
    assert "Install the package 'pkg-config'" in run.stderr


def test_cross_build_without_a_sysroot_says_how_to_get_one(source, tmp_path):
    run = configure(source, tmp_path, "--host=aarch64-linux-gnu", status=1)
    assert "Run 'scripts/make-sysroot arm64'" in run.stderr


def test_missing_autoconf_is_named_with_its_package(source, tmp_path):
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    assert "Install the package 'autoconf'" in command(source, "./autogen.sh", status=1, PATH=tmp_path).stderr


def test_destdir_install_stays_inside_the_prefix_and_uninstalls(built, prefix, tmp_path):
    command(built, "make", "install", f"DESTDIR={tmp_path}")
    staged = {Path("/", path) for path in files_under(tmp_path)}
    assert prefix / "bin" / "memlab" in staged
    assert prefix / "include" / "memlab.h" in staged
    assert prefix / "libexec/memlab/memlab-specs/vulkan.spec" in staged
    assert all(path.is_relative_to(prefix) for path in staged)
    assert not prefix.exists()
    links = [os.readlink(path) for path in tmp_path.rglob("*") if path.is_symlink()]
    assert not [target for target in links if str(tmp_path) in target or str(built) in target]

    command(built, "make", "uninstall", f"DESTDIR={tmp_path}")
    assert files_under(tmp_path) == set()


def test_prefix_install_serves_memlab_and_the_other_tools(build, built, prefix, tmp_path):
    program = build("e2e/leak_kinds.c")
    command(built, "make", "install")
    away = built.rename(built.with_name("moved-away"))
    try:
        for tool in ("memlab", "memcheck"):
            run = command(
                tmp_path, VALGRIND, f"--tool={tool}", program, VALGRIND_LIB=prefix / "libexec/memlab"
            )
            assert run.log.leaks["definite"] == (1001, 1)
        report = command(tmp_path, prefix / "bin/memlab", "run", "--", program)
        assert "lose_parent_and_child" in report.stdout + report.stderr
        by_name = {"LD_PRELOAD": "libmemlab.so", "LD_LIBRARY_PATH": prefix / "lib"}
        assert "lose_parent_and_child" in command(tmp_path, program, **by_name).stderr
    finally:
        away.rename(built)
        command(built, "make", "uninstall")
    assert files_under(prefix) == set()


def test_default_install_puts_the_tool_where_plain_valgrind_looks(build, source, built, tmp_path):
    launched = subprocess.run(
        [VALGRIND, "-d", "--version"], env=environment({"VALGRIND_LIB": None}), capture_output=True, text=True
    )
    memcheck = Path(re.search(r"launching (\S+)", launched.stderr)[1])
    folder = shutil.copytree(built, built.with_name("default"), symlinks=True)
    stage = tmp_path / "stage"
    configure(source, folder)
    command(folder, "make", "install", f"DESTDIR={stage}")

    # What Valgrind's own folder would hold after a real install.
    merged = tmp_path / "merged"
    merged.mkdir()
    staged = stage / memcheck.parent.relative_to("/")
    theirs = [path for path in memcheck.parent.iterdir() if "memlab" not in path.name]
    for path in theirs:
        (merged / path.name).symlink_to(path)
    for path in staged.iterdir():
        target = Path(os.readlink(path)) if path.is_symlink() else path.name
        (merged / path.name).symlink_to(stage / target.relative_to("/") if os.path.isabs(target) else path)
    run = command(tmp_path, VALGRIND, "--tool=memlab", "--track=cuda", "/bin/true", VALGRIND_LIB=merged)
    assert "HEAP SUMMARY (cuda)" in run.stderr
    for width in ("-m64", "-m32"):
        program = build("e2e/leak_kinds.c", width, "-idirafter", "/usr/include/x86_64-linux-gnu")
        run = command(tmp_path, VALGRIND, "--tool=memlab", program, VALGRIND_LIB=merged)
        assert run.log.leaks["definite"] == (1001, 1)

    command(folder, "make", "uninstall", f"DESTDIR={stage}")
    assert files_under(stage) == set()
