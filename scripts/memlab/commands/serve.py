# SPDX-License-Identifier: GPL-2.0-or-later
"""Offer the heaps of running programs to Prometheus and pprof, over HTTP.

Without a PID, it serves every process under memlab that it may ask. A request
gets the figures that were last read, so it never reaches a program.
"""

import argparse
import gc
import re
import signal
import threading

from memlab.commands import arguments
from memlab.errors import EXIT_OK, MemlabError
from memlab.reports.output import warn
from memlab.serving.watching import Fleet, Settings
from memlab.units import parse_count, parse_duration

EXAMPLES = """\
  memlab serve
  memlab serve 1234 --listen 0.0.0.0:9787 --search-every 1h
  go tool pprof -top 'http://127.0.0.1:9787/debug/pprof/heap?pid=1234'
"""
_LOOPBACK = "127.0.0.1"
_MOST_LABELS = 100
_SHORTEST_INTERVAL_MS = 100


def _parse_address(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:(?:\[(.+)\]|([^:]*)):)?([0-9]{1,5})", text.strip())
    if not found or int(found[3]) > 0xFFFF:
        raise MemlabError(f"'{text}' is not an address such as 9787, 0.0.0.0:9787 or [::1]:9787")
    return found[1] or found[2] or _LOOPBACK, int(found[3])


def _parse_search_interval(text: str) -> float | None:
    return None if text == "never" else parse_duration(text) / 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [PID...]"
    count = arguments.argument(parse_count)
    parser.add_argument("pids", metavar="PID", nargs="*", type=count, help="serve only these processes")
    parser.add_argument(
        "--listen",
        metavar="[HOST:]PORT",
        type=arguments.argument(_parse_address),
        default="9787",
        help=f"where to listen [{_LOOPBACK}:9787]",
    )
    parser.add_argument(
        "-d",
        "--interval",
        metavar="TIME",
        type=arguments.argument(parse_duration),
        default="15s",
        help="between two readings of a process's counters [15s]",
    )
    parser.add_argument(
        "--search-every",
        metavar="TIME",
        type=arguments.argument(_parse_search_interval),
        default="10m",
        help="between two searches for its leaks and holders, or never [10m]",
    )
    parser.add_argument(
        "-n", "--top", metavar="N", type=count, default=10, help="holders and sites for each process [10]"
    )


def run(args: argparse.Namespace) -> int:
    from memlab.serving.server import Server  # so that --help needs no Prometheus client

    if not 1 <= args.top <= _MOST_LABELS:
        raise MemlabError(f"--top must be from 1 to {_MOST_LABELS}, as each is a series in Prometheus")
    if args.interval < _SHORTEST_INTERVAL_MS:
        raise MemlabError(f"--interval must be at least {_SHORTEST_INTERVAL_MS}ms")
    gc.enable()  # this command runs for months
    fleet = Fleet(args.pids, Settings(args.interval / 1000, args.search_every, args.top))
    host, port = args.listen
    try:
        server = Server(host, port, fleet)
    except OSError as error:
        raise MemlabError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=server.shutdown).start())
    threading.Thread(target=fleet.keep_watching, daemon=True).start()
    with server:
        warn(f"serving http://{f'[{host}]' if ':' in host else host}:{server.server_port}/")
        server.serve_forever()
    return EXIT_OK
