# SPDX-License-Identifier: GPL-2.0-or-later
"""Real programs that grow, examined as the guide does it: checkpoints from outside, and then one report."""

import signal
import socket

import pytest

from support.checkpoints import checkpoints_of, total
from support.paths import MEMLAB_COMMAND, PROGRAMS, find_program

N_ROUNDS = 8
KEYS_PER_ROUND = 2000
VALUE_SIZE = 500
ENTRY_MAKERS = ("dictAddRaw", "dictInsertAtPosition")  # in Redis 7.0 and 8.0


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def add_keys(connection, first):
    keys = range(first, first + KEYS_PER_ROUND)
    command = b"*3\r\n$3\r\nSET\r\n$14\r\nsession:%06d\r\n$%d\r\n%s\r\n"
    connection.write(b"".join(command % (key, VALUE_SIZE, b"x" * VALUE_SIZE) for key in keys))
    connection.flush()
    assert {connection.readline() for _ in keys} == {b"+OK\r\n"}


def kill(process):
    """As the kernel would, so that only the checkpoints are left."""
    process.send_signal(signal.SIGKILL)
    return process.finish()


@pytest.fixture(scope="module")
def redis(valgrind):
    port = unused_port()
    args = ["--bind", "127.0.0.1", "--port", port, "--save", ""]
    with valgrind.start("memlab", find_program("redis-server"), "-q", args=args) as server:
        assert any("Ready to accept connections" in line for line in server.stdout)
        with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
            connection = client.makefile("rwb")
            for round_number in range(N_ROUNDS):
                add_keys(connection, round_number * KEYS_PER_ROUND)
                valgrind.native(MEMLAB_COMMAND, "checkpoint", server.pid)
        return kill(server)


@pytest.fixture(scope="module")
def python(valgrind):
    script = PROGRAMS / "checkpoints/growing_dict.py"
    env = {"PYTHONMALLOC": "malloc"}
    with valgrind.start("memlab", "/usr/bin/python3", "-q", args=["-S", script], env=env) as service:
        assert service.stdout.readline() == "ready\n"
        for _ in range(N_ROUNDS):
            print(file=service.stdin, flush=True)
            assert service.stdout.readline()
            valgrind.native(MEMLAB_COMMAND, "checkpoint", service.pid)
        return kill(service)


def fastest_growers(valgrind, run, *options):
    """From the report's section on growth: the first holder and the first site, each on one line."""
    text = valgrind.native(
        MEMLAB_COMMAND, "report", *options, *sorted(run.folder.glob("memlab.out.*"))
    ).stdout
    section = text.partition("Steady growth:")[2].partition("\n\n")[0]
    assert f"over {N_ROUNDS} checkpoints" in section, text
    by_holder, by_site = section.partition("by holder")[2].split("by site")
    return (" ".join(part.split("/s ")[1].split()) for part in (by_holder, by_site))


def nodes_with(profile, n_blocks):
    """The holder nodes that have so many blocks, give or take the few that something else points at too."""
    return [node for node in profile["holders"]["nodes"] if abs(node.get("blocks", 0) - n_blocks) < 50]


def test_the_report_names_the_key_space_of_redis(valgrind, redis):
    holder, site = fastest_growers(valgrind, redis, "--alloc-fn", "^z.*alloc")
    assert "global 'server'" in holder
    assert "from initServer" in holder
    nodes = nodes_with(checkpoints_of(redis)[N_ROUNDS], N_ROUNDS * KEYS_PER_ROUND)
    (entries,) = (node for node in nodes if node["label"].startswith(ENTRY_MAKERS))
    assert f"{entries['blocks']:,} linked blocks from {entries['label'].split()[0]}" in holder
    assert site.startswith("_sds")
    assert "processMultibulkBuffer" in site


def test_each_checkpoint_of_redis_accounts_for_the_keys_so_far(redis):
    profiles = checkpoints_of(redis)
    assert list(profiles) == list(range(1, N_ROUNDS + 1))
    for number, profile in profiles.items():
        n_keys = number * KEYS_PER_ROUND
        (entries,) = (node for node in nodes_with(profile, n_keys) if node["label"].startswith(ENTRY_MAKERS))
        assert n_keys * VALUE_SIZE < entries["retained"] < n_keys * (VALUE_SIZE + 100)
        assert total(profile, "definite") == total(profile, "indirect") == 0


def test_the_report_names_the_dict_of_python_and_not_its_bounded_cache(valgrind, python):
    holder, site = fastest_growers(valgrind, python)
    assert "global '_PyRuntime'" in holder
    assert "blocks from PyByteArray_Resize" not in holder
    profile = checkpoints_of(python)[N_ROUNDS]
    n_entries = N_ROUNDS * KEYS_PER_ROUND
    values = max(nodes_with(profile, n_entries), key=lambda node: node["bytes"])
    assert values["bytes"] > (n_entries - 50) * VALUE_SIZE
    assert f"{values['blocks']:,} blocks from {values['label']}" in holder

    assert site.split()[0] == values["label"].split()[0], "the site and the holder name one call"
    assert total(profile, "definite") == 0
