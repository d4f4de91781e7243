# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=use on the other CPUs."""

import pytest
import test_unused_memory as unused

from support.platforms import PLATFORMS
from support.use import SCENE_FLAGS


def test_sites_have_their_unread_and_untouched_bytes(build, valgrind):
    unused.check_scenes(valgrind.memlab(build("use/scenes.c", *SCENE_FLAGS), "--track=use").profile)


def test_random_accesses_agree_with_the_programs_own_notes(build, valgrind):
    unused.check_model(valgrind.memlab(build("use/model.c", "-O2", "-fno-builtin"), "--track=use"))


# An emulator would take too long.
@pytest.mark.parametrize("platform", PLATFORMS[:1], ids=["x86"], indirect=True, scope="session")
def test_packing_loses_no_mark(build, valgrind):
    unused.check_packed_model(build, valgrind)
