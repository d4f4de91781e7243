# SPDX-License-Identifier: GPL-2.0-or-later
"""Event logs as input: their figures, outstanding blocks, and logs that are cut or damaged."""

import codecs
import gzip
import json
import random

import pytest

from memlab.cli import main
from memlab.readers import parse_profile, read_profile, source
from support.profiles import memlab, refusal

START = {
    "event": "start",
    "format": "memlab-events",
    "version": 1,
    "process": {"id": "a", "command": ["./é"]},
}


def site(number, heap="malloc"):
    frames = [{"function": f"f{number}", "file": "/src/a.c", "line": number}]
    return {"event": "stack", "id": number, "heap": heap, "allocator": "malloc", "frames": frames}


def change(event, address, size, stack, ms, **more):
    return {
        "event": event,
        "address": hex(address),
        "size": size,
        "thread": 1,
        "ms": ms,
        "stack": stack,
        **more,
    }


def text_of(*events):
    return "".join(json.dumps(each, separators=(",", ":"), ensure_ascii=False) + "\n" for each in events)


EVENTS = (
    *(START, site(1), site(2), site(3, "pool")),
    change("alloc", 16, 100, 1, 0),
    change("alloc", 16, 7, 3, 0),
    change("alloc", 32, 1000, 2, 1000),
    change("free", 32, 1000, 2, 2000),
    change("alloc", 48, 10, 2, 50_000),
    {"event": "from a later version"},
    change("realloc", 64, 30, 2, 60_000, old_address="0x30", old_size=10),
)
LOG = text_of(*EVENTS).encode()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "log").write_bytes(LOG)
    return tmp_path / "log"


def test_totals_and_outstanding_blocks(path):
    report = memlab("report", path, "--json").json
    assert report["totals"] == {
        **{
            "peak": 1100,
            "peak_blocks": 2,
            "live": 130,
            "live_blocks": 2,
            "allocated": 1140,
            "allocations": 4,
        },
        **{"temporary": 2, "reallocs": 1, "realloc_copied": 10},
    }
    assert [(each["address"], each["age_ms"]) for each in report["outstanding"]] == [
        ("0x10", 60_000),
        ("0x40", 0),
    ]
    assert report["other_heaps"][0]["totals"]["live"] == 7
    text = memlab("report", path).stdout
    assert "killed or still running" in text and "60.0 s  100 B     0x10       1  f1 (a.c:1)" in text
    refused = memlab("check", path, "--max-leaked", "0", status=2).stderr
    assert "an event log has no 'leaked'" in refused and "passed over 1 line" in refused


@pytest.mark.parametrize("age, live", [("0", 130), ("30s", 100), ("1m", 100), ("60001ms", 0), ("1.5 h", 0)])
def test_older_than(path, age, live):
    report = memlab("report", path, "--older-than", age, "--json").json
    assert report["totals"]["live"] == sum(each["size"] for each in report["outstanding"]) == live


def test_the_logs_of_two_processes_add_up_and_keep_their_ages(path, tmp_path):
    other = tmp_path / "other"
    events = (
        START | {"process": {"id": "b"}},
        site(1),
        change("alloc", 16, 5, 1, 0),
        {"event": "end", "ms": 7},
    )
    other.write_text(text_of(*events))
    report = memlab("report", path, other, "--json").json
    assert report["totals"]["live"] == 135
    assert [each["age_ms"] for each in report["outstanding"]] == [60_000, 7, 0]
    old = memlab("report", path, other, "--json", "--older-than", "1s").json
    assert 0 < old["totals"]["live"] == sum(each["own_totals"]["live"] for each in old["processes"]) < 135


@pytest.mark.parametrize("wrong", [None, -1, 1.5, 1 << 70, "x", [[]], {}, True])
def test_any_field_of_any_wrong_type_gives_a_report_or_one_line(path, wrong):
    statuses = set()
    for line, event in enumerate(EVENTS):
        for key in event:
            path.write_text(text_of(*EVENTS[:line], event | {key: wrong}, *EVENTS[line + 1 :]))
            statuses.add(main(["report", str(path)]))
    assert statuses == {0, 2}


def test_live_blocks_may_share_an_address():
    events = [START, site(1), site(2)]
    events += [change("alloc", 1, size, stack, 0) for size, stack in [(500, 1), (20, 1), (20, 1), (20, 2)]]
    events += [change("free", 1, 20, 1, 1), change("realloc", 2, 7, 2, 2, old_address="0x1", old_size=500)]
    heap = parse_profile(text_of(*events), "log").heap()
    assert (heap.columns["peak"], heap.columns["live"]) == ([540, 20], [20, 27])
    assert sorted(block.size for block in heap.outstanding) == [7, 20, 20]


def test_older_than_needs_a_log_and_a_time(path):
    assert "needs an event log" in refusal(
        "report",
        "--older-than",
        "1s",
        __file__.replace("python/test_event_log_reading.py", "samples/shop.v1.json"),
    )
    assert "not a time" in refusal("report", path, "--older-than", "soon")


def test_a_log_cut_at_any_byte_reads_as_its_whole_lines(path):
    first = LOG.index(b"\n")
    for length in range(1, len(LOG), 3):
        path.write_bytes(LOG[:length])
        if length < first:
            assert "truncated" in refusal("report", path)
            continue
        whole = LOG[: length + 1].count(b"\n")
        wanted = sum(each["event"] in ("alloc", "realloc") for each in EVENTS[:whole])
        assert sum(heap.total("allocations") for heap in read_profile(str(path)).heaps) == wanted


@pytest.mark.parametrize(
    "convert",
    [
        gzip.compress,
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n\r\n"),
        bytes.rstrip,
    ],
)
def test_other_spellings_read_the_same_in_small_pieces(path, monkeypatch, convert):
    wanted = memlab("report", path, "--json").json
    path.write_bytes(convert(LOG))
    monkeypatch.setattr(source, "_CHUNK", 61)
    monkeypatch.setattr(source, "MAX_BYTES", 100)  # which is for files that are read whole
    assert memlab("report", path, "--json").json == wanted


@pytest.mark.parametrize(
    "text, cause",
    [
        (text_of(START) + "{oops\n" + text_of(site(1)), "line 2: bad JSON"),
        (text_of(START, [1]), "line 2: it is no object"),
        (text_of(START, {}), "line 2: 'event' is missing"),
        (text_of(START, change("alloc", 1, 1, 9, 0)), "line 2: no earlier line defines stack 9"),
        (text_of(START, site(1), change("alloc", 1, "1", 1, 0)), "line 3: a field has the wrong type"),
        (text_of(START, site(1), change("alloc", 1, -1, 1, 0)), "line 3: a field has the wrong type"),
        (text_of(START, site(1) | {"frames": 3}), "line 2: 'frames' must be an array"),
        (text_of(START) + "[" * 100_000 + "\n", "line 2: bad JSON"),
        (text_of(START | {"version": 2}), "upgrade memlab"),
        (text_of(site(1)), "first line is missing"),
        (text_of(START, START), "several event logs"),
    ],
    ids=lambda value: value[:30],
)
def test_a_damaged_log_is_refused(path, text, cause):
    path.write_text(text)
    assert cause in refusal("report", path)


@pytest.mark.parametrize("seed", range(5))
def test_each_stacks_share_of_the_peak_agrees_with_brute_force(seed):
    rng, live, events, best = random.Random(seed), {}, [START, *map(site, range(5))], [0] * 5
    for step in range(1, 1500):
        if live and rng.random() < 0.49:
            address = rng.choice(list(live))
            events.append(change("free", address, *live.pop(address), step))
        else:
            live[step] = rng.randint(0, 99), rng.randrange(5)
            events.append(change("alloc", step, *live[step], step))
        now = [sum(size for size, stack in live.values() if stack == each) for each in range(5)]
        best = max(best, now, key=sum)
    heap = parse_profile(text_of(*events), "log").heap()
    assert (heap.columns["peak"], heap.columns["live"]) == (best, now)
    assert len(heap.timeline) <= 203 and max(point.live for point in heap.timeline) == sum(best)
