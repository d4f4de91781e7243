# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways to run a workload. A new one is a row here and its name in a suite."""

import os
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(os.environ.get("MEMLAB_BUILD") or Path(__file__).resolve().parents[1] / "build").resolve()
VALGRIND = os.environ.get("VALGRIND") or "valgrind"


@dataclass(frozen=True)
class Runner:
    prefix: list[str]
    env: dict[str, str] = field(default_factory=dict)
    chatty: bool = False  # it prints lines of its own around the program's output


def valgrind(tool: str, *options: str) -> Runner:
    return Runner([VALGRIND, f"--tool={tool}", *options], {"VALGRIND_LIB": str(BUILD / "valgrind-lib")})


def preloading(library: str, *variables: str) -> Runner:
    """The library must not come into time(1), which starts the program."""
    return Runner(["env", f"LD_PRELOAD={library}", *variables])


def recorder(*options: str) -> Runner:
    return preloading(str(BUILD / "valgrind-lib" / "libmemlab.so"), f"MEMLAB_OPTIONS={' '.join(options)}")


RUNNERS = {
    "native": Runner([]),
    "heaptrack": Runner(["heaptrack"], chatty=True),
    "recorder": recorder(),
    "recorder-sampled": recorder("--sample=512K"),
    "recorder-cpu": recorder("--sample=512K", "--cpu-profile"),
    "jemalloc": preloading("libjemalloc.so.2"),
    "jemalloc-sampled": preloading(
        "libjemalloc.so.2", "MALLOC_CONF=prof:true,lg_prof_sample:19,prof_final:true"
    ),
    "none": valgrind("none"),
    "memlab": valgrind("memlab"),
    "memlab-no-holders": valgrind("memlab", "--holders=0"),
    "memlab-call-graph": valgrind("memlab", "--call-graph=yes"),
    "memlab-program": valgrind("memlab", "--allocator=program"),
    "memlab-mmap": valgrind("memlab", "--track=mmap"),
    "memlab-faults": valgrind("memlab", "--track=faults"),
    "memlab-event-log": valgrind("memlab", "--event-log=events.jsonl"),
    "memlab-pool": valgrind(
        "memlab", "--track-alloc=pool_alloc:size=arg2", "--track-free=pool_free:ptr=arg2"
    ),
    "memlab-losses": valgrind("memlab", "--track=losses"),
    "memlab-use": valgrind("memlab", "--track=use"),
    "memlab-stale": valgrind("memlab", "--track=use", "--stale-after=1s"),
    "dhat": valgrind("dhat"),
    "massif": valgrind("massif"),
    "memcheck": valgrind("memcheck", "--leak-check=full"),
    "callgrind": valgrind("callgrind"),
}
