# SPDX-License-Identifier: GPL-2.0-or-later
"""Real servers, recorded natively: nginx, whose workers give up root, and redis, which forks to save."""

import os
import signal
import socket

from support.checkpoints import checkpoints_in, total
from support.holders import holders_of
from support.lifetime import eventually
from support.native import children_of, memlab, start_in_namespaces
from support.paths import find_program
from support.running import load_profile

NAMES = ["--memlab-out-file=out", "--massif-out-file=/dev/null"]
KEYS = 2000

NGINX = """
daemon off; user nobody nogroup; worker_processes 2; pid pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen unix:socket; return 200 hello; }
}
"""


def connection_to(path):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(60)
    # A socket's path may be too long for its address.
    folder = os.open(path.parent, os.O_PATH)
    eventually(lambda: client.connect_ex(f"/proc/self/fd/{folder}/{path.name}") == 0)
    os.close(folder)
    return client


def test_the_workers_of_nginx_write_their_files_as_nobody(native, tmp_path):
    (tmp_path / "nginx.conf").write_text(NGINX)
    steps = ["-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    nginx = find_program("/usr/sbin/nginx")
    with start_in_namespaces(native, nginx, *NAMES, steps=steps, folder=tmp_path) as master:
        with connection_to(tmp_path / "socket") as client:
            client.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            assert client.recv(4096).endswith(b"hello")
            eventually(lambda: len(list(tmp_path.glob("out.*.live"))) == 2)
            workers = [int(path.name.split(".")[1]) for path in tmp_path.glob("out.*.live")]
            for worker in workers:
                memlab("checkpoint", worker, folder="/")
        assert len(children_of(master.pid)) == 3
        os.kill(master.pid, signal.SIGQUIT)
        run = master.finish()
    assert run.status == 0 and "Warning" not in run.stderr and "[alert]" not in run.stderr
    assert not list(tmp_path.glob("*.live"))
    for worker in workers:
        profile = load_profile(tmp_path / f"out.{worker}.0001")
        assert any("ngx_" in child["label"] for child in holders_of(profile).children)
        assert load_profile(tmp_path / f"out.{worker}")["ending"] == {"kind": "exit", "status": 0}


def test_redis_saves_in_the_background_while_checkpoints_are_taken(native):
    settings = ["--port", "0", "--unixsocket", "socket", "--save", ""]
    redis = native.start(find_program("redis-server"), *NAMES, "--checkpoint-every=100ms", args=settings)
    with redis, connection_to(redis.folder / "socket") as client, client.makefile("rwb") as stream:
        stream.write(b"".join(b"SET key%d %s\r\n" % (key, b"x" * 500) for key in range(KEYS)))
        stream.write(b"BGSAVE\r\n")
        stream.flush()
        assert [stream.readline() for _ in range(KEYS + 1)][-1] == b"+Background saving started\r\n"
        assert any("Background saving terminated with success" in line for line in redis.stdout)
        memlab("checkpoint", redis.pid, folder="/")
        client.sendall(b"SHUTDOWN NOSAVE\r\n")
        run = redis.finish()
    assert run.status == 0 and "Warning" not in run.stderr and "unmatched pid" not in run.stdout
    *_, last = checkpoints_in(run.folder, "out").values()
    largest = holders_of(last).children[0]
    assert largest["holders"][0] == "global 'server'" and largest["retained"] > 500 * KEYS
    [saver] = [
        each
        for each in map(load_profile, run.folder.glob("out.*"))
        if each["process"].get("forked_from") and "status" in each["ending"]
    ]
    assert total(saver, "live") > 500 * KEYS
