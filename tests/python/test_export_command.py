# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab export` to folded stacks and CSV, and how outputs are written."""

import csv
import io
import os

from support.profiles import memlab, refusal, stack, write_profile

STACKS = (
    stack("Map<int>::put(int) @/a.h:1", "main @/a.c:5", peak=10, allocations=1),
    stack("Map<int>::put(int) @/a.h:2", "main @/a.c:6", peak=30, allocations=2),
    stack('=SUM(1;2),"x"\n @-rf.c:3', "main @/a.c:7", allocations=4),
)


def test_folded_joins_lines_and_keeps_one_stack_a_line(tmp_path):
    path = write_profile(tmp_path / "p", *STACKS)
    assert memlab("export", path, "--format", "folded").stdout == "main;Map<int>::put(int) 40\n"
    assert memlab("export", path, "--format", "folded", "--metric", "allocations").stdout.splitlines() == [
        r'main;=SUM(1:2),"x"\n 4',
        "main;Map<int>::put(int) 3",
    ]


def test_csv_is_sorted_and_holds_no_formula(tmp_path):
    text = memlab("export", write_profile(tmp_path / "p", *STACKS), "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["peak"], row["allocations"]) for row in rows] == [("30", "2"), ("10", "1"), ("0", "4")]
    assert rows[0]["stack"] == "Map<int>::put(int) (a.h:2) <- main (a.c:6)"
    assert (rows[2]["function"], rows[2]["file"]) == ('\'=SUM(1;2),"x"\\n', "'-rf.c")
    assert rows[2]["stack"].startswith("'=")


def test_a_metric_that_is_zero_everywhere_is_pointed_out(tmp_path):
    result = memlab("export", write_profile(tmp_path / "p", *STACKS), "-f", "folded", "-m", "leaked")
    assert (result.stdout, result.stderr) == ("", "memlab: 'leaked' is 0 in every stack\n")


def test_an_input_is_never_overwritten(tmp_path):
    path = write_profile(tmp_path / "p", *STACKS)
    before = path.read_bytes()
    (tmp_path / "link").symlink_to(path)
    assert "is also an input" in refusal("export", path, "-f", "csv", "-o", tmp_path / "link")
    assert path.read_bytes() == before


def test_a_failed_export_leaves_the_old_output(tmp_path):
    path, output = write_profile(tmp_path / "p", heap={"leak_checked": False}), tmp_path / "out"
    output.write_text("old")
    refusal("export", path, "-f", "csv", "-m", "leaked", "-o", output)
    assert "cannot write" in refusal("export", path, "-f", "csv", "-o", tmp_path / "absent" / "out")
    assert output.read_text() == "old" and sorted(os.listdir(tmp_path)) == ["out", "p"]


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        memlab("export", write_profile(tmp_path / "p", *STACKS), "-f", "folded", "-o", tmp_path / "pipe")
        assert reader.read().endswith(b" 40\n")
