# SPDX-License-Identifier: GPL-2.0-or-later
"""`memlab serve` before the real Prometheus and the real pprof."""

import contextlib
import glob
import gzip
import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from memlab.live.channel import listeners
from memlab.serving.digest import LONGEST_LABEL, OTHER, digest
from memlab.serving.prometheus import exposition
from memlab.serving.public import public
from memlab.serving.watching import Reading, State
from support.paths import MEMLAB_COMMAND, ROOT, line_of
from support.profiles import profile, refusal, stack

SOURCE = "command/server.c"
RULES = ROOT / "examples/prometheus/memlab-rules.yml"
SECRET = "--password=hunter2"
SESSION_BYTES_IN_A_ROUND = 100 * 512
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(address):
    with DIRECT.open(address, timeout=60) as answer:
        return answer.read()


def eventually(find):
    for _ in range(1200):
        with contextlib.suppress(OSError):
            if found := find():
                return found
        time.sleep(0.1)
    pytest.fail("it never happened")


def samples_in(text):
    return [sample for family in text_string_to_metric_families(text.decode()) for sample in family.samples]


def figures(fleet, name, process, label="pid"):
    found = samples_in(get(f"{fleet.address}metrics"))
    return {
        each.labels[label]: each.value
        for each in found
        if each.name == name and each.labels["pid"] == str(process.pid)
    }


def serve(process, rounds):
    process.stdin.write("\n" * rounds)
    process.stdin.flush()
    assert [process.stdout.readline() for _ in range(rounds)] == ["served\n"] * rounds


@pytest.fixture(scope="module")
def fleet(build, valgrind, native):
    """Three idle servers, one for each way to record, which have served 10 rounds."""
    program, how = build(SOURCE), {"args": ["0", SECRET]}
    with (
        native.start(program, **how) as exact,
        native.start(program, "--sample=64K", **how) as sampled,
        valgrind.start("memlab", program, **how) as emulated,
    ):
        processes = [exact, sampled, emulated]
        for process in processes:
            serve(process, 10)
        words = ["serve", "--listen=0", "-d200ms", "--search-every=3s", *(each.pid for each in processes)]
        with valgrind.start(None, MEMLAB_COMMAND, args=words) as server:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
            found = SimpleNamespace(address=address, exact=exact, sampled=sampled, emulated=emulated)
            for process in processes:
                eventually(lambda process=process: figures(found, "memlab_lost_bytes", process))
            yield found
            server.terminate()
            assert server.finish().status == 0


@pytest.mark.parametrize("which", ["exact", "emulated"])
def test_metrics_have_the_holders_and_sites(fleet, which):
    process, size = getattr(fleet, which), 10 * SESSION_BYTES_IN_A_ROUND
    holders = figures(fleet, "memlab_holder_bytes", process, "holder")
    sites = figures(fleet, "memlab_site_live_bytes", process, "site")

    assert holders["g_sessions->next*"] == size
    assert sites[f"open_session (server.c:{line_of(SOURCE, '// the grower')})"] == size
    assert sum(sites.values()) == figures(fleet, "memlab_live_bytes", process, "heap")["malloc"]
    assert figures(fleet, "memlab_lost_bytes", process, "kind")["definite"] == 0


def test_estimates_are_marked(fleet):
    assert list(figures(fleet, "memlab_sample_bytes", fleet.sampled).values()) == [64 << 10]
    assert list(figures(fleet, "memlab_sample_bytes", fleet.exact).values()) == [0]


def pprof(address, *arguments, tmp_path):
    command = [max(glob.glob("/usr/lib/go*/pkg/tool/*/pprof")), "-top", "-unit=B", *arguments, address]
    env = {"PPROF_TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    text = subprocess.run(command, capture_output=True, text=True, check=True, env=env).stdout
    return {
        name: int(flat) for flat, name in re.findall(r"^ *(\d+)B? +\S+% +\S+% +\S+ +\S+% +(.*)$", text, re.M)
    }


def test_pprof_fetches_one_process_or_all(fleet, tmp_path):
    heap, size = f"{fleet.address}debug/pprof/heap", 10 * SESSION_BYTES_IN_A_ROUND
    one, two = f"{heap}?pid={fleet.exact.pid}", f"{heap}?pid={fleet.exact.pid}&pid={fleet.emulated.pid}"

    assert pprof(one, tmp_path=tmp_path)["open_session"] == size
    assert pprof(one, "-alloc_objects", tmp_path=tmp_path)["open_session"] == 1000
    assert pprof(two, tmp_path=tmp_path)["open_session"] == 2 * size
    assert pprof(heap, tmp_path=tmp_path)["open_session"] >= 2 * size
    assert size in pprof(one.replace("heap", "holders"), tmp_path=tmp_path).values()


def test_nothing_shows_arguments_or_addresses(fleet):
    pages = [get(f"{fleet.address}{path}") for path in ("", "metrics")]
    pages += [
        gzip.decompress(get(f"{fleet.address}debug/pprof/{kind}")) for kind in ("heap", "leaks", "holders")
    ]

    assert [page for page in pages if b"hunter2" in page or re.search(rb"0x[0-9a-f]{5}", page)] == []


@pytest.mark.parametrize(
    ("path", "status"), [("debug/pprof/heap?pid=1", 404), ("debug/pprof/heap?seconds=5", 400), ("x", 404)]
)
def test_bad_requests_are_refused(fleet, path, status):
    with pytest.raises(urllib.error.HTTPError) as refused:
        get(fleet.address + path)
    assert refused.value.code == status


def test_a_stopped_process_and_a_silent_client_delay_nobody(fleet):
    with socket.create_connection(("127.0.0.1", int(fleet.address.split(":")[2].strip("/")))):
        fleet.emulated.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: 0 in figures(fleet, "memlab_up", fleet.emulated).values())
            assert figures(fleet, "memlab_live_bytes", fleet.emulated) == {}
            assert list(figures(fleet, "memlab_up", fleet.exact).values()) == [1]
        finally:
            fleet.emulated.send_signal(signal.SIGCONT)
    eventually(lambda: figures(fleet, "memlab_live_bytes", fleet.emulated))


def test_the_hosts_processes_are_found(fleet):
    assert {fleet.exact.pid, fleet.sampled.pid, fleet.emulated.pid} <= set(listeners()) - {os.getpid()}


def test_prometheus_alerts_on_the_one_that_grows(fleet, valgrind, tmp_path):
    # Seconds stand in for the rules' 20 minutes.
    rules = re.sub(r"\b(\d+)m\b", lambda minutes: f"{int(minutes[1]) * 50}ms", RULES.read_text())
    (tmp_path / "rules.yml").write_text(rules)
    target = {"job_name": "memlab", "static_configs": [{"targets": [fleet.address.split("/")[2]]}]}
    pace = {"scrape_interval": "250ms", "evaluation_interval": "250ms"}
    config = {"global": pace, "rule_files": ["rules.yml"], "scrape_configs": [target]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        api = f"127.0.0.1:{spare.getsockname()[1]}"
    words = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={api}"]

    def ask(path):
        return json.loads(get(f"http://{api}/api/v1/{path}"))["data"]

    done = threading.Event()

    def grow():
        while not done.wait(0.1):
            serve(fleet.exact, 10)

    with valgrind.start(None, "prometheus", args=[*words, "--log.level=error"], folder=tmp_path):
        eventually(lambda: len(ask("query?query=memlab_live_bytes")["result"]) == 3)
        (grower := threading.Thread(target=grow)).start()
        try:
            alerts = eventually(lambda: ask("alerts")["alerts"])
        finally:
            done.set()
            grower.join()

    assert [(each["labels"]["alertname"], each["labels"]["pid"]) for each in alerts] == [
        ("MemlabSteadyGrowth", str(fleet.exact.pid))
    ]


def test_the_shipped_rules_tell_growth_from_a_cache_and_a_sawtooth(tmp_path):
    mib, minutes = 1 << 20, range(121)
    courses = {
        "grows": [minute * mib // 4 + minute % 7 * 9 * mib for minute in minutes],
        "levels-off": [round(500 * mib * (1 - 0.97**minute)) for minute in minutes],
        "sawtooth": [minute % 45 * 10 * mib for minute in minutes],
        "steps-once": [(minute > 100) * 900 * mib for minute in minutes],
    }
    series = [
        {"series": f'memlab_live_bytes{{program="{name}"}}', "values": " ".join(map(str, values))}
        for name, values in courses.items()
    ]
    series.append({"series": 'memlab_lost_bytes{program="leaks",kind="definite"}', "values": "0+20000x120"})
    series.append(
        {"series": 'memlab_lost_bytes{program="leaked",kind="definite"}', "values": "9000000+0x120"}
    )
    firing = [
        '{alertname="MemlabSteadyGrowth",program="grows"}',
        '{alertname="MemlabLeaking",program="leaks"}',
    ]
    check = {
        "expr": "count by (alertname, program) (ALERTS)",
        "eval_time": "120m",
        "exp_samples": [{"labels": labels, "value": 1} for labels in firing],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))

    done = subprocess.run(
        ["promtool", "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_labels_are_bounded_and_stay_text():
    odd = 'a"} 1\nmemlab_up{b="\\'
    names = [odd, "x" * 999, *(f"f{number}" for number in range(50))]
    stacks = [stack(f"{name} @/src/a.c:1", live=1000 - index) for index, name in enumerate(names)]
    shown = public(profile(*stacks, heap={"leak_checked": False}))
    reading = Reading(shown, digest(shown, 5), 0, 0)

    found = samples_in(exposition([State(7, True, reading)], 0))
    sites = [each.labels["site"] for each in found if each.name == "memlab_site_live_bytes"]
    assert len(sites) == 6 and sites[-1] == OTHER and len(sites[1]) == LONGEST_LABEL
    assert [each.name for each in found].count("memlab_up") == 1
    assert "memlab_lost_bytes" not in {each.name for each in found}


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--listen=here"], "not an address"), (["--top=0"], "from 1 to 100"), ([os.getpid()], "not run under")],
    ids=["address", "top", "pid"],
)
def test_bad_calls_are_refused(words, cause):
    assert cause in refusal("serve", *words)
