# SPDX-License-Identifier: GPL-2.0-or-later
"""Programs and libraries get verdicts, callers and lines, whatever form their debug information has."""

import pytest

from memlab.analysis.view import View
from memlab.readers import read_profile
from support.paths import line_of

SOURCE = "sites/formats.cpp"
FORMATS = {
    "clang": ["clang++"],
    "clang-split": ["clang++", "-gsplit-dwarf"],
    "clang-types": ["clang++", "-fdebug-types-section"],
    "gcc-split": ["g++", "-gsplit-dwarf"],
    "gcc-types": ["g++", "-fdebug-types-section"],
}
SIZES = {name: 1001 + index for index, name in enumerate(FORMATS)}
PROGRAM_SIZE = 2000


@pytest.fixture(scope="module", params=["clang", "gcc-split"])
def run(request, build, valgrind, tmp_path_factory):
    """A program of one format, which loads a library of each."""

    def compiled(name, size, *more):
        compiler, *flags = FORMATS[name]
        return build(SOURCE, "-gdwarf-5", "-O1", f"-DSIZE={size}", *flags, *more, "-ldl", compiler=compiler)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("dwo"))  # clang leaves its .dwo files here
        libraries = [compiled(name, size, "-shared", "-fPIC") for name, size in SIZES.items()]
        program = compiled(request.param, PROGRAM_SIZE)
    return valgrind.memlab(program, args=libraries)


def test_each_leak_has_its_callers_and_their_lines(run):
    for size in (PROGRAM_SIZE, *SIZES.values()):
        record = run.log.record(size)
        assert record.kind == "definite"
        assert record.functions[-3:] == ["lose()", "enter", "main"]
        assert record.stack[-2].line == line_of(SOURCE, "line: enter")
    assert "debug info" not in run.stderr and "unhandled" not in run.stderr


def test_the_site_is_the_function_around_the_librarys_inlined_code(run):
    view = View(read_profile(str(run.file("memlab.out"))))
    sites = [view.frames[view.stacks[row][0]] for row, size in enumerate(view.values("leaked")) if size]
    assert [(site.function, site.file.endswith(SOURCE)) for site in sites] == [("lose()", True)] * 6
    labels = [node.label for node in view.holders.nodes if node.label.startswith("lose ")]
    assert labels and not any(label.endswith(":0)") for label in labels)


def test_variables_are_still_read_on_request(build, valgrind):
    run = valgrind.memlab(build("command/careless.c"), "--read-var-info=yes", args=["error"])
    assert 'inside global var "sink"' in run.stderr
