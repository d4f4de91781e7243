# SPDX-License-Identifier: GPL-2.0-or-later
"""The callgrind file in the programs that users read it with."""

import os
import re
import signal

import pytest

from support.graphs import draw
from support.paths import PROGRAMS, find_program

PIPELINE = """
gprof2dot -f callgrind callgrind.out.{pid} -z main -e0 -n0 > call.dot
dot -Tjpg call.dot -o call.jpg
"""


def drawn_calls(valgrind, run):
    """Runs the documented pipeline as it is typed, and gives the count on each arrow."""
    path = os.pathsep.join([os.path.dirname(find_program("gprof2dot")), os.environ["PATH"]])
    shell = valgrind.native("sh", "-ec", PIPELINE.format(pid=run.pid), folder=run.folder, env={"PATH": path})
    assert shell.stderr == ""
    assert (run.folder / "call.jpg").read_bytes().startswith(b"\xff\xd8\xff")
    arrows = re.findall(r'^\t"?(\w+)"? -> "?(\w+)"? .*?(\d+)×"', (run.folder / "call.dot").read_text(), re.M)
    return {(caller, callee): int(count) for caller, callee, count in arrows}


def test_the_pipeline_draws_every_call(valgrind, build):
    calls = drawn_calls(valgrind, valgrind.memlab(build("calls/shapes.c"), "--call-graph=yes"))
    assert (calls["pointers", "small"], calls["pointers", "large"]) == (66, 33)
    assert (calls["fibonacci", "fibonacci"], calls["is_even", "is_odd"]) == (1972, 501)
    assert (calls["descend", "longjmp"], calls["leave", "exit"]) == (11, 1)


def test_the_pipeline_after_a_server_was_killed(valgrind, build):
    with valgrind.start("memlab", build("calls/extremes.c"), "--call-graph=yes", args=["serve"]) as server:
        server.stdin.write("xxx")
        server.stdin.flush()
        assert [server.stdout.readline() for _ in range(3)] == ["done\n"] * 3
        server.send_signal(signal.SIGUSR1)
        server.wait()
        run = server.finish()
    assert run.status == -signal.SIGUSR1
    calls = drawn_calls(valgrind, run)
    assert (calls["main", "serve"], calls["serve", "answer"], calls["answer", "malloc"]) == (1, 3, 3)
    assert run.callgrind.call_costs["main", "serve"] == run.callgrind.inclusive("serve")
    assert f"kcachegrind callgrind.out.{run.pid}\n" in run.stderr


@pytest.mark.parametrize(
    ("source", "options"),
    [("heap.c", []), ("heap.c", ["--inclusive=yes"]), ("exceptions.cpp", ["--tree=both"])],
)
def test_callgrind_annotate_has_no_complaint(valgrind, build, source, options):
    run = valgrind.memlab(build(f"calls/{source}", "-O2", "-fno-builtin"), "--call-graph=yes")
    words = ["--auto=yes", "--threshold=100", "--show-percs=no", *options, run.file("callgrind.out")]
    printed = valgrind.native(find_program("callgrind_annotate"), *words)
    assert printed.stderr == ""
    assert "WARNING" not in printed.stdout
    totals = re.search(r"^(.*)PROGRAM TOTALS", printed.stdout, re.M)[1].replace(",", "").split()
    assert list(map(int, totals)) == [run.callgrind.totals[event] for event in run.callgrind.events]
    assert "sink = sink + 1;" in printed.stdout
    if source == "heap.c":
        assert re.search(r" 1,500 +15 +300 .*// the allocation", printed.stdout)


def test_callgrind_annotate_lists_a_function_once_in_its_source_folder(valgrind, build):
    run = valgrind.memlab(build("calls/heap.c"), "--call-graph=yes")
    words = ["--auto=no", "--inclusive=yes", "--threshold=100", run.file("callgrind.out")]
    printed = valgrind.native(find_program("callgrind_annotate"), *words, folder=PROGRAMS / "calls")
    assert printed.stdout.count("heap.c:leaks") == 1


@pytest.mark.parametrize(("case", "busy"), [("threads", "task"), ("coroutines", "step")])
def test_memlab_graph_shows_the_work_of_other_flows(valgrind, build, case, busy):
    run = valgrind.memlab(build("calls/flows.c", "-O2"), "--call-graph=yes", args=[case])
    for root in [[], ["--root", "main"]]:
        drawing = draw(run.file("callgrind.out"), *root)
        assert drawing.nodes[busy][1].split()[0] == f"{run.callgrind.inclusive(busy)['Ir']:,}"
        red, _, blue = bytes.fromhex(drawing.fills[busy][1:])
        assert red > 200 > blue
