# SPDX-License-Identifier: GPL-2.0-or-later
"""The programs that are measured. A new one is a row here and its name in a suite."""

from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "workloads"


@dataclass(frozen=True)
class Workload:
    """Runs in a folder that holds a copy of workloads/ and whatever its set-up made there."""

    command: list[str]
    setup: str = ""  # a shell command, run once and not timed
    env: dict[str, str] = field(default_factory=dict)
    result_file: str = ""  # compared with the native run's, as standard output is
    figure_file: str = ""  # where it leaves a number that it measured itself


def linked_list(blocks: int) -> Workload:
    return Workload(["./list", str(blocks)], setup="gcc -O2 -g list.c -o list")


def paused_list(blocks: int) -> Workload:
    return Workload(["./pauses", str(blocks)], setup="gcc -O2 -g pauses.c -o pauses", figure_file="pause")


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
    "true": Workload(["/bin/true"]),
}
