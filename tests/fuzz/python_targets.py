# SPDX-License-Identifier: GPL-2.0-or-later
"""The command's parsers under damaged input. A traceback, a hang or a misread value fails an assertion."""

import contextlib
import io
import json
import os
import random
import re
import signal
from unittest import mock

from fuzz import mutations
from fuzz.c_targets import small_library
from memlab import units
from memlab.cli import main
from memlab.errors import MemlabError
from memlab.running.elf import read_traits
from support.paths import VALGRIND_LIB

FILE_KINDS = ("native", "series", "events", "massif", "callgrind", "xtree")
_HANG_SECONDS = 20  # of this process's CPU time
_METRICS = ["peak", "live", "leaked", "allocated", "allocations", "temporary", "resident", "retained"]


@contextlib.contextmanager
def no_hang():
    def stop(*_):
        raise AssertionError("it hangs")

    earlier = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, _HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


def run_command(*arguments):
    """Gives the output, or None if the command refused in the proper way."""
    out, errors = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    try:
        with no_hang(), contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
            status = main(list(map(str, arguments)))
    except Exception as error:
        raise AssertionError(f"memlab {' '.join(map(str, arguments))}") from error
    out.flush()
    output, lines = out.buffer.getvalue().decode(), errors.getvalue().splitlines()
    context = (*map(str, arguments), errors.getvalue())
    assert all(line.startswith("memlab: ") for line in lines), context
    if status == 2:
        assert lines and "gprof2dot failed" not in lines[-1], context
        return None
    assert status == 0 or (status == 1 and arguments[0] == "check"), context
    if "--json" in arguments:
        json.loads(output, parse_constant=_refuse_constant)
    return output


def _refuse_constant(name):
    raise AssertionError(f"{name} is no JSON")


def _any_command(rng, kind, files, original, out):
    if kind in ("callgrind", "xtree"):
        return ["graph", *files, "-o", out.with_suffix(".dot"), *rng.choice([[], ["-n0"], ["-z", "main"]])]
    metric = rng.choice([[], ["-m", rng.choice(_METRICS)]])
    heap = rng.choice([[]] * 6 + [["--heap", "pool"], ["--heap", "faults"], ["--focus", "work"]])
    as_json = rng.choice([[], ["--json"]])
    pair = rng.sample([files[-1], original], 2)
    return rng.choice(
        [
            ["report", *files],
            ["report", *files, *metric, *heap, *as_json],
            ["report", *files, rng.choice(["--flat", "--top-down", "--bottom-up"]), *metric, *heap, *as_json],
            ["report", *files, *(["--older-than", "1ms"] if kind == "events" else [original]), *as_json],
            ["diff", *pair, *metric, *heap, *as_json],
            ["check", *files, "--max-peak", "1K", "--junit", out],
            ["check", pair[0], "--base", pair[1], "--max-growth", "1%", *metric],
            ["export", *files, "-f", rng.choice(["pprof", "folded", "callgrind", "csv"]), "-o", out, *metric],
            ["html", *files, "-o", out],
            ["html", *files, "-o", out, "--base", original],
            ["graph", files[-1], "-o", out.with_suffix(".dot"), *metric],
        ]
    )


class Target:
    def fuzz(self, seed, runs):
        """Gives how many inputs were accepted and how many refused."""
        accepted = sum(self.try_one(random.Random(f"{seed}.{run}")) for run in range(runs))
        return accepted, runs - accepted


class FileTarget(Target):
    """Damages one of the real files of a kind, and leaves it as `input` in the folder."""

    def __init__(self, kind, paths, folder):
        self.kind, self.paths, self.folder = kind, paths, folder

    def try_one(self, rng):
        original, damaged = rng.choice(self.paths), self.folder / "input"
        data = original.read_bytes()
        others = [path for path in self.paths if path != original and self.kind == "series"]
        files = [*others, damaged]
        is_json, has_lines = self.kind in ("native", "series", "events"), self.kind == "events"
        choice = rng.random()
        if is_json and choice < 0.2:
            damaged.write_bytes(data)
            expected = run_command("report", *files, "--json")
            damaged.write_bytes(mutations.change_json(rng, data, mutations.change_type, has_lines))
            report = run_command("report", *files, "--json")
            assert report in (None, expected), f"{damaged}: a value of the wrong type changed the report"
            return report is not None
        if is_json and choice < 0.8:
            damaged.write_bytes(mutations.change_json(rng, data, mutations.change_values, has_lines))
        else:
            damaged.write_bytes(
                (mutations.change_lines if choice < 0.9 else mutations.change_bytes)(rng, data)
            )
        outputs = [
            run_command(*_any_command(rng, self.kind, files, original, self.folder / "out"))
            for _ in range(3 if is_json else 1)
        ]
        return any(output is not None for output in outputs)


class ElfTarget(Target):
    def __init__(self, folder):
        self.path = folder / "input"
        self.seeds = [small_library(self.path, "gcc", "-g", bits).read_bytes() for bits in ("-m64", "-m32")]

    def try_one(self, rng):
        data = rng.choice(self.seeds)
        # The header and the table of sections are at the two ends.
        data = mutations.change_bytes(rng, data[:-1000]) + mutations.change_bytes(rng, data[-1000:])
        self.path.write_bytes(data)
        with no_hang(), mock.patch.dict(os.environ, VALGRIND_LIB=str(VALGRIND_LIB)):
            return "g_alias" in read_traits(str(self.path), ["g_alias"]).symbols


class UnitsTarget(Target):
    _PARTS = [*"0015.,_ -+e%kKMgTb", "000", "iB", "ms", "min", "h", "\n", "٣", "²", "nan", "9" * 19]
    _PARSERS = (units.parse_size, units.parse_count, units.parse_percent, units.parse_duration)

    def try_one(self, rng):
        text = "".join(rng.choices(self._PARTS, k=rng.randint(1, 5)))
        parse = rng.choice(self._PARSERS)
        try:
            value = parse(text)
        except MemlabError as error:
            assert text in str(error)
            return False
        number = re.fullmatch(r"\s*([0-9.,_]+)\s*[a-zA-Z%]*\s*", text)
        assert number, (parse, text)
        # A limit of 0 means something of its own, so nothing may round to it.
        assert (value > 0) == (float(re.sub("[,_]", "", number[1])) > 0), (parse, text)
        return True
