# SPDX-License-Identifier: GPL-2.0-or-later
"""What IDEs and CI systems read: memcheck's XML, and the text log that CTest counts."""

import re
import socket
import subprocess
from xml.etree import ElementTree

import pytest
from comparing import ALL_KINDS, assert_same_lines, compile_dropin, describe_frame

from support.paths import VALGRIND, find_program
from support.running import environment

IDE_OPTIONS = ["--gen-suppressions=all", "--track-origins=yes", "--child-silent-after-fork=yes", "--vgdb=no"]


def flatten(element, path=""):
    """One line for each element, without what differs from run to run."""
    path = f"{path}/{element.tag}"
    if (element.text or "").startswith("Outer callers were cut"):
        return []  # memcheck does not mark a cut stack
    if element.tag == "frame":
        fields = [element.findtext(name) for name in ("fn", "file", "line", "obj")]
        assert element.findtext("ip").startswith("0x")
        return [f"{path} {describe_frame(*fields)}"]
    text = re.sub(r"0x[0-9a-fA-F]+|(?<=loss record )[\d,]+", "N", (element.text or "").strip())
    return [f"{path} {text}", *(line for child in element for line in flatten(child, path))]


def describe(document):
    errors = sorted(map(flatten, document.iter("error")))
    others = [document.find(tag) for tag in ("protocolversion", "protocoltool", "tool", "suppcounts")]
    counts = sorted(pair.findtext("count") for pair in document.findall("errorcounts/pair"))
    layout = [element.tag for element in document]
    states = [status.findtext("state") for status in document.iter("status")]
    return [*layout, *states, *counts, *(line for part in [*map(flatten, others), *errors] for line in part)]


@pytest.mark.parametrize(
    ("source", "variant", "kinds"),
    [
        ("kinds.c", "c-O2", "Leak_DefinitelyLost Leak_IndirectlyLost Leak_PossiblyLost Leak_StillReachable"),
        ("mismatch.cpp", "c++-O0", "Leak_DefinitelyLost MismatchedFree"),
        ("bad_requests.c", "c-O0", "InvalidFree InvalidMemPool Leak_DefinitelyLost"),
        (
            "leak_requests.c",
            "c++-O2",
            "Leak_DefinitelyLost Leak_IndirectlyLost Leak_PossiblyLost Leak_StillReachable",
        ),
    ],
)
def test_the_document_is_memchecks(valgrind, build, source, variant, kinds):
    program = compile_dropin(build, source, variant)
    options = ["--xml=yes", "--xml-file=xml.%p", "--leak-check=no", ALL_KINDS, *IDE_OPTIONS]
    options.append("--keep-stacktraces=alloc-and-free")
    runs = [tool(program, *options) for tool in (valgrind.memlab, valgrind.memcheck)]
    ours, theirs = (ElementTree.parse(run.file("xml")).getroot() for run in runs)

    assert_same_lines(describe(ours), describe(theirs))
    assert ours.findtext("tool") == "memcheck"
    assert {error.findtext("kind") for error in ours.iter("error")} == set(kinds.split())


def test_xml_over_a_socket_as_qt_creator_asks(valgrind, build):
    program = compile_dropin(build, "lambdas.cpp", "c++-O0")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        options = ["--xml=yes", f"--xml-socket=127.0.0.1:{server.getsockname()[1]}", "--run-cxx-freeres=no"]
        with valgrind.start("memlab", program, *options, ALL_KINDS, *IDE_OPTIONS) as process:
            with server.accept()[0] as connection, connection.makefile("rb") as stream:
                document = ElementTree.parse(stream).getroot()
            process.finish()

    assert document.findtext("protocoltool") == "memcheck"
    assert [error.findtext("kind") for error in document.iter("error")] == ["Leak_StillReachable"]


def ctest_defects(folder, tool):
    """Runs `ctest -T memcheck` with its usual options, but for the tool's name."""
    options = f"-q --tool={tool} --leak-check=yes --show-reachable=yes --num-callers=50"
    settings = [f"-DMEMORYCHECK_COMMAND={find_program(VALGRIND)}", f"-DMEMORYCHECK_COMMAND_OPTIONS={options}"]
    how = dict(env=environment(), check=True, capture_output=True, text=True, timeout=120)
    subprocess.run(["cmake", "-S", folder, "-B", folder / tool, *settings], **how)
    output = subprocess.run(["ctest", "-T", "memcheck"], cwd=folder / tool, **how).stdout
    return re.findall(r"^(\w[\w /]+) - (\d+)$", output, re.MULTILINE)


def test_ctest_counts_the_same_defects(build, tmp_path):
    lines = ["cmake_minimum_required(VERSION 3.16)", "project(leaky NONE)", "include(CTest)"]
    for source in ("heuristics.cpp", "mismatch.cpp"):
        lines.append(f'add_test(NAME {source} COMMAND "{compile_dropin(build, source, "c++-O2")}")')
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    ours = ctest_defects(tmp_path, "memlab")

    assert ours == ctest_defects(tmp_path, "memcheck")
    assert dict(ours) == {"Memory Leak": "9", "Potential Memory Leak": "9", "Mismatched deallocation": "10"}
