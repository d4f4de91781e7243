# SPDX-License-Identifier: GPL-2.0-or-later
"""The page and the graphs, from real runs of one known program under memlab and Valgrind's own tools."""

import pytest

from support.browser import Browser
from support.graphs import draw
from support.paths import PROGRAMS, line_of
from support.profiles import memlab

SOURCE = "page/pictures.c"


@pytest.fixture(scope="module")
def program(build):
    return build(SOURCE, "-Wl,-z,now")


@pytest.fixture(scope="module")
def ours(valgrind, program):
    return valgrind.memlab(program, "--xtree-memory=full", "--xtree-leak=yes")


@pytest.fixture(scope="module")
def with_calls(valgrind, program):
    return valgrind.memlab(program, "--call-graph=yes")


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.mark.parametrize("tool", ["callgrind", "memlab"])
def test_call_counts_and_instructions_are_the_files_own(request, valgrind, program, tool):
    if tool == "memlab":
        run = request.getfixturevalue("with_calls")
    else:
        run = valgrind.callgrind(program, "--dump-instr=yes")
    drawing = draw(run.file("callgrind.out"), "--root", "main", "-n0", "-e0")
    calls = {link: lines[-1] for link, lines in drawing.edges.items()}
    assert (calls["main", "churn"], calls["even", "odd"], calls["odd", "even"]) == (
        "100 calls",
        "3 calls",
        "3 calls",
    )
    assert drawing.nodes["churn"][1].split()[0] == f"{run.callgrind.inclusive('churn')['Ir']:,}"
    assert drawing.nodes["even"][1].split()[0] == drawing.edges["main", "even"][0]
    # Only callgrind tells the outermost call of odd from the inner ones.
    assert drawing.nodes["odd"][1].startswith("≤") == (tool == "memlab")


@pytest.mark.parametrize("tool", ["memcheck", "memlab"])
def test_xtree_reports_are_drawn_by_any_column(request, valgrind, program, tool):
    if tool == "memlab":
        run = request.getfixturevalue("ours")
    else:
        run = valgrind.memcheck(program, "--xtree-memory=full", "--xtree-leak=yes")
    assert draw(run.file("xtleak.kcg")).edges["main", "lose"][0] == "900 B"
    assert draw(run.file("xtmemory.kcg")).nodes["even"][-2].endswith("4.9 KiB (84.7%)")
    assert draw(run.file("xtmemory.kcg"), "-m", "allocations").edges["main", "churn"][0] == "100"


@pytest.mark.parametrize("name", ["callgrind.out", "memlab.out"])
def test_memlab_call_graphs_have_heap_metrics(with_calls, name):
    assert draw(with_calls.file(name), "-m", "leaked").edges["main", "lose"] == ["900 B", "3 calls"]
    assert draw(with_calls.file(name), "-m", "allocated").edges["main", "spike"] == ["1.0 MiB", "1 call"]
    assert draw(with_calls.file(name), "-m", "allocations").edges["main", "churn"] == ["100", "100 calls"]


def test_the_page_of_a_massif_file(chromium, valgrind, program, tmp_path):
    file = valgrind.massif(program, "--time-unit=B").file("massif.out")
    memlab("html", file, "--source-dir", PROGRAMS / "page", "-o", tmp_path / "page.html")
    page = chromium.open(tmp_path / "page.html")
    assert page.texts("#tabs a") == ["Overview", "Flame graph", "Tables", "Run"]
    page.click("#moment summary", f"1.0 MiB spike pictures.c:{line_of(SOURCE, 'the peak')}")
    assert "// the peak" in page.text(".source .here")
    assert page.complaints() == []
    assert draw(file).edges["main", "spike"] == ["1.0 MiB"]


def test_the_page_of_a_memlab_run_against_another_build(chromium, valgrind, build, ours, tmp_path):
    base = valgrind.memlab(build(SOURCE, "-DLEAKS=1", "-no-pie"))
    memlab("html", ours.file("memlab.out"), "--base", base.file("memlab.out"), "-o", tmp_path / "page.html")
    page = chromium.open(tmp_path / "page.html")
    assert "Leaked 900 B +600 B from base" in page.texts(".card")
    assert page.texts("#moment .amount") == ["1.0 MiB", "4.9 KiB", "900 B"]
    page.click("#tab-leaks")
    assert "// the leak" in page.text(".source .here")
    page.click("#tab-sizes")
    assert page.rows()[0][:2] == ["≤ 16 B", "100 95.2%"]
    assert page.complaints() == []
