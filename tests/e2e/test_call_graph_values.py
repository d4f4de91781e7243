# SPDX-License-Identifier: GPL-2.0-or-later
"""What a call graph must say where callgrind cannot be the judge."""

from collections import Counter

import pytest

from support.callgrind import parse_callgrind
from support.paths import PROGRAMS, find_program, line_of
from support.running import load_profile

# What one call of work(HEAVY) in flows.c costs at least.
HEAVY = 400_000


@pytest.fixture
def record(valgrind, build):
    def run(source, *args, flags=("-O2",), options=(), **more):
        return valgrind.memlab(
            build(f"calls/{source}", *flags), "--call-graph=yes", *options, args=args, **more
        )

    return run


def unbalanced(graph):
    """The called functions whose calls do not cost what they and their own calls cost."""
    incoming, outgoing = Counter(), Counter()
    for (caller, callee), cost in graph.call_costs.items():
        incoming[callee] += cost["Ir"]
        outgoing[caller] += cost["Ir"]
    return {name for name in incoming if incoming[name] != graph.self_costs[name]["Ir"] + outgoing[name]}


@pytest.mark.parametrize(
    "flags",
    [["-O0"], ["-O1", "-fno-plt"], ["-O1", "-fcf-protection", "-Wl,-z,ibtplt"], ["-O1", "-static"]],
    ids=" ".join,
)
def test_every_instruction_is_under_the_calls_that_led_to_it(record, flags):
    graph = record("shapes.c", flags=flags).callgrind
    assert (
        unbalanced(graph) & {"main", "library", "parse", "jumps", "jumps_over_arguments", "descend"} == set()
    )
    assert graph.call_costs["jumps", "descend"]["Ir"] < graph.call_costs["jumps", "after_jump"]["Ir"]
    assert graph.call_counts["parse", "strtol"] + graph.call_counts["parse", "strtoq"] == 50
    assert not [callee for caller, callee in graph.call_counts if caller == "library" and "0x" in callee]
    assert graph.totals == graph.summed_costs


def test_lazy_binding_is_a_call_of_its_own(record):
    graph = record("shapes.c", "library", flags=["-O2", "-Wl,-z,lazy"]).callgrind
    for caller, function, count in [("library", "qsort", 3), ("parse", "strtol", 50)]:
        callees = {b: n for (a, b), n in graph.call_counts.items() if a == caller and b != "parse"}
        resolver = next(name for name in callees if name != function)
        assert callees == {function: count, resolver: 1}
        assert (resolver, function) not in graph.call_counts


def test_a_cold_part_goes_back_to_its_function(record):
    graph = record("shapes.c", "cold_parts").callgrind
    assert (
        graph.call_counts["dispatch", "dispatch.cold"] == graph.call_counts["dispatch.cold", "complain"] == 2
    )
    assert ("dispatch.cold", "dispatch") not in graph.call_counts
    assert unbalanced(graph) == set()


def test_a_retpoline_calls_its_target(record):
    graph = record("shapes.c", "pointers", flags=["-O2", "-mindirect-branch=thunk"]).callgrind
    assert sum(count for (_, callee), count in graph.call_counts.items() if callee == "large") == 33
    assert "main" not in unbalanced(graph)


def test_a_stripped_program_has_the_same_functions(record):
    named, stripped = (record("shapes.c", flags=["-O2", *more]).callgrind for more in ([], ["-s"]))
    assert "fibonacci" not in stripped.self_costs
    for function in ["fibonacci", "is_odd", "last", "classify", "work"]:
        twins = [
            n for n, cost in stripped.self_costs.items() if cost["Ir"] == named.self_costs[function]["Ir"]
        ]
        assert [name for name in twins if "+0x" in name], function


def test_a_catch_ends_the_calls_that_the_exception_left(record):
    graph = record("exceptions.cpp").callgrind
    assert graph.call_counts["exceptions()", "after_catch()"] == 5
    thrown = graph.call_costs["exceptions()", "rethrow(Shape&)"]["Ir"]
    assert 0 < thrown < graph.call_costs["exceptions()", "after_catch()"]["Ir"] / 2
    assert "main" not in unbalanced(graph)


@pytest.mark.parametrize("case", ["signals", "signals_aside"])
def test_a_handler_is_not_charged_to_what_it_interrupts(record, case):
    graph = record("flows.c", case).callgrind
    assert graph.call_counts["handler", "work"] == graph.call_counts[case, "interrupted"] == 6
    assert graph.inclusive("handler")["Ir"] > 6 * HEAVY > HEAVY > graph.inclusive("main")["Ir"]
    assert unbalanced(graph) & {"main", case, "interrupted", "work"} == set()


def test_a_handler_may_jump_out(record):
    graph = record("flows.c", "faults").callgrind
    assert graph.call_counts["handler", "work"] == graph.call_counts["faults", "recovered"] == 4
    assert graph.inclusive("main")["Ir"] < HEAVY
    assert unbalanced(graph) & {"main", "faults", "fault", "recovered", "work"} == set()


def test_a_call_through_a_wild_pointer_is_the_programs_fault(record):
    graph = record("flows.c", "wild_calls").callgrind
    assert graph.call_counts["handler", "work"] == graph.call_counts["wild_calls", "recovered"] == 2
    assert unbalanced(graph) & {"main", "wild_calls", "recovered"} == set()


def test_a_signal_may_come_at_any_time(record):
    run = record("flows.c", "alarms")
    assert run.callgrind.call_counts["spin", "recovered"] == int(run.stdout)
    assert unbalanced(run.callgrind) & {"main", "alarms", "spin", "recovered", "work"} == set()


def test_each_thread_has_its_own_inclusive_costs(record):
    graph = record("flows.c", "threads").callgrind
    assert graph.call_counts["worker", "task"] == 30
    assert graph.inclusive("threads")["Ir"] < HEAVY
    assert unbalanced(graph) & {"main", "threads", "worker", "task", "work"} == set()


def test_a_suspended_coroutine_costs_nothing(record):
    graph = record("flows.c", "coroutines", flags=["-O1", "-fno-builtin"]).callgrind
    assert graph.call_counts["coroutines", "resume"] == 30
    assert graph.call_counts["swapcontext", "coroutine"] == 6
    assert graph.call_counts["coroutine", "yield"] == graph.call_counts["coroutine", "step"] == 24
    assert graph.call_costs["swapcontext", "coroutine"]["AllocB"] == 2400
    assert graph.inclusive("main")["Ir"] < HEAVY
    assert unbalanced(graph) & {"main", "coroutines", "resume", "coroutine", "yield", "step"} == set()


def test_coroutines_may_switch_by_longjmp(record):
    graph = record("flows.c", "jumping_coroutines", flags=["-O1", "-U_FORTIFY_SOURCE"]).callgrind
    assert graph.call_counts["jumping_coroutine", "step"] == 8
    assert graph.inclusive("main")["Ir"] < HEAVY
    assert unbalanced(graph) & {"main", "jumping_coroutines", "jumping_coroutine", "hand_over"} == set()


def test_a_coroutine_starts_without_a_search_of_the_others(record):
    """With that search, this takes minutes."""
    graph = record("switches.c", "many", flags=["-O0"]).callgrind
    assert graph.call_counts["starter", "wait_for_ever"] == 100_000
    assert unbalanced(graph) & {"main", "many", "resume", "wait_for_ever", "yield"} == set()


def test_a_coroutine_yields_without_a_walk_of_its_frames(record):
    """With that walk, this takes minutes."""
    graph = record("switches.c", "deep", flags=["-O0"]).callgrind
    assert graph.call_counts["sink_in", "sink_in"] == 500_000
    assert unbalanced(graph) & {"main", "deep", "resume", "sink_in", "yield"} == set()


def test_a_recursion_a_million_calls_deep(record):
    graph = record("extremes.c", "deep", flags=["-O1"], options=["--main-stacksize=100000000"]).callgrind
    assert graph.call_counts["dive", "dive"] == 999_999
    assert graph.call_costs["deep", "dive"]["AllocB"] == graph.call_costs["dive", "dive"]["AllocB"] == 24
    assert unbalanced(graph) & {"main", "deep", "dive"} == set()


def test_a_loop_of_tail_calls_is_open_only_once(record):
    graph = record("extremes.c", "endless").callgrind
    assert graph.call_counts["ping", "pong"] == graph.call_counts["pong", "ping"] == 2_000_000
    assert graph.call_costs["ping", "pong"]["Ir"] < graph.call_costs["main", "endless"]["Ir"]


def test_unloaded_libraries_keep_their_names_and_lines(record, build):
    env = {
        name.upper(): str(build("calls/plugin.c", "-shared", "-fPIC", f"-DNAME={name}", name=f"{name}.so"))
        for name in ("first", "second")
    }
    run = record("extremes.c", "plugins", env=env)
    assert (
        run.callgrind.call_counts["plugins", "first"] == run.callgrind.call_counts["plugins", "second"] == 2
    )
    line = str(PROGRAMS / "calls/plugin.c"), line_of("calls/plugin.c", "the plugin's leak")
    assert run.callgrind.line_costs[line]["LeakB"] == 160
    assert [function["name"] for function in run.profile["call_graph"]["functions"]].count("first") == 1
    first, second = (
        {
            callee.partition("+")[2]: n
            for (_, callee), n in run.callgrind.call_counts.items()
            if prefix in callee
        }
        for prefix in ("first.so+", "second.so+")
    )
    assert first == second != {}


def heap_costs(costs):
    return costs["AllocB"], costs["AllocN"], costs["LeakB"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_blocks_are_charged_to_their_own_calls(record, level):
    run = record("heap.c", flags=[level, "-fno-builtin"])
    graph = run.callgrind
    assert graph.events == ["Ir", "AllocB", "AllocN", "LeakB"]
    assert heap_costs(graph.call_costs["leaks", "make"]) == (300, 3, 300)
    assert heap_costs(graph.call_costs["keeps", "make"]) == (500, 5, 0)
    assert heap_costs(graph.call_costs["main", "leaks"]) == (333, 6, 333)
    assert heap_costs(graph.call_costs["main", "frees"]) == (2800, 14, 0)
    assert heap_costs(graph.self_costs["carves"])[:2] == (77, 1)
    line = str(PROGRAMS / "calls/heap.c"), line_of("calls/heap.c", "the allocation")
    assert heap_costs(graph.line_costs[line]) == (1500, 15, 300)
    assert graph.totals["AllocB"] == run.log.usage.bytes
    assert graph.totals["LeakB"] == run.log.leaks["definite"].bytes + run.log.leaks["indirect"].bytes


def test_the_programs_own_allocator_gives_the_same_charges(record):
    graph = record("heap.c", flags=["-O0"], options=["--allocator=program"]).callgrind
    assert heap_costs(graph.call_costs["leaks", "make"])[:2] == (300, 3)
    assert heap_costs(graph.call_costs["main", "frees"]) == (2800, 14, 0)
    assert heap_costs(graph.self_costs["make"])[:2] == (1500, 15)


def test_leaks_that_are_suppressed_or_unknown_are_not_shown(record, tmp_path):
    (tmp_path / "make.supp").write_text("{\nmake\nMemcheck:Leak\nfun:malloc\nfun:make\n}\n")
    options = ["--leak-check=full", f"--suppressions={tmp_path}/make.supp"]
    assert record("heap.c", "leaks", flags=["-O0"], options=options).callgrind.totals["LeakB"] == 33
    assert (
        "LeakB" not in record("heap.c", "leaks", flags=["-O0"], options=["--leak-check=no"]).callgrind.events
    )


def test_the_profile_has_the_same_graph(record):
    run = record("heap.c", flags=["-O0"])
    functions, calls = (run.profile["call_graph"][key] for key in ("functions", "calls"))
    keys = {"instructions": "Ir", "allocated": "AllocB", "allocations": "AllocN", "leaked": "LeakB"}
    own, inclusive, counts = Counter(), Counter(), Counter()
    for function in functions:
        own.update({(function["name"], event): function.get(key, 0) for key, event in keys.items()})
    for call in calls:
        edge = functions[call["caller"]]["name"], functions[call["callee"]]["name"]
        inclusive.update({(edge, event): call.get(key, 0) for key, event in keys.items()})
        counts[edge] += call["count"]
    assert counts == run.callgrind.call_counts
    for ours, by_name in [(own, run.callgrind.self_costs), (inclusive, run.callgrind.call_costs)]:
        assert +ours == +Counter({(name, e): n for name, cost in by_name.items() for e, n in cost.items()})


def test_dumps_share_out_the_run(record):
    run = record("requests.c", "dumps", flags=["-O1"], options=["--callgrind-out-file=part"])
    parts = [parse_callgrind(run.folder / name) for name in ("part.1", "part.2", "part")]
    assert [part.call_counts["serve", "handle_request"] for part in parts] == [0, 4, 9]
    assert [part.totals["AllocB"] for part in parts] == [5000, 80, 180]
    assert parts[1].header["desc"] == "Trigger: Client Request: four\\x0arequests"
    assert parts[2].totals["LeakB"] == 5260
    assert not any(unbalanced(part) & {"main", "dumps", "serve"} for part in parts)
    whole = sum(function.get("instructions", 0) for function in run.profile["call_graph"]["functions"])
    assert sum(part.totals["Ir"] for part in parts) == whole


def test_monitor_commands(valgrind, build):
    exe = build("calls/extremes.c", "-O2")
    with valgrind.start("memlab", exe, "--call-graph=yes", "--instr-atstart=no", args=["serve"]) as server:

        def serve(n_requests):
            for _ in range(n_requests):
                server.stdin.write("x")
                server.stdin.flush()
                assert server.stdout.readline() == "done\n"

        def monitor(*words):
            return valgrind.native(find_program("vgdb"), f"--pid={server.pid}", *words).stdout

        serve(1)
        assert monitor("instrumentation") == "instrumentation: off\n"
        monitor("instrumentation", "on")
        assert monitor("status") == "1 thread(s) running.\n"
        serve(2)
        first = monitor("dump", "after", "two").removeprefix("call graph: ").strip()
        serve(3)
        monitor("zero")
        serve(4)
        run = server.finish()
    assert first.endswith(f"callgrind.out.{run.pid}.1")
    assert parse_callgrind(first).header["desc"] == "Trigger: dump after two"
    assert parse_callgrind(first).call_counts["serve", "answer"] == 2
    assert run.callgrind.call_counts["serve", "answer"] == 4
    assert run.callgrind.call_costs["main", "serve"]["AllocB"] == 4000


def test_a_checkpoint_has_the_graph_so_far(record):
    run = record("requests.c", "checkpoint", flags=["-O1"])
    graph = load_profile(run.folder / f"memlab.out.{run.pid}.0001")["call_graph"]
    names = [function["name"] for function in graph["functions"]]
    calls = {(names[call["caller"]], names[call["callee"]]): call for call in graph["calls"]}
    assert calls["serve", "handle_request"]["count"] == 4
    assert (calls["main", "checkpoint"]["allocated"], calls["main", "checkpoint"]["leaked"]) == (80, 80)
    assert run.callgrind.call_counts["serve", "handle_request"] == 13
    assert unbalanced(run.callgrind) == set()


def test_an_empty_graph_is_explained(record):
    run = record("requests.c", "plain", flags=["-O1"], options=["--toggle-collect=misspelt"])
    assert "no function named by --toggle-collect ran" in run.stderr


def test_without_the_option_requests_do_nothing(valgrind, build):
    run = valgrind.memlab(build("calls/requests.c", "-O1"), "--toggle-collect=serve", args=["dumps"])
    assert "--toggle-collect has no effect without --call-graph=yes" in run.stderr
    assert not list(run.folder.glob("callgrind*"))
