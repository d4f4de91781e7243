# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual's `console` blocks are real: each command, run as typed in examples/, prints what is shown.

`...` stands for any lines, or within a line for any text. Figures and spacing may differ, as they follow the
machine and its C library, but the line numbers of the examples may not. Output that depends on timing
goes in an indented block, which is not run.
"""

import os
import re
import shutil
import subprocess

import pytest
from pages import PAGES

from support.paths import MEMLAB_COMMAND, ROOT, VALGRIND
from support.running import TIMEOUT_SECONDS, environment

FIGURE = re.compile(r"(?P<place>\.c(?:pp)?:\d+)|0x[0-9a-fA-F]+|\d[\d,.]*(?: (?:[KMG]iB|B|ms|s)\b)?")


def transcript(page):
    """Each command, with the lines shown after it."""
    blocks = re.findall(r"^```console\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    steps = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    return [(command, shown) for command, *shown in map(str.splitlines, steps)]


def without_figures(line):
    return " ".join(FIGURE.sub(lambda match: match["place"] or "N", line).split())


def shows(shown, output):
    def pattern(line):
        return "(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"

    expected = "".join(pattern(without_figures(line)) for line in shown)
    return re.fullmatch(expected, "".join(without_figures(line) + "\n" for line in output.splitlines()))


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """A copy of examples/, after `make`."""
    root = tmp_path_factory.mktemp("manual")
    (root / "memlab").symlink_to(ROOT / "memlab")
    folder = shutil.copytree(ROOT / "examples", root / "examples")
    folder.chmod(0o755)  # `make distcheck` has read-only sources
    subprocess.run(["make", "--always-make"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if transcript(page)], ids=lambda page: page.name)
def test_the_commands_print_what_is_shown(page, examples):
    env = environment()
    env["PATH"] = f"{MEMLAB_COMMAND.parent}:{os.path.dirname(shutil.which(VALGRIND))}:{env['PATH']}"
    for command, shown in transcript(page):
        how = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=TIMEOUT_SECONDS)
        output = subprocess.run(command, shell=True, cwd=examples, env=env, check=False, **how).stdout
        assert shows(shown, output), f"{page.name} does not show what `{command}` prints:\n{output}"


def test_only_figures_and_elisions_may_differ():
    shown = ["...", "  3 KiB in f (a.c:7) at .../x"]
    assert shows(shown, "first\n1,024 B in f (a.c:7) at /usr/x\n")
    assert not shows(shown, "3 KiB in f (a.c:8) at /usr/x\n")
    assert not shows(shown, "3 KiB in g (a.c:7) at /usr/x\n")
    assert not shows(shown, "3 KiB in f (a.c:7) at /usr/x\nmore\n")
