# SPDX-License-Identifier: GPL-2.0-or-later
"""Holders and growth in reports, diffs, gates and exports, on profiles written by hand."""

import pytest

from memlab.analysis.growth import Moment
from memlab.live.sampling import History
from memlab.readers import heads
from memlab.units import format_rate
from support.graphs import draw
from support.profiles import memlab, refusal, stack, write_profile

KIB = 1024


def node(label, size=0, *children, kind="blocks", **fields):
    return {
        "label": label,
        "kind": kind,
        "bytes": size,
        "blocks": size // KIB,
        "children": children,
        **fields,
    }


def root(label, *children, kind="global", **fields):
    return node(label, 0, *children, kind=kind, **fields)


def tree(*roots, **fields):
    nodes = []

    def add(entry, parent):
        row = {key: value for key, value in entry.items() if key != "children"}
        row |= {
            "id": entry.get("id", entry["label"]),
            "retained": entry["bytes"],
            "retained_blocks": entry["blocks"],
            **parent,
        }
        nodes.append(row)
        index = len(nodes) - 1
        for child in entry["children"]:
            below = add(child, {"parent": index})
            row["retained"] += below["retained"]
            row["retained_blocks"] += below["retained_blocks"]
        return row

    for each in roots:
        add(each, {})
    return {"nodes": nodes, **fields}


def holders(replies=60, line=14, **fields):
    entries = node(
        "put (cache.c:88)", 29 * KIB, node("Reply<int> from reply (http.c:210)", replies * KIB), folded=True
    )
    return tree(
        root(f"global 'g_cache' (cache.c:{line})", node("init (cache.c:31)", KIB, entries, offset=8)),
        root(
            "shared", node("load (conf.c:5)", 10 * KIB), kind="shared", holders=["global 'a'", "global 'b'"]
        ),
        root("lost", node("drop (x.c:1)", 2 * KIB), kind="lost"),
        **fields,
    )


@pytest.fixture
def path(tmp_path):
    return write_profile(tmp_path / "p", holders=holders())


def test_the_report_follows_each_root_to_its_bytes(path):
    assert memlab("report", path).stdout.endswith(
        "Holders: 100.0 KiB retained\n"
        "  90.0 KiB  90.0%  global 'g_cache' (cache.c:14), 90 blocks\n"
        "                     -> at +8: 1 block from init (cache.c:31)"
        " -> 29 linked blocks from put (cache.c:88)\n"
        "                     -> 60 blocks of Reply<int> from reply (http.c:210)\n"
        "  10.0 KiB  10.0%  shared: global 'a', global 'b', 10 blocks\n"
        "                     -> 10 blocks from load (conf.c:5)\n"
    )
    [process] = memlab("report", path, "--json").json["processes"]
    assert [each["retained"] for each in process["holders"]["nodes"] if "parent" not in each] == [
        90 * KIB,
        10 * KIB,
        2 * KIB,
    ]


def test_an_export_has_holder_paths_with_their_own_bytes(path):
    assert memlab("export", path, "-f", "folded", "-m", "retained").stdout.splitlines() == [
        "global 'g_cache';init 1024",
        "global 'g_cache';init;put 29696",
        "global 'g_cache';init;put;Reply<int> from reply 61440",
        "lost;drop 2048",
        "shared;load 10240",
    ]


def test_cumulative_is_retained_in_tables_and_trees(path):
    flat = memlab("report", path, "-m", "retained", "--flat", "--json").json["flat"]
    assert {row["function"]: row["cumulative"] // KIB for row in flat[:3]} == {
        "global 'g_cache'": 90,
        "init": 90,
        "put": 89,
    }
    text = memlab("report", path, "-m", "retained", "--top-down", "--focus", "reply").stdout
    assert "> Reply<int> from reply (http.c:210)" in text and "conf.c" not in text


def test_a_diff_finds_the_holder_after_a_rebuild(path, tmp_path):
    new = write_profile(tmp_path / "new", holders=holders(replies=100, line=20))
    retained = memlab("diff", path, new, "--json").json["metrics"]["retained"]
    [grown] = retained["grew"]
    assert (retained["change"], grown["change"], retained["shrank"]) == (40 * KIB, 40 * KIB, [])
    assert [frame["function"] for frame in grown["stack"]] == [
        "global 'g_cache'",
        "init",
        "put",
        "Reply<int> from reply",
    ]
    gate = memlab("check", new, "--base", path, "-m", "retained", "--max-growth", "5%", status=1).stdout
    assert "+40.0 KiB  global 'g_cache' (cache.c:20)" in gate


def test_a_shared_holder_is_the_same_after_a_rebuild(tmp_path):
    old, new = (
        write_profile(
            tmp_path / str(line),
            holders=tree(
                root(
                    f"shared by global 'a' (x.c:{line}) and global 'b' (x.c:1)",
                    node("f", KIB, member="items"),
                    kind="shared",
                )
            ),
        )
        for line in (2, 3)
    )
    assert "No site changed" in memlab("diff", old, new).stdout
    assert "-> in .items: 1 block from f" in memlab("report", new).stdout


def test_cycles_and_interior_pointers(tmp_path):
    links = [
        {"label": "Parent from a (a.cpp:1)", "offset": 16},
        {"label": "Child from b (a.cpp:2)", "offset": 24},
    ]
    interior = {"label": "f (f.c:1)", "bytes": 64, "blocks": 1, "source": "global 'p'", "offset": 8}
    found = tree(cycles=[{"count": 3, "bytes": 300, "blocks": 6, "links": links}], interior=[interior])
    text = memlab("report", write_profile(tmp_path / "p", holders=found)).stdout
    assert "Parent from a (a.cpp:1): offset 16 points to the next" in text
    assert "Child from b (a.cpp:2): offset 24 points to the first" in text
    assert "pointed to at +8 by global 'p', offset 0" in text


def test_cycles_and_interior_pointers_beyond_the_top_are_summed(tmp_path):
    entries = [{"bytes": size} for size in (500, 20, 10)]
    path = write_profile(tmp_path / "p", holders=tree(cycles=entries, interior=entries))
    text = memlab("report", path, "--top", "1").stdout
    assert " 30 B  2 more shapes\n" in text and " 30 B  2 more groups\n" in text


def test_a_holders_label_is_never_shortened_like_a_function(path):
    label = "Reply<int> from reply"
    for options in (["--focus", "g_cache"], ["--flat"], ["--bottom-up"]):
        assert label in memlab("report", path, "-m", "retained", *options).stdout
    assert label in draw(path, "-m", "retained").nodes


def test_tables_and_trees_use_the_same_words_in_json(path):
    flat, tree = (
        memlab("report", path, "-m", "retained", "--json", each).json for each in ("--flat", "--top-down")
    )
    assert flat["total"] == tree["total"] == tree["tree"][0]["cumulative"] == 102 * KIB
    assert all(any(row.items() <= node.items() for node in tree["tree"]) for row in flat["flat"])


def test_retained_is_refused_where_it_is_unknown_or_would_count_twice(tmp_path):
    assert "no holders" in refusal("report", write_profile(tmp_path / "none"), "-m", "retained")
    unchecked = write_profile(tmp_path / "unchecked", heap={"leak_checked": False})
    assert "no holders" in refusal("diff", unchecked, unchecked, "-m", "retained")
    parent = write_profile(tmp_path / "parent", holders=holders())
    inherited = stack("f", live=1, inherited=True)
    child = write_profile(
        tmp_path / "child", inherited, process={"id": "b", "forked_from": "a"}, holders=holders()
    )
    assert "one process" in refusal("export", parent, child, "-f", "folded", "-m", "retained")
    assert memlab("report", parent, child).stdout.count("Holders in app 100") == 2


@pytest.mark.parametrize(
    "bad",
    [{"parent": 0}, {"parent": "0"}, {"frame": 7}, {"stacks": [[0, 1, 1]]}, {"retained": -1}, {"label": 1}],
)
def test_a_damaged_tree_is_refused(tmp_path, bad):
    assert "damaged" in refusal("report", write_profile(tmp_path / "p", holders={"nodes": [bad]}))


def test_a_label_stays_text(tmp_path):
    found = tree(root("\x1b[2Jevil\nroot", node("f", KIB)))
    assert r"\x1b[2Jevil\nroot" in memlab("report", write_profile(tmp_path / "p", holders=found)).stdout


def write_series(folder, count):
    """One root holds a grower, and a sawtooth that is large enough to hide it."""
    paths = []
    for number in range(1, count + 1):
        grown, tooth = 10 * KIB * number, 500 * KIB * (number % 3)
        stacks = stack("grow @a.c:1", live=grown), stack("saw @a.c:2", live=tooth)
        found = tree(root("global 'server'", node("saw (a.c:2)", tooth), node("grow (a.c:1)", grown)))
        ending = {"kind": "checkpoint", "number": number}
        paths.append(
            write_profile(
                folder / f"p.{number}", *stacks, ending=ending, holders=found, elapsed_ms=2000 * number
            )
        )
    return paths


def test_growth_is_found_below_a_root_that_is_not_steady(tmp_path):
    paths = write_series(tmp_path, 12)
    at_exit = write_profile(tmp_path / "p", elapsed_ms=25_000)
    growth = memlab("report", at_exit, *reversed(paths), "--json").json["processes"][0]["growth"]
    assert [
        (each["path"], each["bytes_per_second"]) for each in growth["holders"] if each["shape"] == "steady"
    ] == [(["global 'server'", "grow (a.c:1)"], 5 * KIB)]
    assert {each["stack"][0]["function"]: each["shape"] for each in growth["sites"]} == {
        "grow": "steady",
        "saw": "fluctuating",
    }
    assert "+5.0 KiB/s  grow (a.c:1), 10.0 KiB -> 120.0 KiB" in memlab("report", *paths).stdout
    assert "No steady growth" in memlab("report", *paths, "--ignore", "grow").stdout


def test_a_checkpoint_during_the_clean_up_does_not_hide_growth(tmp_path):
    paths = [
        write_profile(
            tmp_path / f"p.{number}",
            stack("grow", live=size * 10 * KIB),
            ending={"kind": "checkpoint", "number": number},
            elapsed_ms=number,
        )
        for number, size in enumerate((1, 2, 3, 4, 5, 6, 7, 8, 4, 1), 1)
    ]
    assert "No steady growth" in memlab("report", *paths).stdout
    text = memlab("report", *paths, write_profile(tmp_path / "p")).stdout
    assert "Steady growth: the heap went from 10.0 KiB to 80.0 KiB over 8 checkpoints" in text


def test_a_series_too_large_to_hold_is_read_in_part(tmp_path, monkeypatch):
    monkeypatch.setattr(heads, "SERIES_BUDGET", 1000)
    result = memlab("report", *reversed(write_series(tmp_path, 46)), "--json")
    assert result.json["processes"][0]["growth"]["ms"] == list(range(2000, 92_001, 6000))
    assert "16 of these 46 files" in result.stderr


def test_a_short_series_is_not_judged(tmp_path):
    text = memlab("report", *write_series(tmp_path, 3)).stdout
    assert "It takes 4 checkpoints" in text and "Steady growth" not in text


@pytest.mark.parametrize(
    "rate, text", [(2048, "+2.0 KiB/s"), (100, "+5.9 KiB/min"), (0.1, "+360 B/h"), (0, "0 B/h")]
)
def test_rates(rate, text):
    assert format_rate(rate) == text


def test_top_keeps_a_bounded_even_history_with_the_newest_sample():
    history = History()
    for ms in range(1000):
        history.add(Moment(ms, 0, 0, {}, {}, None))
        *older, newest = times = [each.ms for each in history.moments]
        assert newest == ms and times[0] == 0 and len(times) <= 66
        assert len({after - before for before, after in zip(older, older[1:], strict=False)}) <= 1
    assert len(times) > 30
