# SPDX-License-Identifier: GPL-2.0-or-later
"""Compares the native recorder with the Valgrind tool and with LeakSanitizer, under each allocator.

    /usr/bin/python3 tests/differential/compare_recorders.py graphs [--graphs 1000]
    /usr/bin/python3 tests/differential/compare_recorders.py small|real [--details] [NAME...]

The random graphs have their verdicts by construction. For a program, the Valgrind tool's are the truth.
`real` needs the packages in scripts/packages/real-programs.txt.
"""

import argparse
import contextlib
import functools
import io
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import takewhile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from compare_real_programs import free_port, print_row, stop_server, wait_for_server
from comparing import ALL_KINDS, compile_dropin
from heap_graphs import GRAPHS_PER_PROCESS, builder_for, graphs_and_script, records_by_block
from real_programs import PROGRAMS, Program, write_inputs

from support.compiling import Compiler
from support.native import Native
from support.running import Valgrind, load_profile

ALLOCATORS = {"glibc": None, "jemalloc": "jemalloc", "tcmalloc": "tcmalloc_minimal", "mimalloc": "mimalloc"}
LOST = ("definite", "indirect")
RUNTIME = re.compile(r"(ld-|lib(c|stdc\+\+|gcc_s|memlab)\.so|lib(je|tc|mi)malloc|vgpreload|memlab-)")
# {name: (source, variant, arguments...)}
SMALL_PROGRAMS = {
    "kinds": ("kinds.c", "c-O2"),
    "kinds-O0": ("kinds.c", "c++-O0"),
    "portable": ("portable.c", "c++-O2"),
    "heuristics": ("heuristics.cpp", "c++-O2"),
    "lambdas": ("lambdas.cpp", "c++-O2"),
    "heap-shape": ("heap_shape.c", "c-O2"),
    "faulting": ("faulting.c", "c-O2"),
    "threads": ("threads.c", "c-O2"),
    "worker-exits": ("threads.c", "c++-O0", "worker-exits"),
    "contexts": ("contexts.c", "c-O2", "main"),
    "exit-in-handler": ("contexts.c", "c-O2", "handler"),
    "exit-in-coroutine": ("contexts.c", "c-O2", "coroutine"),
}
SANITIZER_OPTIONS = "exitcode=0:max_leaks=0:fast_unwind_on_malloc=0:allocator_may_return_null=1"


def library_path(name):
    return subprocess.check_output(["gcc", f"-print-file-name=lib{name}.so"], text=True).strip()


def preload_for(allocator):
    return [library_path(ALLOCATORS[allocator])] if ALLOCATORS[allocator] else []


def start_under_sanitizer(folder, executable, args, env=None):
    """It crashes at random where addresses are randomised widely."""
    settings = [f"LD_PRELOAD={library_path('lsan')}", f"LSAN_OPTIONS={SANITIZER_OPTIONS}"]
    words = ["-R", "env", *settings, executable, *args]
    return Valgrind(lambda: folder).start(None, "setarch", args=words, env=env)


def finish_quietly(process, stdin=""):
    with contextlib.redirect_stdout(io.StringIO()):
        return process.finish(stdin, timeout=300)


def score_graphs(graphs, lost_ids):
    blocks = [block for graph in graphs for block in graph.blocks]
    planted = {block.id for block in blocks if block.verdict in ("ring", "indirect")}
    return Counter(blocks=len(blocks), planted=len(planted), found=len(planted & lost_ids)) + Counter(
        false=len(lost_ids - planted)
    )


def judge_graphs(native, build, allocator, seeds):
    graphs, script = graphs_and_script(seeds)
    process = native.start(builder_for(build, seeds), ALL_KINDS, preload=preload_for(allocator))
    records = records_by_block(finish_quietly(process, script).log)
    assert len(records) == sum(len(graph.blocks) for graph in graphs)
    return score_graphs(graphs, {id for id, listed in records.items() if listed[0].kind in LOST})


def judge_graphs_by_sanitizer(folder, build, seeds):
    graphs, script = graphs_and_script(seeds)
    report = finish_quietly(start_under_sanitizer(folder, builder_for(build, seeds), []), script).stderr
    spelt = ["".join(re.findall(r" in digit_(\d) ", leak)) for leak in report.split(" leak of ")[1:]]
    return score_graphs(graphs, {int(digits) for digits in spelt if digits})


def compare_graphs(folder, count):
    native, build = Native(lambda: folder), Compiler(folder)
    print_row(["Judge", "Blocks", "Planted leaks", "Found", "Wrongly lost"])
    print_row(["---"] + ["--:"] * 4)
    batches = [range(count)[start:][:GRAPHS_PER_PROCESS] for start in range(0, count, GRAPHS_PER_PROCESS)]
    for judge in [*ALLOCATORS, "LeakSanitizer"]:
        score = Counter()
        for seeds in batches:
            if judge in ALLOCATORS:
                score += judge_graphs(native, build, judge, seeds)
            else:
                score += judge_graphs_by_sanitizer(folder, build, seeds)
        found = f"{score['found']:,} ({score['found'] / score['planted']:.1%})"
        print_row([judge, f"{score['blocks']:,}", f"{score['planted']:,}", found, f"{score['false']:,}"])


def is_above_start_up(frame):
    return not frame.get("function", "").startswith(("(below main)", "__libc_start"))


def by_stack(profile):
    """The figures of the stacks that have code of the program's own, by the first of its calls."""
    biases = {each["path"]: int(each["bias"], 16) for each in profile["objects"]}
    stacks = defaultdict(Counter)
    for stack in profile["heaps"][0]["stacks"]:
        frames = takewhile(is_above_start_up, (profile["frames"][index] for index in stack["frames"]))
        key = [
            f"{frame.get('function', '')}@{int(frame['address'], 16) - biases[frame['object']]:x}"
            for frame in frames
            if "object" in frame and not frame.get("inlined") and not RUNTIME.search(frame["object"])
            if not frame.get("function", "").startswith("operator new")
        ]
        if key:
            stacks[tuple(key[:6])] += Counter(
                allocations=stack.get("allocations", 0),
                peak=stack.get("peak", 0),
                lost=sum(stack.get(f"{kind}_blocks", 0) for kind in LOST),
                suspect=sum(stack.get(f"{kind}_blocks", 0) for kind in (*LOST, "possible")),
            )
    return stacks


def run_to_end(process, program, port):
    with process:
        if program.client:
            wait_for_server(process, port)
            program.client(port)
            stop_server(process)
        return finish_quietly(process)


@functools.cache
def shared_environment(folder):
    """Many programs copy their environment, so a native run also gets the variables that Valgrind adds."""
    run = finish_quietly(Valgrind(None).start("none", "env", args=["-0"], folder=folder))
    # The native recorder takes itself out of LD_PRELOAD, so another name of that length stands in.
    entries = run.stdout.replace("LD_PRELOAD=", "NO_PRELOAD=").split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry)


def stacks_of(recorder, program, folder, port=0):
    """`recorder` is an allocator's name for the native one, or else "valgrind"."""
    executable, *args = program.words(port)
    # A program that lists its folder would see the outputs there.
    (folder / "logs").mkdir(exist_ok=True)
    path = folder / "logs" / f"{program.name}.{recorder}"
    options = [f"--{kind}-file={path}.{kind}.%p" for kind in ("memlab-out", "massif-out", "log")]
    how = dict(args=args, folder=folder)
    if recorder == "valgrind":
        env = {"G_SLICE": "always-malloc", **program.env}
        process = Valgrind(None).start("memlab", executable, *options, env=env, **how)
    else:
        # GLib makes this choice by itself under Valgrind.
        env = {**shared_environment(folder), "G_SLICE": "always-malloc", **program.env}
        if preload_for(recorder):
            del env["NO_PRELOAD"]
        process = Native(None).start(executable, *options, preload=preload_for(recorder), env=env, **how)
    run = run_to_end(process, program, port)
    assert run.status == 0, f"{program.name} ended with status {run.status} under {recorder}:\n{run.stderr}"
    return by_stack(load_profile(f"{path}.memlab-out.{run.pid}"))


def lost_by_sanitizer(program, folder, port):
    executable, *args = program.words(port)
    run = run_to_end(start_under_sanitizer(folder, executable, args, program.env), program, port)
    summary = re.search(r"leaked in (\d+) allocation", run.stderr)
    return int(summary[1]) if summary else 0


def score_program(truth, ours):
    """A block is wrongly lost where a stack has more of them than the Valgrind tool finds."""
    score = Counter()
    for key in {*truth, *ours}:
        theirs, own = truth.get(key, Counter()), ours.get(key, Counter())
        score.update(
            allocations=own["allocations"] - theirs["allocations"],
            peak=own["peak"] - theirs["peak"],
            planted=theirs["lost"],
            found=min(theirs["lost"], own["lost"]),
            false=max(own["lost"] - theirs["lost"], 0),
        )
    return score


def print_differences(truth, ours):
    for key in sorted({*truth, *ours}):
        theirs, own = truth.get(key, Counter()), ours.get(key, Counter())
        if differing := [name for name in ("allocations", "lost", "suspect") if theirs[name] != own[name]]:
            print("    " + ", ".join(f"{name} {own[name]:,}, not {theirs[name]:,}" for name in differing))
            print(f"        {' < '.join(key)}")


def small_program(build, name):
    source, variant, *args = SMALL_PROGRAMS[name]
    return Program(name, variant, " ".join([str(compile_dropin(build, source, variant)), *args]))


def compare_programs(programs, folder, port, allocators, details):
    """Allocations and peak are the difference from the Valgrind tool's."""
    columns = [f"{name}: allocations, peak, found, wrongly lost" for name in allocators]
    print_row(["Program", "Allocations", "Lost blocks", *columns, "LeakSanitizer"])
    print_row(["---"] + ["--:"] * (len(columns) + 3))
    for program in programs:
        truth = stacks_of("valgrind", program, folder, port)
        total = sum(truth.values(), Counter())
        runs = [stacks_of(allocator, program, folder, port) for allocator in allocators]
        scores = [score_program(truth, ours) for ours in runs]
        cells = [
            f"{each['allocations']:+,} {each['peak']:+,} {each['found']:,} {each['false']:,}"
            for each in scores
        ]
        sanitizer = lost_by_sanitizer(program, folder, port)
        print_row([program.name, f"{total['allocations']:,}", f"{total['lost']:,}", *cells, f"{sanitizer:,}"])
        for allocator, ours in zip(allocators, runs) if details else []:
            print(f"  {allocator}")
            print_differences(truth, ours)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["graphs", "small", "real"])
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every program")
    parser.add_argument("--graphs", type=int, default=1000)
    parser.add_argument("--allocator", action="append", choices=ALLOCATORS, help="default: all")
    parser.add_argument("--details", action="store_true", help="list the stacks that differ")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the inputs and logs")
    arguments = parser.parse_intermixed_args()
    if arguments.keep:
        arguments.keep.mkdir()
    # Under Valgrind this becomes the hard limit too, which no program may change, and memcached sets to 1024.
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as scratch:
        folder, port = (arguments.keep or Path(scratch)).resolve(), free_port()
        if arguments.what == "graphs":
            return compare_graphs(folder, arguments.graphs)
        if arguments.what == "small":
            programs = [small_program(Compiler(folder), name) for name in arguments.names or SMALL_PROGRAMS]
        else:
            write_inputs(folder, port)
            programs = [each for each in PROGRAMS if each.name in (arguments.names or [each.name])]
        return compare_programs(programs, folder, port, arguments.allocator or ALLOCATORS, arguments.details)


if __name__ == "__main__":
    main()
