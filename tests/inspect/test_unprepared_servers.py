# SPDX-License-Identifier: GPL-2.0-or-later
"""Two inspections name what grows in Debian's redis-server, PostgreSQL and Python."""

import os
import pwd
import subprocess
import tempfile
from pathlib import Path

from support.inspecting import inspect, total, wait_until
from support.running import Process, environment


def biggest_gain(before, after):
    """The label of the holder at the top that has gained most, and its gain."""
    assert before["process"]["id"] == after["process"]["id"]
    old = {node["id"]: node["retained"] for node in before["holders"]["nodes"]}
    tops = (node for node in after["holders"]["nodes"] if "parent" not in node)
    return max((node["retained"] - old.get(node["id"], 0), node["label"]) for node in tops)


def test_redis(tmp_path):
    def ask(*words):
        return subprocess.check_output(["redis-cli", "-s", "socket", *words], cwd=tmp_path, text=True)

    words = ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""]
    with Process(words, tmp_path, environment()) as server:
        wait_until((tmp_path / "socket").exists)
        ask("ping")
        before = inspect("process", server.pid)
        ask("eval", "for i = 1, 10000 do redis.call('set', i, string.rep('x', 1000)) end", "0")
        counted = int(ask("info", "memory").partition("used_memory:")[2].split()[0])
        after = inspect("process", server.pid)
    gain, label = biggest_gain(before, after)
    assert "global 'server'" in label and 10_000_000 < gain < 12_000_000
    assert counted < total(after, "live") < counted + (2 << 20)  # redis does not count what Lua allocates
    assert total(after, "definite") == 0


def test_postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
    with tempfile.TemporaryDirectory() as folder:
        how = {}
        if os.getuid() == 0:  # the server refuses root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            how = dict(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        Process(
            [programs / "initdb", "--no-sync", "-A", "trust", "data"], folder, environment(), **how
        ).finish()
        words = [programs / "postgres", "--single", "-F", "-D", "data", "postgres"]
        with Process(words, folder, environment(), **how) as server:

            def run(statements):
                print(*statements, "select 'done'", sep="\n", file=server.stdin, flush=True)
                assert any('= "done"' in line for line in server.stdout)
                return inspect("process", server.pid)

            before = run([])
            after = run(f"prepare kept{i} as select '{'k' * 10_000}'::text" for i in range(200))
    gain, label = biggest_gain(before, after)
    # The contexts form one tree, which many variables point into.
    assert label.startswith("shared by") and "global '" in label and gain > 200 * 10_000


def test_python(tmp_path):
    script = "cache = []\nwhile True:\n print(flush=True)\n"
    script += " cache += ['x' * 900 + str(i) for i in range(int(input()))]"
    with Process(["/usr/bin/python3", "-c", script], tmp_path, environment()) as server:
        server.stdout.readline()
        before = inspect("process", server.pid)
        print(5000, file=server.stdin, flush=True)
        server.stdout.readline()
        after = inspect("process", server.pid)
    gain, label = biggest_gain(before, after)
    assert "anonymous mapping" in label and 5000 * 950 < gain < 5000 * 1000
