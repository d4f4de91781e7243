# SPDX-License-Identifier: GPL-2.0-or-later
"""What is compared with what: each suite runs its workloads under its runners and prints its tables."""

from dataclasses import dataclass

from tables import (
    Table,
    bytes_per_block,
    memory_ratios,
    own_figures,
    own_figures_beyond,
    own_figures_relative_to,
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

RECORDERS = ["native", "recorder", "recorder-sampled"]
RECORDER_PEERS = [*RECORDERS, "heaptrack", "jemalloc", "jemalloc-sampled"]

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
    "losses": Suite(
        "Tracking where pointers are lost",
        ["sqlite", "python", "lua", "jq", "carts", "gzip"],
        ["none", "memlab", "memlab-losses", "memcheck"],
        [time_relative_to("none"), wall_time, peak_rss],
    ),
    "losses-memory": Suite(
        "The memory for tracking the pointers to a list of 16-byte blocks",
        ["list-0", "list-1M", "list-10M"],
        ["memlab", "memlab-losses"],
        [peak_rss, bytes_per_block("memlab", "list-0")],
    ),
    "use": Suite(
        "Tracking which bytes are used",
        ["sqlite", "python", "lua", "jq", "carts", "gzip"],
        ["none", "memlab", "memlab-use", "memlab-stale", "memcheck", "dhat"],
        [time_relative_to("none"), wall_time, peak_rss],
    ),
    "use-memory": Suite(
        "The memory for tracking which bytes are used",
        ["list-0", "list-1M", "100-bytes", "8-to-2000-bytes", "lua", "python", "jq", "carts", "sqlite"],
        ["memlab", "memlab-use", "memlab-stale"],
        [peak_rss, bytes_per_block("memlab", "list-0")],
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
    "recorder": Suite(
        "Six programs under the native recorder",
        ["sqlite", "python", "lua", "jq", "carts", "gzip"],
        RECORDER_PEERS,
        [time_relative_to("native"), time_ratios(("jemalloc-sampled", "jemalloc")), wall_time, peak_rss],
        runs_per_round=2,
    ),
    "recorder-cpu": Suite(
        "What --cpu-profile adds to a sampled run",
        ["python", "carts", "gzip"],
        ["native", "recorder-sampled", "recorder-cpu"],
        [time_relative_to("native")],
        runs_per_round=2,
    ),
    "recorder-threads": Suite(
        "Threads that each allocate and free 10 million blocks",
        ["one-thread", "two-threads", "two-threads-crossed"],
        RECORDERS,
        [time_relative_to("native"), wall_time],
        runs_per_round=2,
    ),
    "recorder-redis": Suite(
        "redis-server, which uses jemalloc, under redis-benchmark",
        ["redis"],
        [*RECORDERS, "heaptrack", "jemalloc-sampled"],
        [own_figures_relative_to("native", "Throughput"), own_figures("Requests a second:")],
    ),
    "recorder-pause": Suite(
        "Checkpoints of a list of 16-byte blocks under the native recorder",
        ["halted-1M", "halted-10M"],
        ["recorder", "recorder-sampled"],
        [own_figures("The longest pause of a running thread, in ms:")],
    ),
    "recorder-memory": Suite(
        "The native recorder's memory, by the sizes of the blocks",
        ["16-bytes", "100-bytes", "8-to-256-bytes", "8-to-2000-bytes"],
        RECORDERS,
        [own_figures_beyond("native", "Resident bytes for each live block")],
    ),
    "start-up": Suite(
        "Start-up",
        ["true"],
        ["none", "memlab", "massif", "memcheck"],
        [wall_time, peak_rss],
        runs_per_round=3,
    ),
}
