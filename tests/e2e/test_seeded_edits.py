# SPDX-License-Identifier: GPL-2.0-or-later
"""Two builds of a generated program. Each function gets a random edit, so the true change is known."""

import random
from typing import NamedTuple

import pytest

from memlab.analysis.comparison import compare
from memlab.analysis.diff import matcher_of
from memlab.analysis.holder_changes import pair_holders
from memlab.analysis.view import View
from memlab.metrics import METRICS
from memlab.readers import read_profile

FUNCTIONS = 90


class Call(NamedTuple):
    slot: int  # its identity
    size: int
    count: int


def insert(rng, lines, make):
    lines.insert(rng.randint(0, len(lines)), make())


def delete(rng, lines, make):
    lines.remove(rng.choice([line for line in lines if line]))


def resize(rng, lines, make):
    at = lines.index(rng.choice([line for line in lines if line]))
    lines[at] = lines[at]._replace(size=make().size)


def move(rng, lines, make):
    line = lines.pop(rng.randrange(len(lines)))
    lines.insert(rng.randint(0, len(lines)), line)


def comment(rng, lines, make):
    lines.insert(rng.randint(0, len(lines)), None)


def shift(rng, lines, make):
    """Every call gets the line, and at -O0 the address, that its neighbour had."""
    lines[:] = [make(), *lines[:-1]]


def nothing(rng, lines, make):
    pass


EDITS = (insert, delete, resize, move, comment, shift, nothing)


def versions(seed):
    """Each is a list of functions, and a function is a list of calls and blank lines."""
    rng = random.Random(seed)
    slots, sizes = iter(range(10**6)), iter(rng.sample(range(16, 40_000), 20 * FUNCTIONS))

    def make():
        return Call(next(slots), next(sizes), rng.randint(1, 3))

    old = [
        [make() if at < 3 or rng.random() < 0.7 else None for at in range(rng.randint(3, 7))]
        for _ in range(FUNCTIONS)
    ]
    new = [list(lines) for lines in old]
    for lines in new:
        rng.choice(EDITS)(rng, lines, make)
    return old, new


def source_of(functions, renamed=()):
    """With the call on each line. All the blocks hang from one array, so their holders are siblings."""
    lines, calls = ["#include <stdlib.h>", "void* volatile kept[9000][3];"], {}
    names = [f"{'g' if number in renamed else 'f'}{number}" for number in range(len(functions))]
    for number, body in enumerate(functions):
        lines.append(f"__attribute__((noinline)) void {names[number]}(void) {{")
        for call in body:
            keep = (
                call and f"for (int i = 0; i < {call.count}; i++) kept[{call.slot}][i] = malloc({call.size});"
            )
            lines.append(keep or "")
            calls[len(lines)] = call
        lines.append("}")
    lines += ["int main(void) {", *(f"{name}();" for name in names), "}"]
    return "\n".join(lines), calls


def profiles(valgrind, folder, seed, flags):
    old, new = versions(seed)
    # A function is renamed where it and the one before it have no edit.
    renamed = [at for at in range(1, FUNCTIONS) if old[at - 1 : at + 1] == new[at - 1 : at + 1]][:1]
    assert renamed
    for name, (text, calls) in {"old": source_of(old), "new": source_of(new, renamed)}.items():
        (folder / name).mkdir()
        (folder / name / "app.c").write_text(text)
        valgrind.native("cc", *flags.split(), folder / name / "app.c", "-o", folder / name / "app")
        valgrind.memlab(folder / name / "app", f"--memlab-out-file={folder / name / 'out'}")
        yield View(read_profile(str(folder / name / "out"))), calls


@pytest.fixture(scope="module", params=[(1, "-g -O0"), (2, "-g -O2"), (4, "-s -O0")], ids=str)
def builds(request, valgrind, tmp_path_factory):
    (old, old_calls), (new, new_calls) = profiles(valgrind, tmp_path_factory.mktemp("edits"), *request.param)
    was, now = (
        {call.slot: call.size * call.count for call in calls.values() if call}
        for calls in (old_calls, new_calls)
    )
    truth = [(was.get(slot, 0), now.get(slot, 0)) for slot in was | now]
    return old, new, sorted(pair for pair in truth if pair[0] != pair[1])


@pytest.mark.parametrize("metric", ["live", "retained"])
def test_the_changes_are_exactly_the_edits(builds, metric):
    old, new, truth = builds
    changes = compare(old, new, METRICS[metric]).changes[METRICS[metric]]
    assert len(truth) > FUNCTIONS / 3
    assert sorted((each.old, each.new) for each in changes) == truth


def test_stacks_and_the_tree_of_holders_agree(builds):
    old, new, truth = builds
    stacks = matcher_of(old, new).stacks(old.samples(METRICS["live"]), new.samples(METRICS["live"]))
    assert sorted((each.old, each.new) for each in stacks if each.growth) == truth
    before, gone = pair_holders(old, new)
    pairs = [
        (was, node.retained)
        for was, node in zip(before, new.holders.nodes, strict=True)
        if node.kind == "blocks"
    ]
    assert (
        sorted([pair for pair in pairs if pair[0] != pair[1]] + [(each.before, 0) for each in gone]) == truth
    )
