# SPDX-License-Identifier: GPL-2.0-or-later
"""Input of each format that is past a limit is refused for what it is, in little memory."""

import gzip
import resource
import subprocess
import sys
import tracemalloc

import pytest

from memlab.readers import source
from support.paths import ROOT
from support.profiles import memlab, refusal

MIB = 1 << 20
EVENTS = b'{"event":"start","format":"memlab-events","version":1}\n'
STARTS = {
    "native": b'{"format":"memlab","version":1,',
    "massif": b"desc: (none)\ncmd: a\ntime_unit: i\n",
    "heaptrack": b"desc: heaptrack\ncmd: a\ntime_unit: s\n",
    "callgrind": b"# callgrind format\nevents: Ir\n",
}


def packed(start, filler, mebibytes):
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler))) * mebibytes


def refusal_and_memory(path):
    tracemalloc.start()
    try:
        return refusal("graph", path, "-o", "-"), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 40 * MIB)
    monkeypatch.setattr(source, "LONGEST_LINE", 2 * MIB)
    monkeypatch.setattr(source, "_MOST_IN_MEMORY", MIB)
    monkeypatch.setattr(source, "_CHUNK", MIB // 8)
    monkeypatch.setattr("memlab.commands.graph.find_gprof2dot", list)


@pytest.mark.parametrize("kind", STARTS)
def test_a_packed_file_past_the_limit_is_not_held_in_memory(tmp_path, low_limits, kind):
    (tmp_path / "big").write_bytes(packed(STARTS[kind], b"\n", 41))
    line, memory = refusal_and_memory(tmp_path / "big")
    assert line.endswith("larger than the limit of 40.0 MiB") and memory < 10 * MIB


@pytest.mark.parametrize(
    "start, filler, cause",
    [
        (b"", b"not a profile\n", "not a memlab profile"),
        (b'{"rows": [', b"1,", "not a memlab profile"),
        (STARTS["massif"], b"x\n", "expected 'snapshot=' on line 4"),
        (b"desc: (none)\n", b"x\n", "expected 'time_unit:'"),
        (STARTS["callgrind"], b"x\n", "line 3: expected a callgrind line"),
        (STARTS["callgrind"], b"x", "line 3 is longer than the limit"),
        (EVENTS, b"x", "line 2 is longer than the limit"),
    ],
    ids=range(7),
)
def test_nor_is_a_large_file_that_goes_wrong(tmp_path, low_limits, start, filler, cause):
    (tmp_path / "big").write_bytes(packed(start, filler, 30))
    line, memory = refusal_and_memory(tmp_path / "big")
    assert cause in line and memory < 10 * MIB


def test_a_file_that_waited_on_disk_reads_the_same(monkeypatch):
    sample = ROOT / "tests/samples/shop.v1.json"
    expected = memlab("report", sample, "--json").json
    monkeypatch.setattr(source, "_MOST_IN_MEMORY", 100)
    monkeypatch.setattr(source, "_CHUNK", 61)
    assert memlab("report", sample, "--json").json == expected


def test_a_plain_file_is_refused_by_its_size(tmp_path):
    with open(tmp_path / "large", "wb") as file:
        file.write(STARTS["native"])
        file.truncate(source.MAX_BYTES + 1)
    assert "larger than the limit of 1.0 GiB" in refusal("report", tmp_path / "large")


def test_a_pipe_past_the_real_limit_is_refused_within_a_gigabyte():
    done = subprocess.run(
        [sys.executable, "-m", "memlab", "report", "-"],
        cwd=ROOT / "scripts",
        input=packed(STARTS["native"], b" ", 1025),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
    )
    assert (done.returncode, done.stderr) == (2, b"memlab: -: larger than the limit of 1.0 GiB\n")
