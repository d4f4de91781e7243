# SPDX-License-Identifier: GPL-2.0-or-later
"""The reference pages list exactly the options, commands and metrics that there are, and every field."""

import re
import subprocess

import pytest
from pages import DOCS, code_spans, prose, rows, section

from memlab.cli import command_parser
from memlab.commands import COMMANDS
from memlab.metrics import METRICS
from support.paths import ROOT, VALGRIND
from support.running import environment

OPTIONS = DOCS / "options.md"
COMMAND = DOCS / "command.md"
# Valgrind's own options that options.md explains, because they act through the tool.
CORE_OPTIONS = {
    "--alignment",
    "--redzone-size",
    "--sanity-level",
    "--trace-malloc",
    "--xtree-memory",
    "--xtree-memory-file",
}


def tool_help(option):
    command = [VALGRIND, "--tool=memlab", option]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, check=True).stdout


def option_names(cell):
    return {re.match(r"[\w-]+", span)[0] for span in code_spans(cell)}


def tabled_options(text):
    return {name for row in rows(text, "Option") for name in option_names(row[0])}


@pytest.fixture(scope="module")
def tool_defaults():
    """Each option in the tool's parts of the help, with its default or else an empty string."""
    parts = re.findall(r"options for Memlab:\n((?: {3}.*\n|\n)+)", tool_help("--help-debug"))
    assert len(parts) == 2
    entries = re.findall(r"^ {4}(--[\w-]+)(.*(?:\n {5}.*)*)", "".join(parts), re.MULTILINE)
    return {name: "".join(re.findall(r" \[(\S+)\]$", text, re.MULTILINE)) for name, text in entries}


def test_options_md_has_the_options_of_the_tool(tool_defaults):
    assert tabled_options(prose(OPTIONS)) == set(tool_defaults) | CORE_OPTIONS


def test_options_md_has_their_defaults(tool_defaults):
    documented = {
        name: row[1].strip("`")
        for row in rows(prose(OPTIONS), "Option")
        for name in option_names(row[0]) - CORE_OPTIONS
    }
    assert documented == tool_defaults


def test_options_md_marks_those_that_can_change(tool_defaults):
    starred = [row[0] for row in rows(prose(OPTIONS), "Option") if row[0].endswith("*")]
    dynamic = set(tool_help("--help-dyn-options").split()) & set(tool_defaults)
    assert option_names(" ".join(starred)) == dynamic != set()


def command_options(name):
    return {word for action in command_parser(name)._actions for word in action.option_strings} - {
        "-h",
        "--help",
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_command_md_has_the_options_of(name):
    common = tabled_options(section(COMMAND, "Common options"))
    assert tabled_options(section(COMMAND, name)) == command_options(name) - common


def test_the_common_options_exist():
    assert tabled_options(section(COMMAND, "Common options")) <= command_options("report")


def test_command_md_has_the_commands_and_metrics():
    def first_column(heading):
        return {name for row in rows(prose(COMMAND), heading) for name in code_spans(row[0])}

    assert first_column("Command") == set(COMMANDS)
    assert first_column("Metric") == set(METRICS)


def test_requests_md_has_the_macros_of_the_header():
    macros = set(
        re.findall(r"#define (MEMLAB_(?!DETAIL)[A-Z_]+)\(", (ROOT / "memlab" / "memlab.h").read_text())
    )
    cells = " ".join(row[0] for row in rows(prose(DOCS / "requests.md"), "Macro"))
    assert option_names(cells) == macros != set()


def keys_in(data):
    if isinstance(data, dict):
        return set(data) | keys_in(list(data.values()))
    return set().union(*map(keys_in, data)) if isinstance(data, list) else set()


def test_format_md_has_every_field_of_a_profile(build, valgrind):
    options = "--call-graph=yes", "--track=mmap,faults", "--track-alloc=paste:size=1"
    profile = valgrind.memlab(build(ROOT / "examples" / "editor.cpp"), *options).profile
    written = keys_in(profile)
    assert {"call_graph", "pinning", "links", "source_offset", "unmatched", "page_size"} <= written
    documented = set(re.findall(r"\w+", " ".join(code_spans(prose(DOCS / "format.md")))))
    assert written - documented == set()
