# SPDX-License-Identifier: GPL-2.0-or-later
"""The native recorder's --xml=yes beside the Valgrind tool's."""

import re
from xml.etree import ElementTree

from comparing import ALL_KINDS, assert_same_lines, compile_dropin
from test_xml_and_ctest import flatten

XML = ["--xml=yes", "--xml-file=xml.%p"]


def document(run):
    return ElementTree.parse(run.file("xml")).getroot()


def errors(root):
    """Without the recorder's file, and the number of records, to which the C library adds."""
    noise = re.compile(r" of \d+$| \(in \S+libmemlab\.so\)")
    # Some versions of Valgrind show memalign for all functions that align.
    plain = [error for error in root.iter("error") if not re.search("align|valloc", error.findtext(".//fn"))]
    each = ([" ".join(noise.sub("", line).split()) for line in flatten(error)] for error in plain)
    return [line for error in sorted(each) for line in error]


def test_the_document_is_the_valgrind_tools(valgrind, native, build):
    program = compile_dropin(build, "kinds.c")
    options = [*XML, "--leak-check=no", ALL_KINDS, "--gen-suppressions=all"]
    ours, theirs = (document(tool.memlab(program, *options)) for tool in (native, valgrind))

    assert_same_lines(errors(ours), errors(theirs))
    assert len({error.findtext("kind") for error in ours.iter("error")}) == 4
    # Valgrind writes each suppression a second time, after its error. Later protocols than 4 have summaries.
    theirs_alone = re.compile(r"suppression|\w+_summary|all_heap_blocks_freed")
    assert [each.tag for each in ours] == [
        each.tag for each in theirs if not theirs_alone.fullmatch(each.tag)
    ]
    assert ours.findtext("protocolversion") == "4" and ours.findtext("protocoltool") == "memcheck"


def test_users_text_stays_text_and_suppressed_records_are_counted(native, build, tmp_path):
    (tmp_path / "all.supp").write_text("{\n<a&b>\nMemcheck:Leak\n...\nfun:main\n}\n")
    words = ["</arg>]]>&é\n", b"\x01\xff\xef\xbf\xbf"]
    program = compile_dropin(build, "kinds.c")
    root = document(native.memlab(program, *XML, f"--suppressions={tmp_path}/all.supp", args=words))

    assert [each.text for each in root.findall("args/argv/arg")] == [words[0], "???"]
    assert "<a&b>" in [each.text for each in root.findall("suppcounts/pair/name")]
    (too_deep_for_the_entry,) = root.findall("error")
    assert too_deep_for_the_entry.findtext("auxwhat") == "Outer callers were cut at --num-callers=12"


def test_it_needs_a_file(native):
    assert "it needs --xml-file" in native.memlab("/bin/true", "--xml=yes", status=1).stderr
