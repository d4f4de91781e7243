#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Generates a program whose cases each lose a block on a known line, and scores --track=losses on it.

usage: planted.py CASES SEED [--held-out] [--details] COMPILER FLAGS...
"""

import contextlib
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from losses.held_out import HELD_OUT
from losses.shapes import TUNED, Shape
from support.running import Valgrind

FIRST_SIZE = 20_000  # a case's block is this big, plus its number
PLUGIN = "char *kept;\n"
PRELUDE = """\
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __cplusplus
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>
#endif
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
const char *plugin;
void *kept[100000];
int n_kept;
volatile int sink;
OPAQUE void use(const void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }
OPAQUE int same(int n) { sink = n; return sink; }
OPAQUE void keep(void *p) { kept[n_kept++] = p; }
OPAQUE char *other(void) { char *p = (char *)malloc(8); keep(p); return p; }
OPAQUE void copy_twice(const void *p) { const void *a = p; const void *volatile b = a; use(b); use(a); }
OPAQUE void pass_down(const void *p) { same(1); copy_twice(p); same(2); use(p); }
OPAQUE void spill(const void *p) { const void *all[4] = {p, p, p, p}; use(all); }
OPAQUE char *checked(size_t n) { char *p = (char *)malloc(n); if (!p) abort(); return p; }
OPAQUE char *cleared(size_t n) { char *p = checked(n); memset(p, 0, 32); use(p); return p; }
OPAQUE void churn(void) { char *p = (char *)malloc(24); use(p); free(p); }
OPAQUE void wipe(void) { char room[4096]; memset(room, 0, sizeof room); use(room); }
OPAQUE void run_thread(void *(*work)(void *)) {
   pthread_t thread;
   pthread_create(&thread, NULL, work, NULL);
   pthread_join(thread, NULL);
}
#ifdef __cplusplus
struct Guard { ~Guard() { same(8); } };
#endif
"""
CHOICES = {
    "ALLOC": ["(char *)malloc($SIZE)", "(char *)calloc($SIZE, 1)", "checked($SIZE)", "cleared($SIZE)"],
    "OTHER": ["NULL", "other()"],
    "PASS": ["use", "copy_twice", "pass_down", "spill"],
    "NOISE": ["", "same(3);", "churn();", "for (int i = 0; i < same(3); i++) churn();"],
    "COMPLAIN": ["", "same(9);"],
    "LINKAGE": ["", "OPAQUE", "OPAQUE static", "static"],
    "FIELDS": ["", "int a#;", "long b#; char *c#;", "char d#[40];"],
    "GUARD": ["", "Guard guard;", "std::string text(same(40), 'x'); use(&text);"],
}


class Case(NamedTuple):
    shape: Shape
    lines: set
    line_before: int | None  # the line that runs just before a return


def fill(shape, number, chance):
    text = shape.text.replace("@", str(number)).replace("$COUNT", str(chance.randint(1, 40)))

    def choose(match):
        return chance.choice(CHOICES[match[1]]).replace("#", str(match.start()))

    return re.sub(rf"\$({'|'.join(CHOICES)})", choose, text).replace("$SIZE", str(FIRST_SIZE + number))


def line_before(lines, lost):
    """Without a mark, it is the nearest line with code."""
    marked = [number for number in range(lost - 3, lost) if "// LAST" in lines[number - 1]]
    return marked[-1] if marked else next(n for n in range(lost - 1, 0, -1) if lines[n - 1].strip())


def generate(n_cases, seed, shapes):
    """Gives the source, and the cases by the size of their blocks."""
    chance = random.Random(seed)
    lines = PRELUDE.splitlines()
    cases = {}
    for number in range(n_cases):
        shape = shapes[number % len(shapes)]
        first = len(lines)
        lines += fill(shape, number, chance).splitlines()
        lost = {n + 1 for n in range(first, len(lines)) if "// LOST" in lines[n]}
        cases[FIRST_SIZE + number] = Case(shape, lost, line_before(lines, min(lost)))
    calls = ", ".join(f"case{number}" for number in range(n_cases))
    lines += [
        f"void (*volatile cases[])(void) = {{{calls}}};",
        "int main(int argc, char **argv) {",
        "   plugin = argv[argc - 1];",
        f"   for (int i = 0; i < {n_cases}; i++) cases[i]();",
        "   wipe();",
        "}",
    ]
    return "\n".join(lines) + "\n", cases


def outcome(case, loss, frames):
    """A stack is right if the line is its first in the case's own code, as a reader would look for it."""
    own = [frames[n] for n in loss["frames"] if Path(frames[n].get("file", "")).stem == "planted"]
    line = next((frame.get("line") for frame in own if frame.get("line", 0) > PRELUDE.count("\n")), None)
    if loss["manner"] == "last-seen":
        return "unsure, on the line" if line in case.lines else "unsure"
    if loss["manner"] not in case.shape.manners.split():
        return "wrong"
    if "return_line" in loss:
        return "right" if loss["return_line"] in case.lines else "wrong"
    if loss.get("after"):
        return "right, by the line before" if line in (case.line_before, *case.lines) else "wrong"
    return "right" if line in case.lines else "wrong"


def score(profile, cases):
    """Gives each case's outcome and what memlab said."""
    heap = profile["heaps"][0]
    found = {}
    for loss in heap["losses"]:
        size = heap["stacks"][loss["stack"]]["max_size"]
        if size in cases:
            found[size] = (outcome(cases[size], loss, profile["frames"]), loss)
    return {size: found.get(size, ("not found lost", None)) for size in cases}


def run(valgrind, folder, compiler, flags, n_cases, seed, shapes=TUNED):
    is_cxx = "++" in compiler
    source, cases = generate(n_cases, seed, [shape for shape in shapes if is_cxx or not shape.is_cxx])
    path = folder / ("planted.cpp" if is_cxx else "planted.c")
    path.write_text(source)
    (folder / "plugin.c").write_text(PLUGIN)
    build = [compiler, "-g", "-gdwarf-4", "-w", "-pthread", *flags]
    # The cases are near copies of each other, and gcc would keep one function for all.
    build += ["-fno-ipa-icf"] * ("clang" not in compiler)
    subprocess.run([*build, path, "-o", folder / "planted", "-ldl"], check=True)
    subprocess.run([*build, "-xc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"], check=True, cwd=folder)
    done = valgrind.memlab(
        folder / "planted",
        "--track=losses",
        "--holders=0",
        "--show-leak-kinds=none",
        args=[folder / "plugin.so"],
    )
    return cases, done.profile, score(done.profile, cases)


def main(n_cases, seed, *words):
    compiler, *flags = [word for word in words if word not in ("--held-out", "--details")]
    shapes = HELD_OUT if "--held-out" in words else TUNED
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(None):
        cases, profile, scores = run(
            Valgrind(lambda: folder), Path(folder), compiler, flags, int(n_cases), int(seed), shapes
        )
        source = next(Path(folder).glob("planted.c*")).read_text().splitlines()
    for size, (result, loss) in scores.items():
        if "--details" in words and not result.startswith("right"):
            frames = [profile["frames"][n] for n in loss["frames"]] if loss else []
            lines = [frame.get("line", 0) for frame in frames if "planted" in frame.get("file", "")]
            said = loss and (loss["manner"], loss.get("pointer"), [source[n - 1].strip() for n in lines[:1]])
            print(f"case {size - FIRST_SIZE}, {cases[size].shape.name}: {result}: {said}")
    print(compiler, *flags, dict(sorted(Counter(result for result, _ in scores.values()).items())))


if __name__ == "__main__":
    main(*sys.argv[1:])
