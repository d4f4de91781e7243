# SPDX-License-Identifier: GPL-2.0-or-later
"""Fixtures shared by every suite, and the rule that a skipped test fails."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
sys.path[:0] = [str(TESTS), str(TESTS.parent / "scripts")]
pytest.register_assert_rewrite("support")

from support.compiling import Compiler  # noqa: E402
from support.native import Native  # noqa: E402
from support.parts import PARTS, files_of  # noqa: E402
from support.running import Valgrind  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--part", choices=list(PARTS), help="run only these files of tests/support/parts.py")


def pytest_ignore_collect(collection_path, config):
    part = config.getoption("part")
    is_test = collection_path.name.startswith("test_") and collection_path.suffix == ".py"
    return True if part and is_test and collection_path not in files_of(part, TESTS) else None


@pytest.fixture(scope="session", autouse=True)
def _own_temporary_folder(tmp_path_factory):
    """A killed Valgrind leaves vgdb's files in TMPDIR, and they stop another user's run that gets its pid."""
    tmp_path_factory.getbasetemp()  # chosen first, so that it outlasts the run
    with tempfile.TemporaryDirectory(prefix="memlab-") as folder, pytest.MonkeyPatch.context() as patch:
        os.chmod(folder, 0o755)  # some tests change their user
        patch.setenv("TMPDIR", folder)
        yield


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("e2e/leaks.c", "-O2") compiles a test program once for the whole run."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent  # the folder that all workers share
    return Compiler(folder / "programs")


@pytest.fixture(scope="session")
def valgrind(tmp_path_factory):
    """Runs programs under any tool, each in a new folder. Usable from fixtures of any scope."""
    return Valgrind(lambda: tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def native(tmp_path_factory):
    """The same for the native recorder."""
    return Native(lambda: tmp_path_factory.mktemp("run"))


def _fail_if_skipped(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a skipped or xfailed test counts as a failure: {report.longrepr}"
        if hasattr(report, "wasxfail"):
            del report.wasxfail


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    _fail_if_skipped((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    _fail_if_skipped((yield).get_result())
