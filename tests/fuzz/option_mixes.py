# SPDX-License-Identifier: GPL-2.0-or-later
"""Random mixes of good options on a real run. None of them may change what the program lost."""

import contextlib
import io
import shlex
import shutil

from fuzz.python_targets import Target, run_command
from support.callgrind import parse_callgrind
from support.massif import parse_massif
from support.running import load_profile

# Without --checkpoint-every, whose findings could not be repeated.
_VALUES = {
    "--leak-check": "summary yes",
    "--show-leak-kinds": "all none",
    "--leak-check-heuristics": "none",
    "--leak-resolution": "low med",
    "--keep-stacktraces": "alloc-and-free alloc-then-free free none",
    "--xtree-leak": "yes",
    "--xtree-memory": "allocs full",
    "--freelist-vol": "100K 1G",
    "--freelist-big-blocks": "0 1000",
    "--malloc-fill": "AB",
    "--free-fill": "CD",
    "--alignment": "64 4096",
    "--redzone-size": "0 128",
    "--num-callers": "1 3 500",
    "--show-below-main": "yes",
    "--read-inline-info": "no",
    "--keep-debuginfo": "no",
    "--demangle": "no",
    "--gen-suppressions": "all",
    "--track-fds": "yes",
    "--fair-sched": "yes",
    "--run-libc-freeres": "no",
    "--depth": "1 2 200",
    "--alloc-fn": "fill_cache lose_* main *",
    "--ignore-fn": "fill_cache lose_in_thread grow *",
    "--heap": "no",
    "--heap-admin": "0 1024",
    "--stacks": "yes",
    "--pages-as-heap": "yes",
    "--threshold": "0 100",
    "--time-unit": "ms B",
    "--detailed-freq": "1 1000000",
    "--max-snapshots": "10 1000",
    "--call-graph": "yes",
    "--toggle-collect": "grow lose_*",
    "--instr-atstart": "no",
    "--track": "mmap faults mmap,faults apr,gl,cuda",
    "--track-alloc": "pool_take:size=arg1",
    "--track-free": "pool_give:ptr=arg1",
    "--allocator": "memlab program",
    "--event-log": "events.%p",
    "--event-log-min-size": "1001",
    "--holders": "0 1000",
    "--holders-at": "peak",
    "--checkpoint-growth": "20K 100K",
    "--keep-checkpoints": "2",
    "--heap-limit": "1G",
    "--profile-at-start": "no",
    "--native-strings": "no",
    "--tight-code": "no",
    "--check-unwind": "yes",
}
_NEEDS = {
    "--toggle-collect": "--call-graph=yes",
    "--instr-atstart": "--call-graph=yes",
    "--track-free": "--track-alloc=pool_take:size=arg1",
    "--event-log-min-size": "--event-log=events.%p",
}
_VIEWS = [[], ["--json"], ["--flat"], ["--top-down"], ["--bottom-up"]]
_FORMATS = ["pprof", "folded", "callgrind", "csv"]
_LOST_IN_PARENT = 1001 + 1002 + 2 * 1003
_LOST_IN_CHILD = _LOST_IN_PARENT + 1004


def _choose_options(rng):
    names = rng.sample(sorted(_VALUES), rng.randint(2, 16))
    options = [f"{name}={rng.choice(_VALUES[name].split())}" for name in names]
    return list(dict.fromkeys(options + [_NEEDS[name] for name in names if name in _NEEDS]))


def _check_verdicts(run):
    profiles = map(load_profile, run.folder.glob("memlab.out.*"))
    lost = {
        profile["process"]["pid"] == run.pid: sum(stack.get("definite", 0) for stack in heap["stacks"])
        for profile in profiles
        for heap in profile["heaps"]
        if profile["ending"]["kind"] == "exit" and heap["name"] == "malloc"
    }
    assert lost == {True: _LOST_IN_PARENT, False: _LOST_IN_CHILD}


def _check_reports(rng, run):
    profiles = sorted(run.folder.glob("memlab.out.*"))
    last, out = run.file("memlab.out"), run.folder / "out"
    assert run_command("report", *profiles)
    assert run_command("html", *profiles, "-o", out) is not None
    for heap in run.profile["heaps"]:
        chosen = ["--heap", heap["name"]]
        assert run_command("report", *rng.choice([profiles, [last]]), *chosen, *rng.choice(_VIEWS))
        assert run_command("export", last, *chosen, "-f", rng.choice(_FORMATS), "-o", out) is not None
    assert run_command("diff", rng.choice(profiles), last)
    for path in run.folder.glob("events.*"):
        assert run_command("report", path)


def _check_files(run):
    for path in run.folder.glob("massif.out.*"):
        assert parse_massif(path).snapshots
    for path in [*run.folder.glob("*.kcg.*"), *run.folder.glob("callgrind.out.*")]:
        assert parse_callgrind(path).events


class OptionMixTarget(Target):
    """Leaves the options as `input` in the folder, and the run's files beside it."""

    def __init__(self, valgrind, build, folder):
        self.valgrind, self.folder = valgrind, folder
        self.program = build("features/busy_server.c")
        self.plugin = build("features/plugin.c", "-shared", "-fPIC", name="plugin.so")

    def try_one(self, rng):
        options = _choose_options(rng)
        (self.folder / "input").write_text(shlex.join(options))
        folder = self.folder / "run"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        with contextlib.redirect_stdout(io.StringIO()):  # each run would print its log
            run = self.valgrind.memlab(self.program, *options, args=[self.plugin], folder=folder, status=None)
        if run.status == 1:
            assert "Bad option" in run.stderr and not any(folder.iterdir())
            return False
        assert run.status == 0, run.stderr
        _check_verdicts(run)
        _check_files(run)
        _check_reports(rng, run)
        return True
