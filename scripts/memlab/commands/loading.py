# SPDX-License-Identifier: GPL-2.0-or-later
"""From the files on the command line to one profile."""

import argparse
import glob
import os
import re
from collections.abc import Sequence

from memlab.analysis.leftovers import leftovers
from memlab.analysis.merge import merge
from memlab.errors import MemlabError
from memlab.model import Profile
from memlab.progress import Step
from memlab.readers import read_profile
from memlab.readers.heads import read_head, thin_series
from memlab.readers.recovery import is_live_file, with_live_files
from memlab.reports.output import warn
from memlab.units import plural


def expand(paths: Sequence[str]) -> list[str]:
    """A folder stands for the native profiles in it, and a glob that the shell left alone for its matches."""
    found = []
    for path in paths:
        is_pattern = not os.path.lexists(path) and glob.escape(path) != path
        matches = sorted(glob.glob(path)) if is_pattern else [path]
        if not matches:
            raise MemlabError(f"{path}: no file matches")
        for match in matches:
            found += _profiles_in(match) if os.path.isdir(match) else [match]
    return found


def _profiles_in(folder: str) -> list[str]:
    """A run also leaves massif files and logs there.

    A file that cannot be read, or is damaged but has a profile's name, counts, so that loading it fails.
    """
    paths = sorted(glob.glob(os.path.join(glob.escape(folder), "*")))
    found = [
        path
        for path in filter(os.path.isfile, paths)
        if re.fullmatch(r"memlab\.out[-.0-9]*", os.path.basename(path))
        or not os.access(path, os.R_OK)
        or is_live_file(path)
        or read_head(path)
    ]
    if not found:
        raise MemlabError(f"{folder}: Is a directory, with no memlab profile in it")
    return found


def sides(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    """The files of the new side and of --base, which takes every name that follows it."""
    files, groups = list(args.files), [list(each) for each in args.base or []]
    if not files and groups and len(groups[-1]) == 2:  # --base OLD NEW
        files.append(groups[-1].pop())
    if not files:
        hint = ": every name after --base is of the base, so put the new files before it" if groups else ""
        raise MemlabError(f"no FILE is given{hint}")
    new, base = expand(files), expand([path for group in groups for path in group])
    new_set, base_set = ({os.path.realpath(path) for path in side} for side in (new, base))
    if new_set != base_set and (both := new_set & base_set):
        raise MemlabError(f"{min(both)} is among both the new files and those of --base")
    return new, base


def load(paths: Sequence[str], step: Step) -> Profile:
    """Read the files and merge them by process."""
    profiles, paths = [], with_live_files(expand(paths))
    chosen = thin_series(paths)
    for path in chosen:
        step(f"Reading {path}")
        profiles.append(read_profile(path))
        if unknown := profiles[-1].unknown_events:
            warn(
                f"{path}: passed over {plural(unknown, 'line')} with an event that this memlab does not know"
            )
    if len(chosen) < len(paths):
        warn(
            f"the series is large, so {len(chosen):,} of these {len(paths):,} files were read, evenly spaced"
        )
    if stale := [each.path for each in leftovers(profiles)]:
        more = f" and {len(stale) - 1:,} more" if stale[1:] else ""
        warn(f"left out {stale[0]}{more}: from an earlier program that wrote under the same name")
    step("Adding up stacks")
    return merge([each for each in profiles if each.path not in stale])
