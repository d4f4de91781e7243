# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes a native profile of any number of stacks, shaped like a large C++ server's: STACKS OUT [SEED]."""

import json
import random
import sys
from pathlib import Path

WORDS = ["parse", "route", "render", "store", "index", "merge", "encode", "fetch", "plan", "flush", "scan"]
STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
SITES_PER_FUNCTION = 3
LIBRARY_FRAMES = ["allocate", "_M_allocate", f"void std::vector<{STRING} >::_M_realloc_insert<int>(int&&)"]

Json = dict[str, object]


def make_frames(functions: int, rng: random.Random) -> list[Json]:
    frames: list[Json] = []
    for number in range(functions):
        module, verb = rng.choice(WORDS), rng.choice(WORDS)
        name = f"server::{module}::Stage{number}::{verb}({STRING} const&, int)" if number else "main"
        for site in range(SITES_PER_FUNCTION):
            place = {
                "file": f"/src/server/{module}/{verb}{number // 20}.cpp",
                "line": number % 20 * 40 + site + 1,
            }
            frames.append({"function": name, **place})
    frames += [
        {"function": name, "file": "/usr/include/c++/12/bits/stl_vector.h", "line": 378}
        for name in LIBRARY_FRAMES
    ]
    return [
        {"address": hex(0x108000 + 16 * index), **frame, "object": "/src/server/server"}
        for index, frame in enumerate(frames)
    ]


def make_paths(count: int, own_frames: int, rng: random.Random) -> list[tuple[int, ...]]:
    """Distinct stacks of up to 30 frames, each branching off an earlier one as real call paths do."""
    paths: list[tuple[int, ...]] = [(0,)]
    seen = set(paths)
    while len(paths) < count:
        outer = rng.choice(paths)[rng.randrange(6) :][-24:] or (0,)
        path = (*(rng.randrange(SITES_PER_FUNCTION, own_frames) for _ in range(rng.randint(3, 6))), *outer)
        if path not in seen:
            seen.add(path)
            paths.append(path)
    return paths


def make_counts(rng: random.Random) -> dict[str, int]:
    size, blocks = 8 * int(rng.paretovariate(0.9) % 1e5 + 1), int(rng.paretovariate(0.8) % 1e6) + 1
    at_peak = rng.randint(0, blocks)
    live = rng.randint(0, at_peak)
    counts = {
        "allocated": size * blocks,
        "allocations": blocks,
        "temporary": rng.randint(0, blocks - at_peak),
    }
    verdict = "definite" if rng.random() < 0.02 else "reachable"
    for name, number in (("peak", at_peak), ("live", live), (verdict, live)):
        counts |= {name: size * number, f"{name}_blocks": number}
    counts |= {
        "resident": size * live,
        "min_size": size,
        "max_size": size,
        "mean_lifetime": rng.randrange(10**9),
    }
    return {name: value for name, value in counts.items() if value}


def make_timeline(counts: list[dict[str, int]]) -> list[Json]:
    peaks = [row.get("peak", 0) for row in counts]
    total, blocks = sum(peaks), sum(row.get("peak_blocks", 0) for row in counts)
    large = [(row, size) for row, size in enumerate(peaks) if size * 200 >= total]
    points: list[Json] = []
    for step in range(100):
        share = step / 70 if step <= 70 else 1 - (step - 70) / 58
        points.append(
            {"ms": step * 600, "instructions": step * 10**8, "peak": step == 70}
            | {"live": int(total * share), "live_blocks": int(blocks * share)}
            | {"top": [[row, int(size * share)] for row, size in large]}
        )
    return points


def make_sizes(counts: list[dict[str, int]]) -> list[dict[str, int]]:
    classes: dict[int, dict[str, int]] = {}
    for row in counts:
        up_to = 1 << (row["max_size"] - 1).bit_length()
        entry = classes.setdefault(up_to, {"up_to": up_to, "allocations": 0, "allocated": 0})
        for name in ("allocations", "allocated"):
            entry[name] += row[name]
    return [classes[up_to] for up_to in sorted(classes)]


def write_generated_profile(stacks: int, path: Path, seed: int = 1) -> None:
    rng = random.Random(seed)
    frames = make_frames(max(20, stacks // 10), rng)
    own_frames = len(frames) - len(LIBRARY_FRAMES)
    library = tuple(range(own_frames, len(frames)))
    paths = make_paths(stacks, own_frames, rng)
    counts = [make_counts(rng) for _ in paths]
    rows: list[Json] = [
        {
            "frames": (library if row % 2 else ()) + path,
            "allocator": "operator new(unsigned long)",
            **counts[row],
        }
        for row, path in enumerate(paths)
    ]
    heap: Json = {"name": "malloc", "observed": True, "leak_checked": True, "peak_ms": 42_000, "stacks": rows}
    heap["sizes"], heap["timeline"] = make_sizes(counts), make_timeline(counts)
    profile: Json = {
        "format": "memlab",
        "version": 1,
        "creator": "generated",
        "process": {"id": f"generated-{seed}", "pid": 1000 + seed, "command": ["./server"]},
        "ending": {"kind": "exit", "status": 0},
        "elapsed_ms": 60_000,
        "depth": 30,
        "heaps": [heap],
        "frames": frames,
    }
    path.write_text(json.dumps(profile, separators=(",", ":")))


if __name__ == "__main__":
    write_generated_profile(int(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:4]))
