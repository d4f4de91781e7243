# SPDX-License-Identifier: GPL-2.0-or-later
"""The heap walkers under ASan and UBSan, on real images with seeded damage."""

import os
from pathlib import Path

from support.paths import ROOT
from support.walks import SOURCES, System, Walks, run, walker_sources

# Small heaps, so that the damage often hits something that matters.
_IMAGES = [
    (System("amd64", "bullseye"), {"sbrk_every": 50, "block_break_at": 200}),
    (System("amd64", "trixie"), {"sbrk_every": 100}),
    (System("amd64", "bullseye", "jemalloc"), {}),
    (System("amd64", "trixie", "jemalloc"), {}),
    (System("amd64", "forky", "jemalloc"), {}),
]


class HeapTarget:
    def __init__(self, folder):
        self.program = folder / "damaged_heaps"
        sources = [Path(__file__).with_name("damaged_heaps.c"), ROOT / "tests/core/libc_host.c"]
        flags = ["-g", "-D_GNU_SOURCE=", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
        run("gcc", *flags, f"-I{SOURCES}", *sources, *walker_sources(), "-o", self.program)
        self.images = []
        walks = Walks(folder)
        for system, settings in _IMAGES:
            walks.run(
                system, folder=folder, save=True, threads=2, calls=300, slots=150, plain=True, **settings
            )
            self.images.append((folder / "image").replace(folder / f"{system}.image"))

    def fuzz(self, seed, runs):
        """Gives how many images were walked and how many refused. A finding fails an assertion."""
        env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
        rounds = str(runs // len(self.images))
        counts = [run(self.program, image, str(seed), rounds, env=env).split() for image in self.images]
        return tuple(sum(map(int, column)) for column in zip(*counts))
