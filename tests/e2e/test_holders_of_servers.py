# SPDX-License-Identifier: GPL-2.0-or-later
"""The holders of real programs that grow: redis-server and Python."""

import socket

from support.checkpoints import checkpoints_in, monitor
from support.holders import holders_of
from support.paths import find_program

KEYS = 10_000

GROWING_DICT = f"""
import os
cache = {{}}
for i in range({KEYS}):
    cache[f"key{{i}}"] = "x" * 1000 + str(i)
os._exit(0)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def add_keys(connection, first):
    for batch in range(first, first + KEYS, 1000):
        connection.write(b"".join(b"SET key:%d %s\r\n" % (i, b"v" * 500) for i in range(batch, batch + 1000)))
        connection.flush()
        assert connection.read(5000) == b"+OK\r\n" * 1000


def test_redis_holds_its_key_space_through_server(valgrind):
    port = free_port()
    settings = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with valgrind.start("memlab", find_program("redis-server"), args=settings) as redis:
        assert any("Ready to accept connections" in line for line in redis.stdout)
        with (
            socket.create_connection(("127.0.0.1", port), 60) as client,
            client.makefile("rwb") as connection,
        ):
            for first in (0, KEYS):
                add_keys(connection, first)
                monitor(redis, "checkpoint")
            connection.write(b"SHUTDOWN NOSAVE\r\n")
            connection.flush()
            redis.finish()

    profiles = checkpoints_in(redis.folder, f"memlab.out.{redis.pid}").values()
    before, after = (holders_of(profile).children[0] for profile in profiles)
    assert after["holders"][0] == "global 'server'"
    assert before["id"] == after["id"]
    assert after["retained"] - before["retained"] > 500 * KEYS
    path = after.heaviest_path()
    assert path[1]["label"].startswith("initServer")
    # Redis 8.0 has createObject inlined.
    assert path[-2]["label"].startswith(("createObject", "processInlineBuffer"))
    assert path[-1]["blocks"] > KEYS
    assert path[-1]["id"] == before.heaviest_path()[-1]["id"]


def test_a_python_dict_leads_through_its_table_to_keys_and_values(valgrind):
    run = valgrind.memlab("/usr/bin/python3", args=["-S", "-c", GROWING_DICT], env={"PYTHONMALLOC": "malloc"})
    holder = holders_of(run.profile).children[0]
    assert "global '_PyRuntime'" in holder["label"]
    *_, table, values = holder.heaviest_path()
    keys = table.children[1]
    assert table["blocks"] < 100
    assert values["bytes"] > 990 * KEYS
    assert min(keys["blocks"], values["blocks"]) > 0.99 * KEYS
    assert values["label"].startswith("PyUnicode_Concat")
