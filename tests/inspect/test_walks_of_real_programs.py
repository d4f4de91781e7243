# SPDX-License-Identifier: GPL-2.0-or-later
"""What the walk finds in a process, against the allocator's own totals and the recorder's table."""

import re
import subprocess
from pathlib import Path

import pytest

from support.inspecting import inspect, run_inspector, total, wait_until
from support.paths import PROGRAMS, find_program
from support.running import Process, environment

JEMALLOC = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"
# After its last call of mallinfo2, Python frees only a small buffer.
PYTHON = """
import ctypes, os, threading
class Totals(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "arena a b n_mapped mapped c d used free e".split()]
mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Totals
kept = []
def work():
    kept.extend([bytes(600 + i * 37 % 9000) for i in range(3000)][::2])
threads = [threading.Thread(target=work) for _ in range(3)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
kept.append(bytes(50 << 20))
while os.read(0, 1):
    totals = mallinfo()
    os.write(1, b"%d %d %d\\n" % (totals.free, totals.n_mapped, totals.mapped))
"""


def arenas_total(profile, field):
    return sum(arena.get(field, 0) for arena in profile["rss"]["arenas"])


def test_python_has_the_free_and_mapped_bytes_of_mallinfo(tmp_path):
    env = environment({"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "PYTHONMALLOC": "pymalloc"})
    with Process(["/usr/bin/python3", "-c", PYTHON], tmp_path, env) as python:
        # A joined thread may still be freeing its last blocks.
        wait_until(lambda: len(list(Path(f"/proc/{python.pid}/task").iterdir())) == 1)
        for _ in range(2):
            print("?", end="", file=python.stdin, flush=True)
            free, n_mapped, mapped = map(int, python.stdout.readline().split())
        profile = inspect("process", python.pid)

    assert profile["walk"] == {"allocator": profile["walk"]["allocator"]}, "all of it was read"
    assert arenas_total(profile, "free") == pytest.approx(free, abs=4096) and free > 1 << 20
    assert total(profile, "live_blocks") - arenas_total(profile, "live_blocks") == n_mapped
    assert total(profile, "live") - arenas_total(profile, "live") == mapped - 16 * n_mapped


def test_redis_has_the_live_bytes_of_mallctl(tmp_path):
    server = [find_program("redis-server"), "--port", "0", "--unixsocket", "socket", "--save", ""]
    server += ["--enable-debug-command", "yes"]

    def ask(*words):
        command = [find_program("redis-cli"), "-s", "socket", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout

    with Process(server, tmp_path, environment({"MALLOC_CONF": "tcache:false"})) as redis:
        wait_until(lambda: "OK" in ask("debug", "populate", "100000"))
        allocated = int(re.search(r"^Allocated: (\d+)", ask("memory", "malloc-stats"), re.M)[1])
        profile = inspect("process", redis.pid)

    assert profile["walk"]["allocator"].startswith("jemalloc 5.")
    assert total(profile, "live") == pytest.approx(allocated, abs=200_000)  # the client's buffers come and go
    assert total(profile, "definite") == 0


@pytest.mark.parametrize("preload", [[], [JEMALLOC]], ids=["glibc", "jemalloc"])
def test_the_walk_finds_the_blocks_of_the_recorders_table(build, native, preload):
    """A full recording has its blocks from the table, and its arenas from a walk of the same snapshot."""
    program = build("walks/recorded.c", PROGRAMS / "walks/workload.c", "-O1")
    env = {"GLIBC_TUNABLES": "glibc.malloc.mmap_max=0"}  # a mapped chunk is in no arena
    run = native.memlab(program, preload=preload, env=env)

    assert (
        arenas_total(run.profile, "live_blocks")
        == total(run.profile, "live_blocks")
        >= int(run.stdout)
        > 1000
    )


@pytest.mark.parametrize(
    ("compiler", "flags", "name"),
    [
        ("musl-gcc", [], "musl's malloc"),
        ("musl-gcc", ["-static"], "neither glibc's malloc nor jemalloc"),
        ("gcc", ["-m32", "-idirafter", "/usr/include/x86_64-linux-gnu"], "32-bit"),
    ],
)
def test_another_kind_of_program_is_refused_by_name(tmp_path, compiler, flags, name):
    source = '#include <stdio.h>\nint main(void) { puts("ready"); fflush(stdout); return getchar(); }'
    subprocess.run(
        [compiler, *flags, "-xc", "-", "-o", tmp_path / "other"], input=source, text=True, check=True
    )
    with Process([tmp_path / "other"], tmp_path, environment()) as other:
        other.stdout.readline()
        run = run_inspector("process", other.pid)

    assert run.status != 0 and name in run.stderr
