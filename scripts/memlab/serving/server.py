# SPDX-License-Identifier: GPL-2.0-or-later
"""The HTTP side: /metrics, and pprof's paths."""

import contextlib
import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from prometheus_client import CONTENT_TYPE_LATEST

from memlab.analysis.caveats import caveats
from memlab.analysis.merge import merge
from memlab.analysis.view import View
from memlab.errors import MemlabError
from memlab.exports.pprof import encode_pprof
from memlab.metrics import METRICS, Metric
from memlab.serving.prometheus import exposition
from memlab.serving.watching import Fleet, State

_TEXT = "text/plain; charset=utf-8"
# The names and the order are those of Go's heap profiles, which collectors expect.
_HEAP_TYPES = {
    "alloc_objects": METRICS["allocations"],
    "alloc_space": METRICS["allocated"],
    "inuse_objects": Metric("live_blocks", "count", "live blocks"),
    "inuse_space": METRICS["live"],
}
_PPROF = "/debug/pprof/"
# By the end of the path: the sample types, the default one, and whether it takes a search.
_PROFILES = {
    "heap": (_HEAP_TYPES, "inuse_space", False),
    "allocs": (_HEAP_TYPES, "alloc_space", False),
    "leaks": ({"leaked": METRICS["leaked"], "possible": METRICS["possible"]}, "leaked", True),
    "holders": ({"retained": METRICS["retained"]}, "retained", True),
}


class _RefusalError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        self.status, self.reason = status, reason


def _pprof(kind: str, states: list[State], query: dict[str, list[str]]) -> bytes:
    if "seconds" in query:
        raise _RefusalError(
            HTTPStatus.BAD_REQUEST, "there is no 'seconds'; give pprof two profiles and -diff_base"
        )
    types, default, needs_search = _PROFILES[kind]
    chosen = [each for each in states if str(each.pid) in query.get("pid", [str(each.pid)])]
    if not chosen:
        raise _RefusalError(HTTPStatus.NOT_FOUND, "no such process is served; / lists them")
    readings = [each.searched if needs_search else each.latest for each in chosen]
    if not (profiles := [each.profile for each in readings if each]) or len(profiles) < len(chosen):
        raise _RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, "no search has run yet")
    try:
        view = View(merge(profiles)).for_metric(types[default])
        view.profile.require(view.heap, types[default])
    except MemlabError as error:
        raise _RefusalError(HTTPStatus.CONFLICT, str(error)) from None
    known = {name: metric for name, metric in types.items() if metric.name in view.heap.columns}
    return encode_pprof(view, known, default, caveats(view))


def _index(states: list[State]) -> str:
    lines = ["/metrics", *(f"{_PPROF}{kind}[?pid=PID]" for kind in _PROFILES), ""]
    lines += [f"{each.pid} {each.latest.digest.program}" for each in states if each.latest]
    return "\n".join(lines) + "\n"


class _Handler(BaseHTTPRequestHandler):
    server: "Server"
    timeout = 30  # for a client that sends or reads nothing

    def do_GET(self) -> None:
        try:
            status, (kind, body) = HTTPStatus.OK, self._answer()
        except _RefusalError as refusal:
            status, kind, body = refusal.status, _TEXT, f"{refusal.reason}\n".encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("X-Go-Pprof", "1")  # pprof then shows the reason for a refusal
            self.end_headers()
            self.wfile.write(body)

    def _answer(self) -> tuple[str, bytes]:
        address, fleet = urlsplit(self.path), self.server.fleet
        if address.path == "/metrics":
            return CONTENT_TYPE_LATEST, exposition(fleet.states, fleet.n_left_out)
        if (kind := address.path.removeprefix(_PPROF)) in _PROFILES:
            return "application/octet-stream", _pprof(kind, fleet.states, parse_qs(address.query))
        if address.path in ("/", _PPROF):
            return _TEXT, _index(fleet.states).encode()
        raise _RefusalError(HTTPStatus.NOT_FOUND, "there is no such page; / lists them")

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each scrape would bury the warnings."""


class Server(ThreadingHTTPServer):
    def __init__(self, host: str, port: int, fleet: Fleet) -> None:
        self.fleet = fleet
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
