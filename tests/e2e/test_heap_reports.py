# SPDX-License-Identifier: GPL-2.0-or-later
"""mallinfo and its kin describe the heap that the program uses, in glibc's forms."""

import re
from xml.etree import ElementTree

import pytest


@pytest.fixture(scope="module", params=[[], ["-static"]], ids=["dynamic", "static"])
def runs(request, build, valgrind):
    program = build("e2e/heap_reports.c", "-fno-builtin", *request.param)
    return valgrind.memlab(program, "-q"), valgrind.native(program)


def claims(run):
    return re.findall("^(?:true|FALSE): .*", run.stdout, re.MULTILINE)


def totals(run):
    document = ElementTree.fromstring(re.search("<malloc.*</malloc>", run.stdout, re.DOTALL)[0])
    elements = [*document, *document.find("heap")]
    return [((each.tag, *each.keys(), each.get("type")), int(each.get("size", 0))) for each in elements]


def test_what_holds_natively_holds_under_memlab(runs):
    ours, native = runs

    assert claims(ours) == claims(native)
    assert len(claims(ours)) == 13 and "FALSE" not in ours.stdout


def test_malloc_info_has_glibcs_elements_and_about_its_sizes(runs):
    ours, native = map(totals, runs)

    assert [name for name, _ in ours] == [name for name, _ in native]
    assert [size for _, size in ours] == pytest.approx([size for _, size in native], rel=0.1, abs=2 << 20)
    assert max(size for _, size in ours) >= 100 << 20


def test_malloc_stats_has_glibcs_lines_and_about_its_numbers(runs):
    ours, native = (run.stderr for run in runs)

    assert re.sub(r" *\d+", "", ours) == re.sub(r" *\d+", "", native)
    assert list(map(int, re.findall(r"\d+", ours))) == pytest.approx(
        list(map(int, re.findall(r"\d+", native))), rel=0.1
    )
