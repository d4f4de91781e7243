# SPDX-License-Identifier: GPL-2.0-or-later
"""Private allocators, followed by name."""

import re
import xml.etree.ElementTree as ElementTree

import pytest

from support.heap_logs import heap_log, heap_of, live_sizes, malloc_log, total
from support.paths import line_of

ALLOC = "--track-alloc=pool_alloc:size=arg2"
FREE = "--track-free=pool_free:ptr=arg2"
CALLOC = "--track-alloc=pool_calloc:size=arg2*arg3"
ALL_KINDS = "--show-leak-kinds=all"
APR_FLAGS = ["-isystem", "/usr/include/apr-1.0", "-lapr-1"]


@pytest.fixture(scope="module")
def scene(build, valgrind):
    def run(name, *options, arena="malloc", level="-O2", **how):
        program = build("watch/pools.c", level)
        return valgrind.memlab(program, "--check-unwind=yes", *options, args=[name, arena], **how)

    return run


def verdicts(log):
    return {record.bytes: record.kind for record in log.records}


@pytest.mark.parametrize(("arena", "level"), [("malloc", "-O0"), ("static", "-O2"), ("mmap", "-O2")])
def test_blocks_get_verdicts_wherever_the_arena_is(scene, arena, level):
    run = scene("verdicts", ALLOC, FREE, ALL_KINDS, arena=arena, level=level)
    log = heap_log(run, "pool")
    assert verdicts(log) == {
        100: "reachable",
        110: "reachable",
        120: "possible",
        130: "definite",
        140: "indirect",
        160: "definite",
        170: "definite",
    }
    lost = log.record(130)
    assert lost.indirect_bytes == 140
    assert lost.functions == ["pool_alloc", "verdicts", "main"]
    assert lost.stack[1].line == line_of("watch/pools.c", "the lost head")
    assert (log.in_use, log.usage) == ((930, 7), (8, 1, 1080))

    heap = heap_of(run, "pool")
    assert (heap["kind"], heap["leak_checked"]) == ("pointers", True)
    assert [total(heap, key) for key in ("definite", "indirect", "possible", "reachable")] == [
        460,
        140,
        120,
        210,
    ]
    assert {stack["allocator"] for stack in heap["stacks"]} == {"pool_alloc"}


@pytest.mark.parametrize("arena", ["malloc", "static", "mmap"])
def test_the_pools_pointer_to_its_arena_does_not_hold_the_first_block(scene, arena):
    run = scene("first", ALLOC, ALL_KINDS, arena=arena)
    assert verdicts(heap_log(run, "pool")) == {180: "definite", 190: "indirect"}


def test_following_a_pool_changes_nothing_about_malloc(scene, build, valgrind):
    tracked = scene("verdicts", ALLOC, FREE, ALL_KINDS)
    plain = scene("verdicts", ALL_KINDS)
    model = valgrind.memcheck(build("watch/pools.c", "-O2"), ALL_KINDS, args=["verdicts"])
    log = malloc_log(tracked)
    assert verdicts(log) == verdicts(model.log) == {1001: "reachable", 1002: "definite", 1 << 20: "reachable"}
    assert (log.leaks, log.in_use, log.usage) == (model.log.leaks, model.log.in_use, model.log.usage)
    assert tracked.massif.peak.heap == plain.massif.peak.heap
    assert [heap["name"] for heap in plain.profile["heaps"]] == ["malloc"]


def test_a_freed_block_would_hide_a_leak_without_the_remedy(scene):
    run = scene("verdicts", ALLOC, FREE, ALL_KINDS, "--remedies=dead-stack,clear-frames")
    assert heap_log(run, "pool").record(160).kind == "reachable"


def test_records_are_errors_that_suppressions_and_xml_know(scene, tmp_path):
    suppression = tmp_path / "pool.supp"
    suppression.write_text("{\n known\n Memcheck:Leak\n match-leak-kinds: possible\n fun:pool_alloc\n}\n")
    run = scene("verdicts", ALLOC, FREE, f"--suppressions={suppression}", "--error-exitcode=9", status=9)
    assert heap_log(run, "pool").leaks["suppressed"] == (120, 1)
    assert total(heap_of(run, "pool"), "suppressed") == 120
    assert heap_log(run, "pool").error_count == 4

    scene("verdicts", ALLOC, FREE, "--xml=yes", f"--xml-file={tmp_path}/log.xml")
    leaked = [int(size.text) for size in ElementTree.parse(tmp_path / "log.xml").iter("leakedbytes")]
    assert sorted(leaked) == [120, 160, 170, 270, 1002]


def test_totals_are_given_without_a_leak_check(scene):
    run = scene("verdicts", ALLOC, FREE, "--leak-check=no")
    assert heap_log(run, "pool").in_use == (930, 7)
    assert not heap_of(run, "pool")["leak_checked"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_products_out_parameters_success_codes_and_tail_calls(scene, level):
    run = scene(
        "forms",
        ALLOC,
        FREE,
        CALLOC,
        "--track-alloc=default_alloc:size=arg1",
        "--track-alloc=pool_alloc_far:size=arg8",
        "--track-alloc=pool_get:ptr=*arg2,size=arg3,success=0",
        "--track-free=pool_put:ptr=*arg1:success=0",
        level=level,
    )
    heap = heap_of(run, "pool")
    assert {stack["live"]: stack["allocator"] for stack in heap["stacks"] if "live" in stack} == {
        210: "pool_calloc",
        220: "default_alloc",
        230: "pool_alloc_far",
        240: "pool_get",
    }
    assert heap_log(run, "pool").usage == (5, 1, 1150)
    assert "Warning" not in run.stderr


def test_each_heap_counts_a_nested_call_for_itself(scene):
    run = scene("forms", ALLOC, "--track-heap=objects", "--track-alloc=default_alloc:size=arg1")
    assert live_sizes(heap_of(run, "objects")) == [220]
    assert live_sizes(heap_of(run, "pool")) == [210, 220, 230, 240, 250]


def test_a_freed_block_may_come_back_in_another_heap(scene):
    run = scene("reuse", ALLOC, FREE, ALL_KINDS, "--track-heap=nodes", "--track-alloc=node_at:size=16")
    assert verdicts(heap_log(run, "pool")) == {770: "reachable"}


def test_realloc_is_one_step_and_may_fail_or_free(scene):
    run = scene("resizing", ALLOC, FREE, "--track-realloc=pool_realloc:old=arg2,size=arg3")
    heap = heap_of(run, "pool")
    assert live_sizes(heap) == [3000]
    assert (total(heap, "peak"), total(heap, "reallocs"), total(heap, "realloc_copied")) == (3050, 1, 300)
    assert heap_log(run, "pool").usage == (3, 2, 3350)
    assert "Warning" not in run.stderr


def test_the_last_release_frees_also_inside_another(scene):
    counting = ["--track-retain=node_retain:ptr=arg1", "--track-release=node_release:ptr=arg1"]
    for options in (counting, [*counting, FREE]):
        run = scene("references", ALLOC, *options, level="-O0")
        assert live_sizes(heap_of(run, "pool")) == [400]
        assert "Warning" not in run.stderr


def test_a_new_part_leaves_the_references_as_they_are(scene):
    rules = ["--track-heap=images:kind=handles", "--track-alloc=add_level:ptr=arg1,part=u32(arg2),size=100"]
    rules += ["--track-retain=node_retain:ptr=arg1", "--track-release=node_release:ptr=arg1"]
    assert heap_log(scene("parts", *rules), "images").in_use == (200, 2)


def test_arrays_of_handles_are_never_released(scene):
    run = scene(
        "ids",
        "--track-heap=ids:kind=handles",
        "--track-alloc=make_ids:count=i32(arg1),ptr=read32(arg2+4*i),size=arg3",
        "--track-free=drop_ids:count=i32(arg1),ptr=read32(arg2+4*i)",
    )
    assert "3,000 bytes in 3 blocks are never released in loss record 1 of 1" in run.stderr
    assert "never released: 3,000 bytes in 3 blocks" in run.stderr
    assert heap_log(run, "ids").record(3000).stack[1].line == line_of("watch/pools.c", "five ids")
    heap = heap_of(run, "ids")
    assert (heap["kind"], total(heap, "definite"), total(heap, "peak")) == ("handles", 3000, 5000)


def test_a_reset_frees_one_pool_or_all(scene):
    one = heap_of(scene("resets", f"{ALLOC},pool=arg1", "--track-reset=pool_reset:pool=arg1"), "pool")
    assert (live_sizes(one), total(one, "peak"), total(one, "allocations")) == ([500], 1500, 31)
    assert live_sizes(heap_of(scene("resets", ALLOC, "--track-reset=pool_reset"), "pool")) == []


def test_a_missing_rule_is_pointed_out(scene):
    assert "handed out 20 live blocks again" in scene("resets", ALLOC).stderr
    run = scene("verdicts", "--track-alloc=pool_calloc:size=arg2", FREE)
    assert "1 free named no live block" in run.stderr
    assert heap_of(run, "pool")["unknown_frees"] == 1


@pytest.mark.parametrize("fields", ["size=arg1", "size=*arg2", "size=8,count=arg1"])
def test_values_that_make_no_sense_are_left_out_and_reported(scene, fields):
    run = scene("verdicts", f"--track-alloc=pool_alloc:{fields.replace('arg1', 'arg1<<20')}")
    assert "alloc pool_alloc: left out 8 calls" in run.stderr
    assert heap_of(run, "pool")["stacks"] == []


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("name", "sizes"), [("jumps", [610, 620]), ("signals", [700, 700, 710, 710]), ("coroutines", [800, 810])]
)
def test_calls_that_are_left_or_interrupted(scene, name, sizes, level):
    heap = heap_of(scene(name, ALLOC, CALLOC, level=level), "pool")
    assert sorted(s["max_size"] for s in heap["stacks"] for _ in range(s["live_blocks"])) == sizes


def test_a_handler_may_jump_back_into_a_call(scene):
    run = scene("probes", ALLOC, "--track-alloc=probing_alloc:size=arg1")
    assert heap_log(run, "pool").usage == (1, 0, 720)


def test_a_free_that_does_not_apply_leaves_the_block_to_an_inner_one(scene):
    run = scene("callbacks", ALLOC, FREE, "--track-free=pool_dispose:ptr=arg1,if=not arg2")
    assert heap_log(run, "pool").usage == (2, 2, 1470)
    assert "Warning" not in run.stderr


def test_a_function_with_two_names_counts_once(build, valgrind):
    aliases = ["-Wl,--defsym=pool_malloc=pool_alloc", "-Wl,--defsym=pool_release=pool_free"]
    rules = [ALLOC, FREE, "--track-alloc=pool_malloc:size=arg2", "--track-free=pool_release:ptr=arg2"]
    run = valgrind.memlab(build("watch/pools.c", "-O2", *aliases), *rules, args=["verdicts"])
    assert heap_log(run, "pool").usage == (8, 1, 1080)
    assert "Warning" not in run.stderr


@pytest.mark.parametrize("condition", ["", ",success=0"])
def test_a_block_may_change_threads_before_its_free_returns(scene, condition):
    rules = ["--track-alloc=slot_alloc:size=arg1", f"--track-free=slot_free:ptr=arg1{condition}"]
    run = scene("threads", *rules, "--fair-sched=yes")
    heap = heap_of(run, "pool")
    assert (total(heap, "live"), total(heap, "peak")) == (0, 64)
    assert [thread.get("allocations", 0) for thread in heap["threads"]] == [0, 200, 200, 200, 200]
    assert "Warning" not in run.stderr


def test_cxx_names_and_exceptions(build, valgrind):
    run = valgrind.memlab(
        build("watch/classes.cpp", "-O2"),
        "--track-alloc=engine::Arena::allocate(unsigned long):size=arg2",
        "--track-alloc=engine::Arena::allocate(char const*, unsigned long):size=arg3",
        "--track-free=engine::Arena::release:ptr=arg2",
        "--track-alloc=engine::Slab::get:size=arg2*8",
        "--track-alloc=Particle::operator new|hidden_*:size=arg1",
        "--track-free=_ZN8ParticledlEPv:ptr=arg1",
    )
    heap = heap_of(run, "pool")
    assert live_sizes(heap) == [48, 96, 128, 160, 176]
    assert total(heap, "allocations") == 7
    assert "engine::Arena::allocate(unsigned long)" in {stack["allocator"] for stack in heap["stacks"]}
    assert "Warning" not in run.stderr


def test_this_is_the_object_also_through_a_base_class(build, valgrind):
    rules = [
        "--track-alloc=Region::get|Region::borrow:size=arg2,pool=arg1",
        "--track-reset=Region::clear:pool=arg1",
    ]
    run = valgrind.memlab(build("watch/classes.cpp", "-O2"), *rules)
    assert heap_log(run, "pool").usage == (2, 2, 400)


def test_unmatched_names_are_reported_with_near_matches(build, valgrind):
    names = ["Arena::allocate", "engine::Arena::relaese", "engine::Arena::release(int)", "qqqzzz"]
    options = [f"--track-alloc={name}:size=arg2" for name in names]
    run = valgrind.memlab(build("watch/classes.cpp", "-O2"), "-q", *options)
    warnings = re.findall(
        r"alloc (.*): no function has this name.\n(?:.*Near matches:\n +(.*))?", run.log.text
    )
    assert [name for name, _ in warnings] == heap_of(run, "pool")["unmatched"] == names
    assert warnings[0][1].startswith("engine::Arena::allocate(")
    assert [near for _, near in warnings[1:]] == ["engine::Arena::release(void*)"] * 2 + [""]


def test_a_variant_made_by_the_compiler_is_reported(build, valgrind):
    program = build("watch/pools.c", "-O2", "-Wl,--defsym=pool_alloc.constprop.0=pool_get")
    run = valgrind.memlab(program, ALLOC, args=["forms"])
    assert "calls of the compiler's variant pool_alloc.constprop.0 were not seen" in run.stderr


def test_apr_names_the_allocation_in_the_wrong_pool(build, valgrind):
    run = valgrind.memlab(build("watch/apr_pools.c", *APR_FLAGS), "--track=apr", ALL_KINDS)
    log = heap_log(run, "apr")
    lost = log.record(50_000)
    assert (lost.kind, lost.blocks, lost.functions) == ("definite", 50, ["apr_palloc", "serve", "main"])
    assert lost.stack[1].line == line_of("watch/apr_pools.c", "// the wrong pool")
    assert log.leaks["definite"] == (50_000, 50)
    assert log.record(300).kind == "reachable"
    by_size = {stack["max_size"]: stack for stack in heap_of(run, "apr")["stacks"]}
    for size in (20_000, len("request 000") + 1, len("GET /") + 1):
        assert (by_size[size]["allocations"], by_size[size].get("live", 0)) == (50, 0)
    assert by_size[20_000]["peak"] == 20_000
    assert "Warning" not in run.stderr


def test_apr_terminate_frees_every_pool(build, valgrind):
    run = valgrind.memlab(build("watch/apr_pools.c", *APR_FLAGS), "--track=apr", args=["terminate"])
    assert heap_log(run, "apr").in_use == (0, 0)
    assert heap_log(run, "apr").error_count == 0
