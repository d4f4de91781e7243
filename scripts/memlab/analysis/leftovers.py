# SPDX-License-Identifier: GPL-2.0-or-later
"""The files that a glob picks up from an earlier run, whose name a later run has taken over."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence

from memlab.model import Profile
from memlab.readers import recovery
from memlab.readers.heads import read_head

_EXEC_SUFFIX = re.compile(r"\.exec([0-9]{1,9})$")


def leftovers(profiles: Sequence[Profile]) -> list[Profile]:
    """A name is taken over through a reused pid, a fixed name or exec."""
    by_name = defaultdict(list)
    for profile in profiles:
        by_name[_series_name(profile)].append(profile)
    current = {name: _of_latest_run(named) for name, named in by_name.items()}
    kept = {id(each) for named in current.values() for each in named}
    for name, children in _children_by_parents_name(current).items():
        kept -= {id(each) for each in _of_earlier_parents(children, current[name])}
    return [each for each in profiles if id(each) not in kept]


def unwritten_profile(profile: Profile) -> str | None:
    """The path of the profile, if the latest run under this file's name has not written it yet."""
    name = _series_name(profile)
    for each in (name, _parents_name(name, profile)):
        # The tool hides an earlier run's profile until it has written the new one.
        folder, file = os.path.split(each)
        if not os.path.exists(each) and os.path.exists(os.path.join(folder, f".memlab-earlier-{file}")):
            return each
    return None


def later_profile(checkpoint: Profile) -> str | None:
    """The profile of a later run that has taken over this numbered checkpoint's name, if there is one."""
    name, started = _series_name(checkpoint), checkpoint.process.started_ms
    head = read_head(name) if checkpoint.ending.number and os.path.isfile(name) else None
    if not head or head.process.started_ms <= started:
        return None
    before_exec = map(read_head, glob.glob(f"{glob.escape(name)}.exec*"))
    return None if any(each and each.process.started_ms == started for each in before_exec) else name


def _plain_path(profile: Profile) -> str:
    return os.path.abspath(profile.path).removesuffix(".gz").removesuffix(recovery.SUFFIX)


def _series_name(profile: Profile) -> str:
    path = _plain_path(profile)
    if profile.ending.kind == "exec":
        return _EXEC_SUFFIX.sub("", path)
    return path.removesuffix(f".{profile.ending.number:04}") if profile.ending.number else path


def _of_latest_run(named: list[Profile]) -> list[Profile]:
    """The latest program's files, and those of the programs that led to it by exec."""
    last = max((each.process for each in named), key=lambda process: process.started_ms)
    execs = sorted(
        (int(suffix[1]), each.process.started_ms)
        for each in named
        if each.ending.kind == "exec"
        and (each.process.pid, each.process.host) == (last.pid, last.host)
        and (suffix := _EXEC_SUFFIX.search(_plain_path(each)))
    )
    # A program that started before NAME.exec1 did is of an earlier run, which called exec more often.
    starts = {last.started_ms, *(started for _, started in execs if started >= execs[0][1])}
    return [each for each in named if each.process.started_ms in starts]


def _parents_name(name: str, profile: Profile) -> str:
    """Under a name without %p, a child writes NAME.PID, or NAME.PID-2 if that is taken."""
    return re.sub(rf"\.{profile.process.pid}(-[0-9]+)?$", "", name)


def _children_by_parents_name(by_name: dict[str, list[Profile]]) -> dict[str, list[Profile]]:
    children: dict[str, list[Profile]] = defaultdict(list)
    for name, named in by_name.items():
        parents_name = _parents_name(name, named[0])
        if parents_name != name and parents_name in by_name:
            children[parents_name] += named
    return children


def _of_earlier_parents(children: list[Profile], parents: list[Profile]) -> list[Profile]:
    """A forked child keeps the start time of the program that it came from."""
    first = min(each.process.started_ms for each in parents)
    # A program that was not forked may have run beside the parent, so it always counts.
    programs = [each.process for each in parents + children if not each.process.forked_from]
    pids = {each.pid for each in programs}
    # Any of them may have forked before an exec whose profile is not among the files.
    starts = {each.started_ms for each in programs}
    starts.update(each.process.started_ms for each in children if each.process.parent_pid in pids)
    return [
        each for each in children if each.process.started_ms < first and each.process.started_ms not in starts
    ]
