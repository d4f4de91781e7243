#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Inspects a busy threaded server and attaches to it again and again, and kills memlab at random instants."""

import argparse
import json
import os
import random
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS), str(TESTS.parent / "scripts")]

from support.compiling import Compiler  # noqa: E402
from support.inspecting import (  # noqa: E402
    CART,
    INSPECTOR,
    LOST,
    SESSION,
    Shop,
    retained_by,
    total,
    wait_until,
)
from support.paths import BUILD  # noqa: E402
from support.running import Process, environment  # noqa: E402

REQUESTS = {"process": 32, "attach": 520}  # about as many as a whole run makes


class Harassment:
    """It runs memlab-inspector itself, as killing the command around it would prove less."""

    def __init__(self, shop, seed):
        self.shop, self.random = shop, random.Random(seed)
        self.n_sessions, self.n_signals, self.n_killed = 100, 0, 0
        for line in ("open 100", "lose 7", "churn 3"):
            shop.tell(line)

    def _run(self, verb, is_killed, **how):
        """Gives None after a kill, which comes at a random one of its requests to ptrace."""
        when = self.random.randint(1, REQUESTS[verb])
        killer = (
            ["strace", "-o", "/dev/null", "-e", f"inject=ptrace:signal=KILL:when={when}"] if is_killed else []
        )
        with Process([*killer, INSPECTOR, verb, self.shop.pid], "/", environment(), **how) as inspector:
            for _ in range(5):
                time.sleep(self.random.random() * 0.005)
                self.shop.send_signal(signal.SIGRTMIN + 1)
                self.n_signals += 1
            stdout, stderr = inspector.communicate()
        if inspector.returncode == -signal.SIGKILL and is_killed:
            self.n_killed += 1
            return None
        assert inspector.returncode == 0, stderr
        return stdout or "done"

    def _check_profile(self, profile):
        assert retained_by(profile, "shop") == self.n_sessions * (CART + SESSION)
        assert total(profile, "definite") == 7 * LOST, total(profile, "definite")

    def _check_server(self):
        wait_until(lambda: self.shop.tell("signals") == self.n_signals and self.shop.tell("hooks") == 0)
        rounds = self.shop.tell("rounds")
        wait_until(lambda: self.shop.tell("rounds") > rounds + 3)
        assert self.shop.tell("faults") == 0

    def inspect(self, is_killed):
        if text := self._run("process", is_killed):
            self._check_profile(json.loads(text))
        self._check_server()

    def attach(self, is_killed):
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with ours, theirs:
            if self._run("attach", is_killed, stdout=theirs):
                with socket.socket(fileno=socket.recv_fds(ours, 100, 1)[1][0]) as recording:
                    self._record(recording)
        self._check_server()

    def _record(self, recording):
        """One in three is left without a word, as by a memlab that dies, and one while it writes."""
        assert self.shop.tell("hooks") == 2
        self.shop.tell("open 5")
        self.n_sessions += 5
        ending = self.random.randrange(3)
        with open(os.memfd_create("profile"), "rb") as file:
            if ending:
                socket.send_fds(recording, [b"profile full"], [file.fileno()])
            if ending == 2:
                assert (answer := recording.recv(1000)).startswith(b"ok"), answer
                file.seek(0)
                profile = json.load(file)
                assert total(profile, "definite") == 7 * LOST, total(profile, "definite")
                assert sum(each.get("live") == 5 * CART for each in profile["heaps"][0]["stacks"]) == 1
            else:
                time.sleep(self.random.random() * 0.01)
                self.n_killed += 1


def harass(program, folder, count, seed, verbs=("inspect", "attach")):
    """Every second run is killed, unless it ends first. Gives how many were cut short."""
    with Shop(program, folder) as shop:
        harassment = Harassment(shop, seed)
        for number in range(count):
            for verb in verbs:
                getattr(harassment, verb)(is_killed=number % 2 == 1)
        harassment.inspect(is_killed=False)
        return harassment.n_killed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="of inspections, and of attaches")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=("inspect", "attach"))
    args = parser.parse_args()
    verbs = [args.only] if args.only else ["inspect", "attach"]
    with tempfile.TemporaryDirectory() as folder:
        n_killed = harass(
            Compiler(BUILD / "programs")("inspect/shop.cpp"), folder, args.count, args.seed, verbs
        )
    print(f"{args.count} of each, {n_killed} cut short; the server runs on with right answers")


if __name__ == "__main__":
    main()
