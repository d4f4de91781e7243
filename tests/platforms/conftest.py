# SPDX-License-Identifier: GPL-2.0-or-later
"""In this folder, `build` and `valgrind` are those of each of the other CPUs in turn."""

import sys

import pytest

from support.paths import ROOT, VALGRIND_LIB
from support.platforms import PLATFORMS, CrossCompiler, EmulatedValgrind, unpack_bundle

# Tests here run tests of the end-to-end suite again.
sys.path.append(str(ROOT / "tests" / "e2e"))


@pytest.fixture(scope="session", params=PLATFORMS, ids=lambda platform: platform.name)
def platform(request):
    return request.param


@pytest.fixture(scope="session")
def build(build, platform):
    return CrossCompiler(build.folder, platform)


@pytest.fixture(scope="session")
def valgrind(valgrind, platform, tmp_path_factory):
    if platform.qemu:
        bundle = unpack_bundle(platform, tmp_path_factory.mktemp("board"))
        return EmulatedValgrind(valgrind.new_folder, platform, bundle)
    tool = VALGRIND_LIB / f"memlab-{platform.valgrind_name}"
    assert tool.exists(), f"{tool} is missing: install the 32-bit libraries, and configure again"
    return valgrind
