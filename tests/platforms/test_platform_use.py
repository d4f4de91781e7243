# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=use on the other CPUs."""

import test_unused_memory as unused

from support.use import SCENE_FLAGS


def test_sites_have_their_unread_and_untouched_bytes(build, valgrind):
    unused.check_scenes(valgrind.memlab(build("use/scenes.c", *SCENE_FLAGS), "--track=use").profile)


def test_random_accesses_agree_with_the_programs_own_notes(build, valgrind):
    unused.check_model(valgrind.memlab(build("use/model.c", "-O2", "-fno-builtin"), "--track=use"))


def test_packing_loses_no_mark(build, valgrind):
    unused.check_packed_model(build, valgrind, 400_000)
