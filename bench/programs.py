# SPDX-License-Identifier: GPL-2.0-or-later
"""The programs that are measured. A new one is a row here and its name in a suite."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "workloads"
HEADERS = SOURCES.parents[1] / "memlab"


@dataclass(frozen=True)
class Workload:
    """Runs in a folder that holds a copy of workloads/ and whatever its set-up made there."""

    command: list[str]
    setup: str = ""  # a shell command, run once and not timed
    env: dict[str, str] = field(default_factory=dict)
    result_file: str = ""  # compared with the native run's, as standard output is
    figure_file: str = ""  # where it leaves a number that it measured itself
    client: str = ""  # a shell command that runs natively beside a server, and stops it


def linked_list(blocks: int) -> Workload:
    return Workload(["./list", str(blocks)], setup="gcc -O2 -g list.c -o list")


def paused_list(blocks: int) -> Workload:
    return Workload(["./pauses", str(blocks)], setup="gcc -O2 -g pauses.c -o pauses", figure_file="pause")


def allocating_threads(count: int, frees: str) -> Workload:
    return Workload(["./threads", str(count), frees], setup="gcc -O2 -g -pthread threads.c -o threads")


def big_heap(blocks: int, least: int, greatest: int, figure: str) -> Workload:
    return Workload(
        ["./big_heap", str(blocks), str(least), str(greatest), figure],
        setup=f"gcc -O2 -g -pthread -I{shlex.quote(str(HEADERS))} big_heap.c -o big_heap",
        figure_file="figure",
    )


WORKLOADS = {
    "sqlite": Workload(["sqlite3", ":memory:", ".read orders.sql"]),
    "python": Workload(["/usr/bin/python3", "records.py"], env={"PYTHONMALLOC": "malloc"}),
    "lua": Workload(["lua5.4", "trees.lua"]),
    "jq": Workload(["jq", "-n", "-f", "group.jq"]),
    "carts": Workload(["./carts"], setup="g++ -O2 -g carts.cpp -o carts"),
    "gzip": Workload(
        ["gzip", "-6", "-k", "-f", "numbers.txt"],
        setup="seq 1 1500000 > numbers.txt",
        result_file="numbers.txt.gz",
    ),
    "cc1": Workload(
        ["./cc1", "-quiet", "-O1", "pools.i", "-o", "pools.s"],
        setup='ln -s "$(gcc -print-prog-name=cc1)" cc1 && gcc -E pools.c -o pools.i',
        result_file="pools.s",
    ),
    "git": Workload(["git", "--git-dir=history", "log", "--stat", "--patch"], setup="sh history.sh"),
    "dot": Workload(
        ["dot", "-Tplain", "edges.dot"],
        setup='seq 300 | awk \'BEGIN { print "digraph {" } { print int($1 * 7 / 11) "->" $1 } '
        'END { print "}" }\' > edges.dot',
    ),
    "pools": Workload(["./pools"], setup="gcc -O2 -g pools.c -o pools"),
    "list-0": linked_list(0),
    "list-1M": linked_list(1_000_000),
    "list-10M": linked_list(10_000_000),
    "paused-1M": paused_list(1_000_000),
    "paused-10M": paused_list(10_000_000),
    "one-thread": allocating_threads(1, "own"),
    "two-threads": allocating_threads(2, "own"),
    "two-threads-crossed": allocating_threads(2, "crossed"),
    "redis": Workload(
        ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", "", "--logfile", "log"],
        client="sh redis_client.sh",
        figure_file="figure",
    ),
    "halted-1M": big_heap(1_000_000, 16, 16, "pause"),
    "halted-10M": big_heap(10_000_000, 16, 16, "pause"),
    "16-bytes": big_heap(4_000_000, 16, 16, "resident"),
    "100-bytes": big_heap(2_000_000, 100, 100, "resident"),
    "8-to-256-bytes": big_heap(2_000_000, 8, 256, "resident"),
    "8-to-2000-bytes": big_heap(500_000, 8, 2000, "resident"),
    "true": Workload(["/bin/true"]),
}
