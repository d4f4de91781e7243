# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes C++ programs of nested containers. One container in each holds far more than the rest.

Run it by hand for many seeds: /usr/bin/python3 tests/analyser/growers.py 100 g++ -O2
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PLANTED_TEXTS, OTHER_TEXTS, TEXT_SIZE = 200, 2, 999
HEADERS = "array deque forward_list list map memory optional string unordered_map vector unistd.h"


class Layer(NamedTuple):
    """{T} is the type inside, {x} the outer object and {i} a new key."""

    type: str
    add: str  # an expression that makes an inner object and refers to it
    step: str  # "->" for a pointer


SEQUENCES = [
    Layer(f"std::{name}<{{T}}>", "{x}.emplace_back()", "[*]") for name in ("vector", "deque", "list")
]
CONTAINERS = [
    *SEQUENCES,
    Layer("std::forward_list<{T}>", "{x}.emplace_front()", "[*]"),
    Layer("std::map<int, {T}>", "{x}[{i}]", "[*].second"),
    Layer("std::unordered_map<long, {T}>", "{x}[{i}]", "[*].second"),
    Layer("std::map<std::string, {T}>", "{x}[std::to_string({i})]", "[*].second"),
    Layer("std::unordered_map<std::string, {T}>", "{x}[std::to_string({i})]", "[*].second"),
]
LAYERS = [
    *CONTAINERS,
    Layer("std::unique_ptr<{T}>", "(*({x} = std::make_unique<{T}>()))", "->"),
    Layer("std::shared_ptr<{T}>", "(*({x} = std::make_shared<{T}>()))", "->"),
    Layer("std::shared_ptr<{T}>", "(*({x} = std::shared_ptr<{T}>(new {T}())))", "->"),
    Layer("Pointer<{T}>", "(*({x} = new {T}()))", "->"),
    Layer("std::array<{T}, 3>", "{x}[{i} % 3]", "[*]"),
    Layer("std::optional<{T}>", "{x}.emplace()", ".value()"),
]
CLASS_KINDS = ["plain", "plain", "base", "second base", "virtual base", "derived"]
ROOTS = {"global": "", "static": "static ", "thread-local": "thread_local ", "local": ""}


def spelled(steps):
    path, is_pointer = "", False
    for step in steps:
        if is_pointer:
            path = f"({path})" if path.startswith("*") and step.startswith(".") else path
            step, path = ("->" + step[1:], path) if step.startswith(".") else (step, f"*{path}")
            is_pointer = False
        if step == "->":
            is_pointer = True
        else:
            path = (f"({path})" if path.startswith("*") else path) + step
    return f"*{path}" if is_pointer else path


class Case:
    """Each class has two members of one type, filled by one function. One leads to the grower."""

    def __init__(self, seed):
        self.rng, self.name, self.code = random.Random(seed), f"case{seed}", []
        grower = self.rng.choice(CONTAINERS)
        self.type = grower.type.format(T="std::string")
        self.level = 0
        self._define(
            f"for (int i = 0; i < n; i++) {grower.add.format(x='x', i='i')}.assign({TEXT_SIZE}, 'x');"
        )
        self.planted, self.ways = [grower.step], [[grower.step]]
        for _ in range(self.rng.randint(1, 3)):
            for _ in range(self.rng.randint(0, 2)):
                self._wrap(self.rng.choice(LAYERS))
            self._wrap_in_class(self.rng.choice(CLASS_KINDS))
        if self.rng.random() < 0.5:
            self._wrap(self.rng.choice(LAYERS))
        self.root = self.rng.choice(list(ROOTS))
        variable = f"root_{seed}"
        declaration = f"{ROOTS[self.root]}{self.type} {variable}{{}};"
        is_inside = self.root in ("static", "local")
        self.code += [
            "" if is_inside else declaration,
            f"[[gnu::noinline]] void run(void (**next)()) {{ {declaration if is_inside else ''}",
            f"fill{self.level}({variable}, {PLANTED_TEXTS}); (*next)(); keep(&{variable}); }}",
        ]
        scope = {"local": "", "static": f"{self.name}::run::"}.get(self.root, f"{self.name}::")
        self.variable = scope + variable
        self._prepend([self.variable], self.variable)

    def _define(self, body):
        self.level += 1
        self.code.append(f"void fill{self.level}({self.type}& x, int n) {{ {body} }}")

    def _prepend(self, steps, planted):
        self.planted = [planted, *self.planted]
        self.ways = [[step, *way] for step in steps for way in self.ways]

    def _wrap(self, layer):
        inner, self.type = self.type, layer.type.format(T=self.type)
        calls = [(0, OTHER_TEXTS), (1, "n")] if layer in CONTAINERS else [(1, "n")]
        self._define(
            "".join(f"fill{self.level}({layer.add.format(x='x', i=i, T=inner)}, {n});" for i, n in calls)
        )
        self._prepend([layer.step], layer.step)

    def _wrap_in_class(self, kind):
        name, names = f"Class{self.level}", self.rng.sample(["users", "tokens", "pages", "jobs"], 2)
        fillers = ["char flag;", "int count;", "double ratio;", "long double exact;", "std::string label;"]
        members = [f"{self.type} {each}{{}};" for each in names] + self.rng.sample(fillers, 2)
        self.rng.shuffle(members)
        body = " ".join(members)
        self.code.append(
            {
                "plain": f"struct {name} {{ {body} }};",
                "base": f"struct {name}Base {{ {body} }}; struct {name} : {name}Base {{ int own; }};",
                "second base": f"struct {name}Base {{ {body} }}; struct {name} : Other, {name}Base {{}};",
                "virtual base": f"struct {name}V {{ {body} }}; struct {name} : virtual {name}V {{ int n; }};",
                "derived": f"struct {name} : Other, Plugin {{ {body} }};",
            }[kind]
        )
        self.type = "std::unique_ptr<Plugin>" if kind == "derived" else name
        made = f"auto& y = *new {name}(); x.reset(&y);" if kind == "derived" else "auto& y = x;"
        self._define(
            f"{made} fill{self.level}(y.{names[0]}, n); fill{self.level}(y.{names[1]}, {OTHER_TEXTS});"
        )
        self._prepend([f".{each}" for each in names], f".{names[0]}")
        if kind == "derived":
            self._prepend(["->"], "->")

    @property
    def true_paths(self):
        return {spelled(way[:length]) for way in self.ways for length in range(1, len(way) + 1)}

    def verdict(self, nodes):
        """Either "right", "wrong" or "unnamed"."""
        own = [node for node in nodes if re.search(rf"{self.variable}\b", node.get("path", ""))]
        if not {node["path"] for node in own} <= self.true_paths:
            return "wrong"
        heavy = [node["path"] for node in own if node["bytes"] >= PLANTED_TEXTS * TEXT_SIZE]
        return "right" if heavy == [spelled(self.planted)] else "wrong" if heavy else "unnamed"


def program_of(cases):
    """Each case calls the next, so that all their local variables are alive at the end."""
    starts = [f"[] {{ {case.name}::run(steps + {at + 1}); }}" for at, case in enumerate(cases)]
    return "\n".join(
        [
            *(f"#include <{header}>" for header in HEADERS.split()),
            "template <typename T> using Pointer = T*;",
            "struct Plugin { virtual ~Plugin() = default; };",
            "struct Other { virtual ~Other() = default; long number; };",
            'inline void keep(void* address) { __asm__ volatile("" : : "r"(address) : "memory"); }',
            *(f"namespace {case.name} {{\n" + "\n".join(case.code) + "\n}" for case in cases),
            f"void (*steps[])() = {{{', '.join(starts)}, [] {{ _exit(0); }}}};",
            "int main() { steps[0](); }",
        ]
    )


def main(count, *compiler):
    verdicts = []
    for first in range(0, int(count), 10):
        cases = [Case(seed) for seed in range(first, min(first + 10, int(count)))]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "app.cpp").write_text(program_of(cases))
            subprocess.run([*compiler, "-std=c++17", "-g", "app.cpp", "-o", "app"], cwd=folder, check=True)
            subprocess.run(
                ["valgrind", "-q", "--tool=memlab", "--memlab-out-file=out", "./app"], cwd=folder, check=True
            )
            nodes = json.loads(Path(folder, "out").read_text())["holders"]["nodes"]
        for case in cases:
            verdicts.append(case.verdict(nodes))
            if verdicts[-1] != "right":
                print(case.name, verdicts[-1], spelled(case.planted), flush=True)
    print(", ".join(f"{verdicts.count(word)} {word}" for word in ("right", "unnamed", "wrong")))


if __name__ == "__main__":
    main(*sys.argv[1:])
