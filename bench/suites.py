# SPDX-License-Identifier: GPL-2.0-or-later
"""What is compared with what: each suite runs its workloads under its runners and prints its tables."""

from dataclasses import dataclass

from tables import (
    Table,
    bytes_per_block,
    memory_ratios,
    own_figures,
    peak_rss,
    scaling,
    time_ratios,
    time_relative_to,
    wall_time,
)


@dataclass(frozen=True)
class Suite:
    title: str
    workloads: list[str]
    runners: list[str]
    tables: list[Table]
    runs_per_round: int = 1  # more for runs so short that one is mostly noise


PEERS = ["native", "heaptrack", "none", "memlab", "massif", "memcheck", "memlab-call-graph", "callgrind"]
PEER_TABLES = [
    time_relative_to("none"),
    time_ratios(("memcheck", "memlab"), ("massif", "memlab"), ("callgrind", "memlab-call-graph")),
    wall_time,
    peak_rss,
]

SUITES = {
    "programs": Suite(
        "Six programs",
        ["sqlite", "python", "lua", "jq", "carts", "gzip"],
        PEERS,
        PEER_TABLES,
    ),
    "short": Suite(
        "Three short runs, in which most of the time goes into translating code",
        ["cc1", "git", "dot"],
        PEERS,
        PEER_TABLES,
        runs_per_round=2,
    ),
    "residency": Suite(
        "The program's allocator, mappings, page faults and the event log",
        ["sqlite", "python", "lua", "jq", "carts", "gzip"],
        ["none", "memlab", "memlab-program", "memlab-mmap", "memlab-faults", "memlab-event-log", "memcheck"],
        [
            time_ratios(
                ("memlab-program", "none"),
                ("memlab-mmap", "memlab"),
                ("memlab-faults", "memcheck"),
                ("memlab-event-log", "memlab"),
            ),
            wall_time,
        ],
    ),
    "use": Suite(
        "Tracking which bytes are used",
        ["sqlite", "python", "lua", "jq", "carts", "gzip"],
        ["none", "memlab", "memlab-use", "memlab-stale", "memcheck", "dhat"],
        [time_relative_to("none"), wall_time, peak_rss],
    ),
    "use-memory": Suite(
        "The memory for tracking the use of a list of 16-byte blocks",
        ["list-0", "list-1M", "list-10M"],
        ["memlab", "memlab-use", "memlab-stale"],
        [peak_rss, bytes_per_block("memlab", {"list-1M": 10**6, "list-10M": 10**7})],
    ),
    "pools": Suite(
        "A watched pool: 12 million calls",
        ["pools"],
        ["none", "memlab", "memlab-pool"],
        [time_relative_to("none"), wall_time],
    ),
    "list": Suite(
        "A list of 16-byte blocks, live at exit",
        ["list-0", "list-1M", "list-10M"],
        ["memlab", "memlab-no-holders", "memcheck"],
        [
            wall_time,
            peak_rss,
            time_ratios(("memcheck", "memlab"), ("memcheck", "memlab-no-holders")),
            memory_ratios(("memlab", "memcheck"), ("memlab-no-holders", "memcheck")),
            scaling("list-0", "list-1M", "list-10M"),
        ],
    ),
    "checkpoints": Suite(
        "Checkpoints of a list of 16-byte blocks",
        ["paused-1M", "paused-10M"],
        ["memlab", "memlab-no-holders"],
        [own_figures("A checkpoint's pause in ms per million blocks:"), peak_rss],
    ),
    "start-up": Suite(
        "Start-up",
        ["true"],
        ["none", "memlab", "massif", "memcheck"],
        [wall_time, peak_rss],
        runs_per_round=3,
    ),
}
