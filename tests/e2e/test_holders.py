# SPDX-License-Identifier: GPL-2.0-or-later
"""Who holds the memory: the tree in the profile, and the sections of the log."""

import json

import pytest

from support.checkpoints import checkpoints_of
from support.holders import holders_of
from support.paths import line_of

SHAPES = "holders/shapes.c"
CLASSES = "holders/classes.cpp"
NAMES = "holders/names.cpp"


@pytest.fixture(scope="module")
def shapes(build, valgrind):
    return lambda scenes, *options: valgrind.memlab(build(SHAPES), *options, args=scenes.split())


@pytest.fixture(scope="module")
def cache(shapes):
    return shapes("cache members sharing lost")


def at(marker):
    return f"(shapes.c:{line_of(SHAPES, marker)})"


def generated(build, folder, lines, *flags):
    source = folder / "generated.c"
    source.write_text("\n".join(["#include <stdlib.h>", *lines]))
    return build(source, *flags)


def test_the_log_leads_from_the_global_to_the_bytes(cache):
    assert (
        f"   2.2 MiB in 40,001 blocks retained by global 'g_cache' {at('declares g_cache')}\n"
        f"      via g_cache {at('declares g_cache')}: Entry*\n"
        f"          1 block from cache {at('allocates the table')}: 512 B\n"
        f"        -> g_cache[*]->next* {at('declares g_cache')}: Entry\n"
        f"           20,000 linked from cache_put {at('allocates entries')}: 312.5 KiB\n"
        f"          -> g_cache[*]->next*->value {at('void* value;')}\n"
        f"             20,000 from make_reply {at('allocates replies')}: 1.9 MiB\n"
    ) in cache.log.text


def test_nodes_refer_to_their_stacks_and_frames(cache):
    profile = cache.profile
    replies = holders_of(profile).child("g_cache").heaviest_path()[-1]
    [[index, size, blocks]] = replies["stacks"]
    frames = profile["heaps"][0]["stacks"][index]["frames"]
    assert (size, blocks) == (replies["bytes"], replies["blocks"]) == (2_000_000, 20_000)
    assert [profile["frames"][frame]["function"] for frame in frames[:2]] == ["xmalloc", "make_reply"]
    assert replies["frame"] == frames[1]


def test_what_two_globals_reach_is_shared_and_counted_once(cache):
    top = holders_of(cache.profile)
    shared = {
        tuple(sorted(label.split("'")[1] for label in node["holders"])): node
        for node in top.children
        if node["kind"] == "shared"
    }
    assert {names: node["retained"] for names, node in shared.items()} == {
        ("g_a", "g_b"): 5016,
        ("g_first", "g_last"): 24_000,
    }
    [own] = [node for node in top.children if node["symbol"] == "g_a"]
    assert own["retained"] == 16
    nodes = cache.profile["holders"]["nodes"]
    referrers = {nodes[index]["id"] for index, _ in shared["g_a", "g_b"].children[0]["referrers"]}
    assert own.children[0]["id"] in referrers


def test_a_lost_ring_is_one_cycle_and_a_lost_list_is_none(cache):
    [cycle] = cache.profile["holders"]["cycles"]
    assert (cycle["count"], cycle["bytes"], cycle["blocks"]) == (1, 2400, 100)
    assert [(link["offset"], link["repeats"]) for link in cycle["links"]] == [(8, 1), (8, 99)]
    assert f"99 times: a block from lose_ring {at('allocates the ring')} points at offset 8" in cache.log.text
    assert holders_of(cache.profile).child("(lost)")["retained"] == 2400 + 16 + 10


def test_a_pointer_to_self_is_a_cycle_and_an_empty_list_is_none(shapes):
    run = shapes("selfish")
    assert [cycle["bytes"] for cycle in run.profile["holders"]["cycles"]] == [16]
    assert "points at offset 8 to itself" in run.log.text


def test_interior_pointers_are_located(cache):
    found = [
        (entry["bytes"], entry["offset"], entry["source"].split(" (")[0], entry["source_offset"])
        for entry in cache.profile["holders"]["interior"]
    ]
    assert found == [(300, 40, "global 'g_cursor'", 0), (200, 70, "lost", 8)]
    assert f"to byte 70 is at offset 8 in a block from lost {at('allocates the owner')}" in cache.log.text


def test_suppressed_leaks_are_not_explained(shapes, tmp_path):
    (tmp_path / "all.supp").write_text("{\nall\nMemcheck:Leak\n...\nfun:lost\n}\n")
    holders = shapes("lost", f"--suppressions={tmp_path}/all.supp").profile["holders"]
    assert holders["cycles"] == holders["interior"] == []


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-3 -no-pie"), ("gcc", "-static"), ("clang", "-gdwarf-4")],
)
def test_globals_have_their_line_and_members(build, valgrind, compiler, flags):
    run = valgrind.memlab(build(SHAPES, *flags.split(), compiler=compiler), args=["members"])
    top = holders_of(run.profile)
    state = top.child("'g_state'")
    assert (state["symbol"], state["file"], state["line"]) == (
        "g_state",
        "shapes.c",
        line_of(SHAPES, "} g_state"),
    )
    assert [(node["member"], node.fields.get("offset"), node["bytes"]) for node in state.children] == [
        ("names", 8, 3000),
        ("slots", None, 800),
        ("asked", 48, 100),
        ("answered", 56, 100),
    ]
    assert top.child("in_function'")["line"] == line_of(SHAPES, "static void* in_function")


def test_without_debug_information_a_global_has_its_offsets(build, valgrind):
    run = valgrind.memlab(build(SHAPES, "-g0"), "--holders=5", args=["members"])
    assert "retained by global 'g_state'\n      via +8: 1 block from members: 2.9 KiB\n" in run.log.text


def test_a_stripped_program_has_unnamed_data(build, valgrind):
    [data] = holders_of(valgrind.memlab(build(SHAPES, "-s"), args=["members"]).profile).children
    assert (data["kind"], data["retained"]) == ("data", 4500)


def test_a_million_nodes_from_two_calls_are_one_line_and_so_is_a_tree(shapes):
    top = holders_of(shapes("folding").profile)
    for name, count in (("g_list", 1_000_000), ("g_tree", 1023)):
        [node] = top.child(name).children
        assert (node["blocks"], node["folded"], node.children) == (count, True, [])


def test_each_kind_of_root_is_named(shapes):
    top = holders_of(shapes("roots").profile)
    labels = {node["retained"]: node["label"] for node in top.children}
    assert labels[9000].startswith("anonymous mapping at 0x")
    assert labels[8000] == "thread-local 't_buffer' of thread 1"
    assert labels[7000] == 'stack of thread 2 "work?er" in work'
    assert labels[6000] == "thread-local 't_buffer' of thread 2 \"work?er\""
    # A callee borrows both of these.
    assert labels[5000] == "stack of thread 1 in roots"
    assert labels[4000].startswith("global 'g_a'")
    assert labels[3008].startswith("shared by stack of thread 1 in roots")
    assert "stack of thread 2" in labels[3008]


@pytest.mark.parametrize("flags", ["-O2", "-O2 -s", "-fno-rtti"])
def test_classes_and_the_cycle_of_shared_pointers(build, valgrind, flags):
    profile = valgrind.memlab(build(CLASSES, *flags.split())).profile
    nodes = list(holders_of(profile).walk())
    for name in ("net::Upload", "net::Ping"):
        assert sum(node["blocks"] for node in nodes if node["class"] == name) == 1000
    [cycle] = profile["holders"]["cycles"]
    assert cycle["count"] == 10
    assert [(link["class"], link["offset"]) for link in cycle["links"]] == [
        ("make_shared<Child>", 16 + 8),
        ("make_shared<Parent>", 16 + 32),
    ]
    if "-s" not in flags.split():
        assert (
            nodes[1]["label"]
            == f"global 'net::handlers' (classes.cpp:{line_of(CLASSES, 'declares handlers')})"
        )


def test_labels_have_no_abi_tags(build, valgrind):
    labels = [node["label"] for node in valgrind.memlab(build(CLASSES)).profile["holders"]["nodes"]]
    assert f"global 'motto' (classes.cpp:{line_of(CLASSES, 'declares motto')})" in labels
    assert any(label.startswith("make_motto (classes.cpp:") for label in labels)


@pytest.mark.parametrize("flags", ["-O0", "-O2 -flto"])
def test_labels_have_the_programmers_own_names(build, valgrind, flags):
    top = holders_of(valgrind.memlab(build(NAMES, *flags.split())).profile)
    state = top.child(f"global 'state' (names.cpp:{line_of(NAMES, 'declares state')})")
    table = top.child(f"global 'Registry::fill::table' (names.cpp:{line_of(NAMES, 'declares table')})")
    blocks = [*state.children, *table.children]
    assert [(node.fields.get("member"), node["label"].split(" (")[0]) for node in blocks] == [
        ("buffer", "make_buffer<char>"),
        ("context", "zstd::make_context"),
        (None, "Registry::fill"),
    ]


def test_link_time_optimisation_keeps_the_names_of_statics(build, valgrind, tmp_path):
    cache = "static void* volatile cache;"
    (tmp_path / "other.c").write_text(
        f"#include <stdlib.h>\n\n{cache} void fill(void) {{ cache = malloc(2000); }}"
    )
    lines = [cache, "void fill(void);", "int main(void) { fill(); cache = malloc(1000); }"]
    program = generated(build, tmp_path, lines, "-O2", "-flto", tmp_path / "other.c")
    other, own = holders_of(valgrind.memlab(program).profile).children
    assert (other["label"], own["label"]) == ("global 'cache' (other.c:3)", "global 'cache' (generated.c:2)")
    # Which of the two it is depends on Valgrind's reader of DWARF.
    assert other.children[0]["label"].startswith(("fill (", "code inlined in main ("))


def test_a_cycle_of_shared_pointers_comes_before_those_of_containers(build, valgrind):
    cycles = valgrind.memlab(build("holders/sessions.cpp")).profile["holders"]["cycles"]
    assert [[link.get("class") for link in cycle["links"]] for cycle in cycles] == [
        ["make_shared<Connection>", "make_shared<Session>", None]
    ]


def test_a_mapping_where_a_library_was_is_not_its_data(build, valgrind, tmp_path):
    (tmp_path / "plugin.c").write_text("char space[1 << 20];")
    plugin = build(tmp_path / "plugin.c", "-shared", "-fPIC")
    lines = [
        "#include <dlfcn.h>",
        "#include <sys/mman.h>",
        "int main(int argc, char** argv) {",
        'void* library = dlopen(argv[1], RTLD_NOW); long space = (long)dlsym(library, "space");',
        "dlclose(library);",
        "int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;",
        "*(void**)mmap((void*)((space + (1 << 19)) & -65536), 8, PROT_READ | PROT_WRITE, flags, -1, 0) =",
        "malloc(100000); }",
    ]
    run = valgrind.memlab(generated(build, tmp_path, lines), args=[plugin])
    holder = holders_of(run.profile).children[0]
    assert (holder["kind"], holder["retained"]) == ("mapping", 100_000)


def test_the_log_adds_up_one_variable_in_many_threads(build, valgrind):
    text = valgrind.memlab(build("holders/workers.c", "-pthread"), "--holders=2").log.text
    first, second = text.split("HOLDERS")[1].split("retained by ")[1:]
    assert first.startswith("thread-local 't_cache' of thread")
    assert "      and 1.8 MiB in 7 blocks by the same in 7 other threads\n" in first
    assert second.startswith("global 'g_table'")
    assert "in 8 blocks under smaller holders" in second, "glibc's table for each thread"


def test_a_register_that_the_c_library_has_saved_is_its_callers(build, valgrind, tmp_path):
    lines = [
        "#include <unistd.h>",
        "static int leave(const void* a, const void* b) { _exit(0); }",
        "__attribute__((noipa)) void sort(int* keys) {",
        'register void* held __asm__("rbx") = malloc(5000); __asm__ volatile("" : "+r"(held));',
        'qsort(keys, 2, sizeof *keys, leave); __asm__ volatile("" : "+r"(held)); }',
        "int main(void) { sort((int[]){1, 2}); }",
    ]
    [holder] = holders_of(valgrind.memlab(generated(build, tmp_path, lines, "-O2")).profile).children
    assert holder["label"] == "stack of thread 1 in sort"


def test_the_tree_is_bounded_and_still_adds_up(build, valgrind, tmp_path):
    wide = [f"g{i} = malloc({i + 1});" for i in range(2500)]
    deep = [f"at = *at = calloc(1, {100_000 + i});" for i in range(40)]
    names = [f"void* g{i};" for i in range(2500)]
    lines = [*names, "void* chain;", "int main(void) { void** at = &chain;", *wide, *deep, "at = 0; }"]
    top = holders_of(valgrind.memlab(generated(build, tmp_path, lines)).profile)
    assert top["retained_blocks"] == 2540
    assert top.children[-1]["kind"] == "other"
    assert top.child("'g2499'")["retained"] == 2500
    assert top.child("'chain'")["retained_blocks"] == 40
    assert len(top.child("'chain'").heaviest_path()) == 25


def test_identities_last_across_checkpoints_and_frames_only_borrow(build, valgrind):
    tops = [holders_of(one) for one in checkpoints_of(valgrind.memlab(build("holders/growing.c"))).values()]
    for name, sizes in (("g_growing", [10_000, 20_000, 30_000]), ("g_steady", [15_000] * 3)):
        nodes = [top.child(name).children[0] for top in tops]
        assert [node["bytes"] for node in nodes] == sizes
        assert len({node["id"] for node in nodes}) == 1


def test_the_peak_of_a_program_that_frees_everything_at_once(shapes):
    assert shapes("peak").profile["holders"]["nodes"] == []
    run = shapes("peak", "--holders-at=peak")
    assert run.profile["holders"]["at"] == "peak"
    assert 5_000_800 / 1.1 <= holders_of(run.profile).child("g_list")["retained"] <= 5_000_800
    assert "in use near the peak:" in run.log.text
    assert run.log.error_count == 0


def test_a_peak_at_exit_is_shown_exactly(shapes):
    profile = shapes("cache", "--holders-at=peak").profile
    assert "at" not in profile["holders"]
    assert holders_of(profile)["retained_blocks"] == 40_001


def test_the_peak_waits_for_a_new_block_to_be_stored(build, valgrind, tmp_path):
    program = generated(build, tmp_path, ["void* g;", "int main(void) { g = malloc(1 << 24); free(g); }"])
    [holder] = holders_of(valgrind.memlab(program, "--holders-at=peak").profile).children
    assert (holder["symbol"], holder["retained"]) == ("g", 1 << 24)


def test_a_forked_child_has_a_peak_of_its_own(build, valgrind):
    steps = ["keep 1 9000000", "drop", "keep 1 1000", "fork 2", "keep 1 2000000", "drop"]
    run = valgrind.memlab(build("checkpoints/scripted.c"), "--holders-at=peak", args=steps)
    child = json.loads((run.folder / f"memlab.out.{run.stdout.split()[1]}").read_text())
    assert (run.profile["holders"]["bytes"], child["holders"]["bytes"]) == (9_000_000, 2_001_000)


def test_the_peak_comes_before_the_c_library_cleans_up(build, valgrind, tmp_path):
    program = generated(build, tmp_path, ["#include <stdio.h>", 'int main(void) { puts("hello"); }'])
    [holder] = holders_of(valgrind.memlab(program, "--holders-at=peak").profile).children
    assert "stdout" in holder["symbol"]


@pytest.mark.parametrize("option", ["--allocator=program", "--pages-as-heap=yes"])
def test_holders_under_the_programs_own_allocator(shapes, option):
    # With pages as the heap, blocks lie so low that ld.so's count of cycles sometimes shares one.
    holders = holders_of(shapes("cache", option).profile).children
    assert sum(holder["retained"] for holder in holders if "g_cache" in holder["label"]) == 2_320_512


def test_little_memory_is_shown_only_on_request(shapes):
    assert "HOLDERS" not in shapes("members").log.text
    text = shapes("members", "--holders=1").log.text
    assert text.count("retained by") == 1
    assert "500 B in 1 block under smaller holders" in text


@pytest.mark.parametrize(
    ("options", "is_in_profile"),
    [("-q", True), ("--xml=yes --xml-file=x.xml", True), ("--holders=0", False), ("--leak-check=no", False)],
)
def test_options_that_silence_the_sections(shapes, options, is_in_profile):
    run = shapes("cache lost", *options.split())
    written = run.stderr + "".join(path.read_text() for path in run.folder.glob("*.xml"))
    assert not any(title in written for title in ("HOLDERS", "CYCLES", "INTERIOR"))
    assert ("holders" in run.profile) == is_in_profile


@pytest.mark.parametrize("other", ["--holders=0", "--pages-as-heap=yes"])
def test_the_peak_is_refused_where_it_would_mean_nothing(build, valgrind, other):
    run = valgrind.memlab(build(SHAPES), "--holders-at=peak", other, status=1)
    assert "--holders-at=peak" in run.stderr
    assert other in run.stderr
