# SPDX-License-Identifier: GPL-2.0-or-later
"""Puts what memlab and memcheck print into a form that is equal exactly when they say the same."""

import itertools
import re

import pytest

from support.log import FRAME, RECORD

BUILDS = {
    "c-O0": ("gcc", "-O0"),
    "c-O2": ("gcc", "-O2"),
    "c++-O0": ("g++", "-O0"),
    "c++-O2": ("g++", "-O2"),
}
every_build = pytest.mark.parametrize("variant", BUILDS)
every_cxx_build = pytest.mark.parametrize("variant", ["c++-O0", "c++-O2"])
ALL_KINDS = "--show-leak-kinds=all"
MEMCHECKS_RULES = "--leak-check-heuristics=stdstring,length64,newarray,multipleinheritance"

PREFIX = re.compile(r"(==|--|\*\*)\d+\1 ?(.*)")
TOOL_OBJECT = re.compile(r"/(vgpreload_(memcheck|massif|memlab)|memlab)-[\w-]+(\.so)?$")
# The lines without a stack that belong to the leak check. memlab prints further ones about the heap profile.
STATEMENT = re.compile(
    r"\s*(HEAP SUMMARY|LEAK SUMMARY|ERROR SUMMARY|All heap blocks|in use at exit|total heap usage|Address 0x"
    r"|(definitely|indirectly|possibly) lost:|still reachable:|suppressed:|of which reachable via"
    r"|(stdstring|length64|newarray|multipleinheritance) *:|used_suppression:|\d+ errors in context)"
)


def compile_dropin(build, source, variant="c-O2", *flags):
    compiler, level = BUILDS[variant]
    return build(f"dropin/{source}", level, *flags, compiler=compiler)


def describe_frame(function, file, line, binary):
    """The allocator's frame lies in each tool's own code, so only its name is compared."""
    if file == "vg_replace_malloc.c" or TOOL_OBJECT.search(binary or ""):
        return function
    return f"{function} ({file}:{line})" if file else f"{function} (in {binary})"


def statements(lines):
    """Each headline with its stack, and each summary line, without addresses."""
    entries = []
    for line in lines:
        if frame := FRAME.fullmatch(line):
            _, function, binary, file, number = frame.groups()
            # Below _start, memcheck takes the program's arguments for return addresses.
            if not entries[-1][-1].startswith("    _start "):
                entries[-1].append("    " + describe_frame(function, file, number, binary))
        else:
            entries.append([re.sub(r"0x[0-9a-fA-F]+", "0x", line)])
    kept = [entry for entry in entries if entry[1:] or RECORD.match(entry[0]) or _is_statement(entry[0])]
    return [line for entry in _order_ties(kept) for line in entry]


def _is_statement(line):
    return line.startswith("client: ") or STATEMENT.match(line)


def _order_ties(entries):
    """Memcheck orders records of equal size by an address inside Valgrind."""
    for _, ties in itertools.groupby(entries, key=lambda entry: re.sub(r"record [\d,]+", "", entry[0])):
        ties = list(ties)
        if RECORD.match(ties[0][0]):
            ties = [[entry[0], *stack] for entry, stack in zip(ties, sorted(entry[1:] for entry in ties))]
        yield from ties


def transcript(run):
    matches = filter(None, map(PREFIX.match, run.stderr.splitlines()))
    return statements(("client: " if match[1] == "**" else "") + match[2] for match in matches)


def assert_same_lines(ours, theirs):
    assert "\n".join(ours) == "\n".join(theirs)


def same_as_memcheck(valgrind, program, *options, status=0, **how):
    """Runs both tools, requires the same log, output and status, and returns memlab's run."""
    options = ("--leak-check=full", *options)
    # Reports about undefined values are outside the comparison. The option changes no leak verdict.
    theirs = valgrind.run("memcheck", program, "--undef-value-errors=no", *options, status=status, **how)
    options = [MEMCHECKS_RULES if option == "--leak-check-heuristics=all" else option for option in options]
    ours = valgrind.run("memlab", program, MEMCHECKS_RULES, *options, status=status, **how)
    assert_same_lines(transcript(ours), transcript(theirs))
    assert ours.stdout == theirs.stdout
    return ours


def verdicts(run, *sizes):
    """The kind of the one record of each size."""
    return [run.log.record(size).kind for size in sizes]
