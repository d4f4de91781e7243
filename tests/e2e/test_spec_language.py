# SPDX-License-Identifier: GPL-2.0-or-later
"""The spec language: what expressions give, which files are read, and how a bad spec is refused."""

import pytest

from support.heap_logs import heap_of, live_sizes
from support.paths import ROOT, VALGRIND_LIB

SPEC = """\
# The pool of watch/pools.c
heap arena
let bytes = (arg2
   + 0)
alloc pool_alloc | pool_alloc_v2:   # either name
   pool=arg1,
   size=bytes
--track-free=pool_free:ptr=arg2
"""
LIVE = [100, 110, 120, 130, 140, 160, 170]


@pytest.fixture(scope="module")
def program(build):
    return build("watch/pools.c", "-O2")


@pytest.mark.parametrize(
    "content",
    [
        SPEC,
        "\ufeff" + SPEC.replace("\n", "\r\n"),
        SPEC.replace("\n", "\r"),
        SPEC.replace(" ", "\t").rstrip(),
        SPEC.replace(" ", "\xa0") + "\n\n",
    ],
    ids=["plain", "windows", "returns", "tabs", "pasted"],
)
def test_a_spec_file_however_it_was_saved(program, valgrind, tmp_path, content):
    (tmp_path / "my pool.spec").write_bytes(content.encode())
    run = valgrind.memlab(program, "--track-spec=my pool.spec", args=["verdicts"], folder=tmp_path)
    assert live_sizes(heap_of(run, "arena")) == LIVE
    assert "Warning" not in run.stderr


def test_a_traced_child_finds_the_file_from_another_directory(program, valgrind, tmp_path):
    (tmp_path / "pool.spec").write_text(SPEC)
    (tmp_path / "below").mkdir()
    options = ["--track-spec=pool.spec", "--trace-children=yes"]
    run = valgrind.memlab(
        "/bin/sh", *options, args=["-c", f"cd below; exec {program} verdicts"], folder=tmp_path
    )
    assert "Peak of arena: 930 bytes" in run.stderr


def test_a_rule_given_twice_counts_once(program, valgrind):
    run = valgrind.memlab(program, *["--track-alloc=pool_alloc:size=arg2"] * 2, args=["verdicts"])
    assert "8 allocs, 0 frees" in run.stderr


def test_the_values_of_expressions(program, valgrind, tmp_path):
    values = {
        "arg1 + arg2 * arg3": 7,
        "(arg1 + arg2) * arg3": 9,
        "arg8 - arg7 - arg6": 217,
        "arg8 / arg7 + arg8 % arg7": 38,
        "arg8 / 0 + arg8 % 0": 0,
        "1 << arg4 | 3 & 6": 18,
        "arg8 >> 1 + 1": 57,
        "1 << 64": 0,
        "arg8 & 2 == 2": 1,
        "(-1 < 0) + (2 <= 2) + (3 > 4) + (4 >= 4) + (5 != 5)": 3,
        "0 or arg5 or *0": 5,
        "arg1 and arg6": 6,
        "0 && *0 || 4": 4,
        "not arg1 == 2": 1,
        "u8(0x1234) + u16(0x10002) + u32(1 << 32)": 0x36,
        "-i32(0xFFFFFFFE)": 2,
        "min(arg3, arg4) * max(-9, arg5)": 15,
        "sizes[arg2] + sizes[9]": 200,
        "thread": 1,
        "read8(result) + read64(result) + result[1] + strlen(result)": 0,
    }
    lines = ["table sizes: 1=100, 1+1=200"]
    for number, text in enumerate(values):
        lines += [f"heap h{number}: kind=handles", f"alloc pool_alloc_far: size={text}"]
    (tmp_path / "values.spec").write_text("\n".join(lines))
    run = valgrind.memlab(program, f"--track-spec={tmp_path}/values.spec", args=["forms"])
    found = {text: live_sizes(heap_of(run, f"h{number}")) for number, text in enumerate(values)}
    assert found == {text: [value] for text, value in values.items()}


POOLS = """\
heap global: kind=handles
alloc take: pool=global(current_pool), size=arg1
create pool_create: pool=arg1, parent=arg2
move pool_move: pool=arg1, parent=arg2
reset pool_free_blocks: pool=arg1, only=blocks
reset pool_free_children: pool=arg1, only=pools
destroy pool_destroy: pool=arg1
heap member: kind=handles
alloc take: size=read32(&engine::settings + 4)
heap local: kind=handles
alloc take: size=global(threads_pool)
heap library: kind=handles
alloc take: size=read32(&opterr)
heap missing: kind=handles
alloc take: size=global(curent_pool)
heap older: kind=handles
set take: count[0]=count[0] + 1, global[0]=5, arm64[0]=1
alloc take: size=count[0] * global[0] * arm64[0]
"""


def test_variables_and_pools_that_move_or_are_emptied_in_part(build, valgrind, tmp_path):
    (tmp_path / "pools.spec").write_text(POOLS)
    run = valgrind.memlab(
        build("watch/current_pool.cpp", "-pthread"), "--track-spec=pools.spec", folder=tmp_path
    )
    assert live_sizes(heap_of(run, "global")) == [20, 40, 50]
    assert live_sizes(heap_of(run, "member")) == [3] * 7
    assert live_sizes(heap_of(run, "local")) == [7, *[8] * 6]
    assert live_sizes(heap_of(run, "library")) == [1] * 7
    assert live_sizes(heap_of(run, "missing")) == []
    assert "pools.spec:15: no variable has the name curent_pool" in run.stderr
    assert live_sizes(heap_of(run, "older")) == list(range(5, 40, 5))


# The mark ¦ is where the refusal must point.
@pytest.mark.parametrize(
    ("marked", "cause"),
    [
        ("¦allocate f: size=arg1", "expected heap, alloc, realloc"),
        ("alloc ¦: size=arg1", "expected a function's name"),
        ("alloc f size¦=arg1", "Write NAME:FIELD=VALUE"),
        ("alloc f¦, g: size=arg1", "NAME|NAME"),
        ("alloc ¦“f”: size=arg1", "cannot have this character"),
        ("alloc ¦*: size=arg1", "more than wildcards"),
        ("alloc f¦", "alloc needs the field size"),
        ("alloc f: ¦bytes=arg1", "size, ptr, pool, success, if"),
        ("alloc f: size=arg1, ¦size=arg2", "size is given twice"),
        ("alloc f: size=arg1 ¦ptr=arg2", "expected ','"),
        ("alloc f: size=¦arg0", "from arg1"),
        ("alloc f: size=¦arg17", "to arg16"),
        ("alloc f: size=¦agr2", "unknown name 'agr2'"),
        ("alloc f: size=arg1*¦", "expected a value"),
        ("alloc f: size=¦4K", "not a number"),
        ("alloc f: size=¦010", "octal"),
        ("alloc f: size=¦18446744073709551616", "64 bits"),
        ("alloc f: size=¦(arg1", "no ')'"),
        ("alloc f: size=¦max(arg1)", "max takes 2"),
        ("alloc f: size=arg1, success=0¦", "ptr=*arg1"),
        ("alloc f: size=1, ¦ptr=arg1[i]", "needs the field count"),
        ("alloc f: size=¦sizes[arg1]", "no table or set statement fills 'sizes'"),
        ("alloc f: size=a[1] + ¦a[1, 2]", "2 keys here and 1 before"),
        ("alloc f: size=" + "-" * 100 + "¦-1", "nested too deeply"),
        ("free f: ¦ptr=result", "before the function runs"),
        ("realloc f: size=arg2¦", "old=arg2"),
        ("¦reset f: pool=arg1", "give the alloc rule the field pool"),
        ("¦alloc f: size=1, part=1", "kind=handles"),
        ("heap ¦malloc", "memlab's own heaps"),
        ("heap ¦empty", "no alloc rule"),
        ("heap h: kind=¦opaque", "pointers or handles"),
        ("heap pool: ¦kind=handles", "another kind"),
        ("let ¦result = 1", "is taken"),
        ("table t: 1=¦arg1", "takes constants"),
        ("alloc f: size=global(¦7)", "one of the program's variables"),
        ("alloc f: size=global(a¦.b)", "expected ')'"),
        ("¦reset f: only=blocks", "only needs the field pool"),
        ("set f: if=1¦", "something to set"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_statement_is_refused_with_its_position(valgrind, tmp_path, marked, cause):
    (tmp_path / "bad.spec").write_text(f"# é\nalloc good: size=arg1\n{marked.replace('¦', '')}\n")
    run = valgrind.memlab("/bin/echo", "--track-spec=bad.spec", args=["ran"], folder=tmp_path, status=1)
    (message,) = [line for line in run.stderr.splitlines() if f"bad.spec:3:{marked.index('¦') + 1}: " in line]
    assert cause in message
    assert run.stdout == ""


def test_a_bad_option_is_shown_with_a_mark(valgrind):
    option = "--track-alloc=ns::f:size=arg2*agr3"
    lines = valgrind.memlab("/bin/true", option, status=1).stderr.splitlines()
    assert "column 31: unknown name 'agr3'" in lines[-3]
    assert lines[-2].endswith(option)
    assert lines[-1].index("^") == lines[-2].index("agr3")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--track-spec=missing.spec", "No such file"),
        ("--track-spec=.", "Is a directory"),
        ("--track-spec=empty.spec", "has no statements"),
        ("--track-spec=wide.spec", "save it as UTF-8"),
        ("--track=metal", "opencl,vulkan,gl,cuda"),
    ],
)
def test_what_cannot_be_read_is_refused(valgrind, tmp_path, option, cause):
    (tmp_path / "empty.spec").write_text("# nothing yet\n")
    (tmp_path / "wide.spec").write_text(SPEC, encoding="utf-16")
    assert cause in valgrind.memlab("/bin/true", option, folder=tmp_path, status=1).stderr


def test_every_shipped_spec_is_beside_the_tool_and_can_be_copied(valgrind):
    shipped = sorted((ROOT / "memlab/valgrind/watch/specs").iterdir())
    assert [path.name for path in shipped] == sorted(
        path.name for path in (VALGRIND_LIB / "memlab-specs").iterdir()
    )
    by_word = valgrind.memlab("/bin/true", "--track=" + ",".join(path.stem for path in shipped))
    by_file = valgrind.memlab("/bin/true", *(f"--track-spec={path}" for path in shipped))
    names = [{heap["name"] for heap in run.profile["heaps"]} for run in (by_word, by_file)]
    assert (
        names == [{"malloc", "apr", "gobject", "postgres", "opencl", "vulkan", "gl", "cuda", "cuda-host"}] * 2
    )
