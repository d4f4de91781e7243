# SPDX-License-Identifier: GPL-2.0-or-later
"""Clean copies of the sources, and the commands that are run in them."""

from support.paths import ROOT
from support.running import Process, environment

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@memlab.invalid"]
NO_GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": 1}


def command(folder, *words, status=0, **env):
    run = Process(words, folder, environment({"VALGRIND_LIB": None, **env})).finish(timeout=600)
    assert status in (None, run.status), run.stdout + run.stderr
    return run


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or path.is_file()}


def clone(folder):
    """Clones the sources as they are now, committed or not, and also if they came from a tarball."""
    origin = folder.with_name("origin.git")
    git = [*GIT, f"--git-dir={origin}", f"--work-tree={ROOT}"]
    command(ROOT, *GIT, "init", "-q", "--bare", origin, **NO_GIT_SETTINGS)
    builds = [f"/{path.parent.name}/\n" for path in ROOT.glob("*/config.status")]
    (origin / "info" / "exclude").write_text("".join(builds))
    command(ROOT, *git, "add", "--all", **NO_GIT_SETTINGS)
    command(ROOT, *git, "commit", "-qm", "Sources", **NO_GIT_SETTINGS)
    command(ROOT, *GIT, "clone", "-q", origin.as_uri(), folder, **NO_GIT_SETTINGS)
    return folder
