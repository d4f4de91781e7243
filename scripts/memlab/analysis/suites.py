# SPDX-License-Identifier: GPL-2.0-or-later
"""The profiles of a test suite: one test for each command, paired with the same test of a baseline."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from memlab.analysis.alignment import pair_by
from memlab.analysis.merge import merge
from memlab.model import Profile
from memlab.names import file_name

_FOLDERS = re.compile(r"[^\s=:,]*/")
_VOLATILE = re.compile(r"(/var)?/tmp/[^\s:,]*|[0-9]+")


class Command(NamedTuple):
    words: tuple[str, ...]
    directory: str

    @property
    def program(self) -> str:
        return file_name(self.words[0]) if self.words else ""

    @property
    def short(self) -> str:
        return shlex.join((self.program, *self.words[1:])) if self.words else "(no command)"

    @property
    def path(self) -> str:
        return os.path.normpath(os.path.join(self.directory, self.words[0])) if self.words else ""


class Test(NamedTuple):
    command: Command
    name: str  # unique in its suite, and the same in the next run
    profile: Profile  # of all the processes that ran the command


def _by_command(profile: Profile) -> dict[Command, list[Profile]]:
    found = defaultdict(list)
    for part in profile.processes:
        found[Command(part.process.command, part.process.directory)].append(part)
    return dict(sorted(found.items(), key=lambda each: (each[0].short, each[0].path, each[0])))


def tests_of(profile: Profile) -> list[Test]:
    groups = _by_command(profile)
    counts = Counter(command.short for command in groups)
    seen: Counter[str] = Counter()
    tests = []
    for command, parts in groups.items():
        seen[command.short] += 1
        name = command.short + (f" #{seen[command.short]}" if counts[command.short] > 1 else "")
        files = [each for part in parts for each in (*part.earlier, part)]
        tests.append(Test(command, name, merge(files) if len(groups) > 1 else profile))
    return tests


def _pairs(old: Profile, new: Profile) -> dict[Command, Command]:
    """From new to old. Two runs may differ in their build folders, temporary files, ports and versions."""
    was, now = list(_by_command(old)), list(_by_command(new))
    programs = [Counter(each.program for each in side) for side in (was, now)]
    keys: tuple[Callable[[Command], Hashable], ...] = (
        lambda each: each,
        lambda each: (each.short, each.path.split("/")[-2:][0]),
        lambda each: each.words,
        lambda each: each.short,
        lambda each: _FOLDERS.sub("", each.short),
        lambda each: (
            _FOLDERS.sub("", _VOLATILE.sub("", each.short.removeprefix(each.program))) + each.program
        ),
        lambda each: each.program if all(side[each.program] == 1 for side in programs) else None,
        # The program that started all the others may have been renamed.
        lambda each: (
            each.words in (old.process.command, new.process.command) and _is_one_run(old, new) or None
        ),
    )
    pairs: dict[Command, Command] = {}
    for key in keys:
        taken = set(pairs.values())
        left = {each: key(each) for each in now if each not in pairs}
        pairs.update(pair_by(left, {each: key(each) for each in was if each not in taken}))
    return pairs


def _is_one_run(*profiles: Profile) -> bool:
    """Whether in each, every process descends from the same one."""
    for profile in profiles:
        pids = {part.process.pid for part in profile.processes}
        tops = {part.process.pid for part in profile.processes if part.process.parent_pid not in pids}
        if len(tops) > 1:
            return False
    return True


def pair_tests(old: Profile, new: Profile) -> tuple[list[tuple[Test, Test | None]], list[Test]]:
    """Each new test with its old one, if it has one; and the old tests that are left."""
    pairs, old_tests = _pairs(old, new), {test.command: test for test in tests_of(old)}
    paired = [
        (test, old_tests.pop(pairs[test.command]) if test.command in pairs else None)
        for test in tests_of(new)
    ]
    return paired, list(old_tests.values())


def base_parts(new: Profile, base: Profile) -> list[Profile | None]:
    """For each process, the base's of the same command; those of one command are paired in order."""
    pairs, olds = _pairs(base, new), _by_command(base)
    partners = {
        id(part): old
        for command, parts in _by_command(new).items()
        if command in pairs
        for part, old in zip(parts, olds[pairs[command]], strict=False)
    }
    return [partners.get(id(part)) for part in new.processes]
