# SPDX-License-Identifier: GPL-2.0-or-later
"""Connects to the socket on which a process under memlab takes requests."""

import contextlib
import ctypes
import os
import re
import socket
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from memlab.live.processes import all_pids, live_thread, own_pid, read_proc

_NAME = re.compile(r" @(memlab-([0-9]{1,9})-[0-9a-f]+)$", re.M)
_CREDENTIALS = struct.Struct("iII")


def _new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)


def _socket_in_network_of(thread: str) -> socket.socket:
    with open(f"/proc/{thread}/ns/net", "rb") as network:
        if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), 0) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return _new_socket()


def _sockets(viewer: str) -> list[tuple[str, int]]:
    """The names in the viewer's network, each with the pid that it gives."""
    return [(name, int(pid)) for name, pid in _NAME.findall(read_proc(f"{viewer}/net/unix"))]


def _names(viewer: str, pid: int) -> list[str]:
    inside = own_pid(pid)
    return sorted({name for name, named in _sockets(viewer) if named == inside})


def _candidates(pid: int) -> Iterator[tuple[socket.socket, str]]:
    """A socket's name holds only within one network namespace: ours, or that of the process's container."""
    ours = _names("self", pid)
    for name in ours:
        yield _new_socket(), name
    thread = live_thread(pid)
    for name in _names(thread, pid):
        if name not in ours:
            # Entering a namespace changes the thread that does it, so a thread is spent on that.
            with ThreadPoolExecutor(1) as helper:
                yield helper.submit(_socket_in_network_of, thread).result(), name


def connect(pid: int) -> socket.socket | None:
    """None if it has no socket. Raises BlockingIOError if too many callers are waiting already."""
    for channel, name in _candidates(pid):
        with contextlib.ExitStack() as cleanup, contextlib.suppress(ConnectionError):
            cleanup.enter_context(channel)
            channel.connect(f"\0{name}")
            # Processes in two containers can have one pid, and anybody can choose a name.
            peer = channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            if _CREDENTIALS.unpack(peer)[0] == pid:
                cleanup.pop_all()
                return channel
    return None


def is_listening(pid: int) -> bool:
    """Without a call, so the process does not notice."""
    return bool(_names("self", pid) or _names(live_thread(pid), pid))


def listeners() -> list[int]:
    """All the processes that have a socket, in any container that we can see into."""
    by_network: dict[int, set[int]] = {}
    found = []
    for pid in all_pids():
        # A network's table of sockets has an inode of its own, which anybody may see.
        with contextlib.suppress(OSError):
            viewer = live_thread(pid)
            network = os.stat(f"/proc/{viewer}/net/unix").st_ino
            if network not in by_network:
                by_network[network] = {named for _, named in _sockets(viewer)}
            if by_network[network] and own_pid(pid) in by_network[network]:
                found.append(pid)
    return found
