# SPDX-License-Identifier: GPL-2.0-or-later
"""The core keeps no state and knows no host, and all includes under memlab/ point one way."""

import re
import subprocess

import pytest

from support.paths import BUILD, ROOT

SOURCES = ROOT / "memlab"
WRITABLE = set("bBCdDgGsS")  # nm's letters
# What a compiler may use without being asked.
FROM_THE_COMPILER = {"memmove", "_GLOBAL_OFFSET_TABLE_"}


def symbols_of(path):
    """Gives pairs of a name and nm's letter for it."""
    listing = subprocess.run(["nm", "--portability", path], capture_output=True, text=True, check=True).stdout
    return [tuple(line.split()[:2]) for line in listing.splitlines() if not line.endswith(":")]


def writable_and_foreign(path):
    symbols = symbols_of(path)
    supplied = set(re.findall(r"^\w.*?(\w+)\((?!\().*;", (SOURCES / "core/base.h").read_text(), re.M))
    defined = {name for name, letter in symbols if letter != "U"}
    writable = {name for name, letter in symbols if letter in WRITABLE}
    return writable, {name for name, _ in symbols} - defined - supplied - FROM_THE_COMPILER


def test_the_library_has_no_writable_data_and_needs_only_its_base_header():
    library = BUILD / "libmemlab-core.a"

    assert ("leak_search_run", "T") in symbols_of(library)
    assert writable_and_foreign(library) == (set(), set())


def test_a_static_variable_and_a_call_of_valgrind_would_be_noticed(tmp_path):
    source = "int vgPlain_getpid(void); static int calls; int f(void) { return calls++ + vgPlain_getpid(); }"
    subprocess.run(["gcc", "-c", "-xc", "-", "-o", tmp_path / "stray.o"], input=source, text=True, check=True)

    assert writable_and_foreign(tmp_path / "stray.o") == ({"calls"}, {"vgPlain_getpid"})


def folders_in_order(part):
    """A part's local.am lists its folders from the lowest up."""
    return re.findall(
        rf"^include memlab/{part}/(\w+)/local.am$", (SOURCES / part / "local.am").read_text(), re.M
    )


def includes_of(path):
    return re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.M)


def test_the_core_includes_only_itself_and_only_downwards():
    order = ["base.h", "verdicts.h", *folders_in_order("core")]
    order[order.index("leaks") : order.index("leaks")] = ["view.h", "look_ahead.h"]
    # The memlab command reads the same rules.
    outside = ("stdarg.h", "stddef.h", "../../../scripts/memlab/analysis/frame_rules.def")

    for path in (SOURCES / "core").rglob("*.[ch]"):
        level = order.index(path.relative_to(SOURCES).parts[1])
        allowed = (*outside, *(f"core/{name}" for name in order[: level + 1]))
        assert [name for name in includes_of(path) if not name.startswith(allowed)] == [], path


def test_the_valgrind_hosts_folders_include_only_downwards():
    order = folders_in_order("valgrind")

    for path in (SOURCES / "valgrind").glob("*/*.[ch]"):
        higher = order[order.index(path.parent.name) + 1 :]
        # Only main.c may know of the back end.
        forbidden = {*higher, "..", "analyser", "valgrind", "backend"} - {path.parent.name}
        assert [name for name in includes_of(path) if name.split("/")[0] in forbidden] == [], path


@pytest.mark.parametrize(
    ("part", "below"),
    [("common", ["core"]), ("image", ["core", "common"]), ("native", ["core", "common", "image"])],
)
def test_the_parts_without_valgrind_include_only_downwards(part, below):
    order = re.search(rf"^{part}_folders = (.*)", (SOURCES / part / "local.am").read_text(), re.M)[1].split()
    parts = tuple(f"{path.name}/" for path in SOURCES.iterdir())

    for path in (SOURCES / part).glob("*/*.[ch]"):
        lower = order[: order.index(path.parent.name) + 1]
        allowed = (*(f"{name}/" for name in below), *(f"{part}/{name}/" for name in lower))
        ours = [name for name in includes_of(path) if name.startswith((*parts, "..", "pub_"))]
        assert [name for name in ours if not name.startswith(allowed)] == [], path


def test_the_analyser_includes_nothing_of_the_valgrind_host():
    for path in (SOURCES / "analyser").rglob("*.[ch]"):
        assert [name for name in includes_of(path) if name.startswith(("..", "valgrind/", "pub_"))] == [], (
            path
        )


@pytest.mark.parametrize("part", ["core", "valgrind"])
def test_each_folder_lists_its_own_sources(part):
    for folder in folders_in_order(part):
        listed = re.findall(r"%D%/(\w+\.[ch])\b", (SOURCES / part / folder / "local.am").read_text())
        assert sorted(listed) == sorted(path.name for path in (SOURCES / part / folder).glob("*.[ch]"))
