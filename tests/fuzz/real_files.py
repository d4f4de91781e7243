# SPDX-License-Identifier: GPL-2.0-or-later
"""A small file of each kind that the command reads, from real runs."""

from support.paths import ROOT

_EVERYTHING = [
    *("--call-graph=yes", "--track=mmap,faults", "--track-alloc=take:size=arg1", "--event-log=events.%p"),
    *("--xtree-memory=full", "--max-snapshots=10", "--depth=5"),
]


def record(valgrind, build):
    """Gives the paths by kind. A series is the files of one process."""
    program = build("fuzz/workload.c")
    ours = valgrind.memlab(program, *_EVERYTHING)
    theirs = valgrind.memcheck(program, "--xtree-memory=full", "--xtree-leak=yes")
    samples = ROOT / "tests" / "samples"
    return {
        "native": [ours.file("memlab.out"), samples / "shop.v1.json"],
        "series": sorted(ours.folder.glob(f"memlab.out.{ours.pid}*")),
        "events": [ours.file("events")],
        "massif": [ours.file("massif.out"), samples / "shop.massif"],
        "callgrind": [
            ours.file("callgrind.out"),
            valgrind.callgrind(program, "--toggle-collect=work", "--dump-instr=yes").file("callgrind.out"),
        ],
        "xtree": [ours.file("xtmemory.kcg"), theirs.file("xtmemory.kcg"), theirs.file("xtleak.kcg")],
    }
