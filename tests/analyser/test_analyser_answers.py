# SPDX-License-Identifier: GPL-2.0-or-later
"""The analyser's answers about what real compilers make, in every form that debug information comes in."""

import os
import random
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from memlab.symbols.analyser import Analyser
from support.paths import PROGRAMS, VALGRIND_LIB, line_of

SOURCE = "types/layouts.cpp"
ITEM_HOLDERS = [
    *("plain->", "grid[*][*].", "vector[*].", "deque[*].", "list[*].", "forward[*].", "map[*].second."),
    *("set[*]->", "hash[*].second.", "unique->", "shared->", "pair[*].", "maybe.value().", "tuple[1]."),
    *("queue[*].", "atomic->", "names[*]."),
]
PATHS = {
    *(f".{holder}bytes pointer" for holder in ITEM_HOLDERS),
    *(f".{name} pointer" for name in ("left", "right", "common", "plain", "set[*]", "atomic")),
    *(f".{name} container" for name in ("text", "vector", "words", "words[*]", "deque", "list", "forward")),
    *(f".{name} container" for name in ("map", "map[*].first", "set", "hash", "queue", "names")),
    *(".unique owner", ".shared sharer", ".shared companion", ".weak borrower", ".cursor borrower"),
}


@pytest.fixture(autouse=True)
def _find_the_analyser(monkeypatch):
    monkeypatch.setenv("VALGRIND_LIB", str(VALGRIND_LIB))


def output_of(*command, **how):
    return subprocess.run(command, check=True, capture_output=True, text=True, **how).stdout


def build_id_of(path):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", path))[1]


def symbols_of(path):
    rows = (line.split() for line in output_of("readelf", "-sW", path).splitlines())
    return {row[7]: int(row[1], 16) for row in rows if len(row) == 8 and row[0][:-1].isdigit()}


@contextmanager
def analysing(path, *folders, build_id=None):
    with Analyser(map(str, folders)) as analyser:
        analyser.add_object(str(path), build_id or build_id_of(path))
        yield analyser


def paths_in(analyser, shape, prefix="", seen=()):
    """Every pointer that can be reached from the shape, with its kind."""
    found = set()
    for offset in range(0, min(analyser.shape(shape).size or 4, 2000), 4) if shape not in seen else ():
        slot = analyser.slot(shape, offset)
        if not slot or slot.kind in ("data", "dead"):
            continue
        path = (prefix + slot.path).replace("->.", "->")
        if slot.kind not in ("array", "inside"):
            found.add(f"{path} {slot.kind}")
        if slot.target:
            arrow = "->" if slot.kind in ("pointer", "owner", "sharer") else ""
            found |= paths_in(analyser, slot.target, path + arrow, (*seen, shape))
    return found


def check_answers(analyser, symbols):
    store = analyser.variable(0, symbols["_ZN4shop5storeE"] + 24)
    assert (store.name, store.start) == ("shop::store", symbols["_ZN4shop5storeE"])
    assert (store.file, store.line) == (str(PROGRAMS / SOURCE), line_of(SOURCE, "// the global"))
    assert paths_in(analyser, store.shape) == PATHS
    containers = {slot.container for at in range(0, 2000, 4) if (slot := analyser.slot(store.shape, at))}
    assert {"std::map<std::string, shop::Item>", "std::unordered_map<int, shop::Item>"} <= containers

    shape, start = analyser.class_named(0, "N4shop7CounterImEE")
    assert (paths_in(analyser, shape), start) == ({".counts pointer"}, 0)

    start = symbols["restock_all"] & ~1
    stacks = {
        tuple((frame.function, frame.line) for frame in analyser.frames(0, start + at)) for at in range(64)
    }
    inlined = ("shop::Store::restock(int)", line_of(SOURCE, "// the inlined call"))
    assert (inlined, ("restock_all", line_of(SOURCE, "// the outer call"))) in stacks


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, "-std=c++20", "-gdwarf-5")


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("g++", "-O2 -flto -fdebug-types-section"),
        ("clang++", "-gdwarf-5"),
        ("clang++", "-stdlib=libc++ -gdwarf-5 -fdebug-types-section"),
        ("arm-linux-gnueabihf-g++", "-fdebug-types-section"),
    ],
)
def test_each_compiler_and_library(build, compiler, flags):
    binary = build(SOURCE, "-std=c++20", *flags.split(), compiler=compiler)
    with analysing(binary) as analyser:
        check_answers(analyser, symbols_of(binary))


def test_split_debug_information(tmp_path):
    output_of("g++", "-std=c++20", "-g", "-gsplit-dwarf", PROGRAMS / SOURCE, "-o", "app", cwd=tmp_path)
    assert list(tmp_path.glob("*.dwo"))
    with analysing(tmp_path / "app") as analyser:
        check_answers(analyser, symbols_of(tmp_path / "app"))


SEPARATE = "objcopy --only-keep-debug app app.debug && strip app"


@pytest.mark.parametrize(
    "packing",
    [
        "true",
        "objcopy --compress-debug-sections app",
        f"{SEPARATE} && mv app.debug other && objcopy --add-gnu-debuglink=other app",
        f"{SEPARATE} && mkdir -p debug/.build-id/${{ID:0:2}} && mv app.debug $_/${{ID:2}}.debug",
        "mkdir debug && mv app debug",
        f"cp app twin && dwz -m common app twin && {SEPARATE} && mkdir debug && mv app.debug common debug",
    ],
    ids=["plain", "compressed", "debug link", "build id", "another machine's", "dwz"],
)
def test_each_way_of_packing(program, tmp_path, packing):
    shutil.copy(program, tmp_path / "app")
    build_id = build_id_of(program)
    output_of("bash", "-c", packing, cwd=tmp_path, env={**os.environ, "ID": build_id})
    with analysing(tmp_path / "app", tmp_path / "debug", build_id=build_id) as analyser:
        check_answers(analyser, symbols_of(program))
        variable = analyser.variable(0, symbols_of(program)["_ZN4shop6t_itemE"], is_thread_local=True)
        assert (variable.name, analyser.shape(variable.shape).name) == ("shop::t_item", "shop::Item")


def test_another_build_is_refused(program):
    with analysing(program, build_id="00" * 20) as analyser:
        assert analyser.status(0) == "other-build"
        assert analyser.frames(0, symbols_of(program)["main"]) == []
        assert analyser.variable(0, symbols_of(program)["_ZN4shop5storeE"]) is None


def test_a_handle_outlasts_the_analyser(program):
    with analysing(program) as analyser:
        shape = analyser.variable(0, symbols_of(program)["_ZN4shop5storeE"]).shape
    with analysing(program) as analyser:
        assert paths_in(analyser, shape) == PATHS


def test_rust(tmp_path):
    output_of("rustc", "-g", PROGRAMS / "types/hoard.rs", "-o", tmp_path / "hoard")
    with analysing(tmp_path / "hoard") as analyser:
        store = analyser.variable(0, symbols_of(tmp_path / "hoard")["STORE"])
        found = {path.split()[0] for path in paths_in(analyser, store.shape) if path.endswith(" container")}
    assert found == {
        *("->text", "->items", "->items[*].bytes", "->boxed->bytes", "->maybe->bytes", "->shared->bytes"),
        *("->spare", "->spare[*].bytes", "->pending", "->pending[*].0", "->pending[*].1.bytes"),
        *("->by_name", "->by_name[*].0", "->by_name[*].1.bytes"),
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("MEMLAB_SEEDS", "10"))))
def test_damaged_debug_information(program, tmp_path, seed):
    sections = re.findall(r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", output_of("readelf", "-SW", program))
    rng, data = random.Random(seed), bytearray(program.read_bytes())
    for start, size in rng.sample(sections, 3):
        for _ in range(rng.choice([1, 10, 300])):
            data[int(start, 16) + rng.randrange(int(size, 16))] = rng.randrange(256)
    (tmp_path / "app").write_bytes(data)
    symbols = symbols_of(program)
    with analysing(tmp_path / "app") as analyser:
        store = analyser.variable(0, symbols["_ZN4shop5storeE"])
        for offset in range(0, 1000, 8):
            if (slot := analyser.slot(store.shape, offset)) and slot.target:
                analyser.shape(slot.target)
                analyser.slot(slot.target, 32)
            analyser.frames(0, symbols["main"] + offset)
            analyser.locals(0, symbols["main"] + offset)
        analyser.class_named(0, "N4shop7CounterImEE")
        assert store.start == symbols["_ZN4shop5storeE"]
