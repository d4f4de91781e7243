# SPDX-License-Identifier: GPL-2.0-or-later
"""Ways to damage a file, from one value of its JSON to any of its bytes."""

import copy
import gzip
import json
import re
from collections import defaultdict

_NUMBERS = [0, 0, 1, 2, 7, 255, 10**6, 2**31, 2**53 + 1, 2**63, 2**64 - 1]
_TEXTS = ["", " ", "\n", "\0", "\x1b[2J", "\ud800", "[/b]", "</script>", '"\\', "(((", "<" * 300, "é" * 3000]
_TEXTS += ["malloc", "pages", "faults", "handles", "checkpoint", "signal", "shared", "lost", "peak", "main"]
_OTHER_TYPES = [None, True, False, -1, 2**64, 10**400, 0.5, 1.0, float("nan"), float("inf"), "1", [], {}, 1]
_NUMBER_TEXTS = [*map(str, _NUMBERS), "", "-1", "1.5", "1,000", "1e9", "nan", "0x", "9" * 20, "9" * 5000, "٣"]
_RUNS = [" ", "(", ")", " (", " (in ", "#\n", "\n", "[", '{"a":', ":", "'1", "0", "()", " (a:1"]


def _places(value, shape=()):
    """Every (container, key) below, with its path less the indexes."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        below = (*shape, key if isinstance(key, str) else "")
        yield below, value, key
        if isinstance(value[key], (dict, list)):
            yield from _places(value[key], below)


def _alike(rng, data):
    """All places of one field, so that a rare field is hit as often as a common one."""
    by_shape = defaultdict(list)
    for shape, container, key in _places(data):
        by_shape[shape].append((container, key))
    return rng.choice(list(by_shape.values()))


def _other_value(rng, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice([*_NUMBERS, value + 1, max(value - 1, 0), value * 2, rng.randrange(20)])
    if isinstance(value, str):
        return rng.choice(_TEXTS)
    if isinstance(value, list):
        return copy.deepcopy(rng.choice([[], value[:1], value[1:], value[::-1], value * 2]))
    return {}


def change_values(rng, data):
    """Keeps every type, so that the damage gets past the reader if anything can."""
    for _ in range(rng.choice([1, 1, 2, 5])):
        places = _alike(rng, data)
        container, key = rng.choice(places)
        value = rng.choice([_other_value(rng, container[key])] * 4 + [_value_at(rng.choice(places))])
        removes = isinstance(key, str) and rng.random() < 0.15
        for each, name in places if rng.random() < 0.3 else [(container, key)]:
            if removes:
                del each[name]
            else:
                each[name] = copy.deepcopy(value)


def _value_at(place):
    return copy.deepcopy(place[0][place[1]])


def change_type(rng, data):
    """Makes one value what no profile holds in that place."""
    container, key = rng.choice(_alike(rng, data))
    if key == "event":  # any unknown event is passed over, with a warning
        return
    kind = type(container[key])
    wrong = [each for each in _OTHER_TYPES if type(each) is not kind or kind is int and not 0 <= each < 2**64]
    container[key] = rng.choice(wrong)


def change_json(rng, data, change, has_lines):
    parsed = [json.loads(line) for line in data.splitlines()] if has_lines else json.loads(data)
    change(rng, parsed)
    return "".join(json.dumps(each) + "\n" for each in (parsed if has_lines else [parsed])).encode()


def change_lines(rng, data):
    lines = data.decode(errors="replace").split("\n")
    for _ in range(rng.choice([1, 1, 2, 4])):
        index, other = rng.randrange(len(lines)), rng.choice(lines)
        line, cut = lines[index], rng.randrange(len(lines[index]) + 1)
        number = rng.choice([*re.finditer(r"\d+|$", line)])
        renumbered = line[: number.start()] + rng.choice(_NUMBER_TEXTS) + line[number.end() :]
        lines[index] = rng.choice(
            [
                *[renumbered] * 4,
                *["", other, f"{line}\n{line}", f"{line}\n{other}", line[:cut]],
                line[:cut] + rng.choice(_TEXTS) + line[cut:],
                line[:cut] + rng.choice(_RUNS) * rng.choice([40, 50_000]) + line[cut:],
            ]
        )
    return "\n".join(lines).encode(errors="replace")


def change_bytes(rng, data):
    changed = bytearray(gzip.compress(data, mtime=0) if rng.random() < 0.1 else data)
    at = rng.randrange(len(changed))
    if rng.random() < 0.3:
        return bytes(changed[:at])
    for _ in range(rng.choice([1, 2, 8])):
        at = rng.randrange(rng.choice([len(changed), 64]))
        changed[at : at + 1] = rng.choice([b"\0", b"\xff", rng.randbytes(1)])
    return bytes(changed)
