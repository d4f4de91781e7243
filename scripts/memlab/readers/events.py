# SPDX-License-Identifier: GPL-2.0-or-later
"""Reader of an event log (docs/event-log.md), a piece at a time."""

import json
import re
from collections.abc import Iterable, Iterator

from memlab.errors import MemlabError
from memlab.model import Ending, Frame, Profile
from memlab.readers.fields import DamagedError, Record, field, number, records, text
from memlab.readers.native import MAX_STACK_FRAMES, read_frames, read_process
from memlab.readers.replay import Account, Replay
from memlab.readers.source import batches_of_lines

VERSION = 1
_ADDRESS = re.compile(r"0x[0-9a-fA-F]+")
_EVENT = re.compile(r'\s*\{.*?"event"\s*:')


def is_event_log(head: str) -> bool:
    return bool(_EVENT.match(head)) or (len(head) > 2 and '{"event":'.startswith(head))


def read_events(pieces: Iterable[str], path: str) -> Profile:
    log = _Log(path)
    for line, event in _events(pieces):
        try:
            log.apply(event)
        except KeyError as error:
            raise _damaged(line, f"{error} is missing") from None
        except DamagedError as error:
            raise _damaged(line, error.problem) from None
    return log.finish()


def _damaged(line: int, problem: str) -> MemlabError:
    return MemlabError(f"the event log is damaged on line {line:,}: {problem}")


def _events(pieces: Iterable[str]) -> Iterator[tuple[int, Record]]:
    """Each with its line's number."""
    for first, lines, is_ended in batches_of_lines(pieces):
        try:
            yield from _parse(lines, first)
        except MemlabError:
            if is_ended:  # or else the writer was killed in this line, or is still writing it
                raise


def _parse(lines: list[str], first: int) -> Iterable[tuple[int, Record]]:
    try:
        events = json.loads(f"[{','.join(lines)}]")  # several times faster than a line at a time
        if len(events) == len(lines) and set(map(type, events)) <= {dict}:
            return enumerate(events, first)
    except (ValueError, RecursionError):
        pass
    return [(line, _parse_one(source, line)) for line, source in enumerate(lines, first) if source.strip()]


def _parse_one(source: str, line: int) -> Record:
    try:
        event = json.loads(source)
    except (ValueError, RecursionError):
        raise _damaged(line, "bad JSON") from None
    if not isinstance(event, dict):
        raise _damaged(line, "it is no object")
    return event


def _bad_address(key: str) -> DamagedError:
    return DamagedError(f"'{key}' must be text such as \"0x1f40\"")


class _Log:
    def __init__(self, path: str) -> None:
        self.path = path
        self.profile: Profile | None = None
        self.frames: dict[Frame, int] = {}
        self.heaps: dict[str, Replay] = {}
        self.accounts: dict[int, Account] = {}
        self.ms = 0

    def apply(self, event: Record) -> None:
        kind = event["event"]
        if not self.profile:
            self.profile = self._start(event)
        elif kind in ("alloc", "free", "realloc"):
            self._change(kind, event)
        elif kind == "stack":
            self._add_stack(event)
        elif kind == "end":
            self.ms, self.profile.ending = number(event, "ms"), Ending("finished")
        elif kind == "start":
            raise MemlabError("it holds several event logs; give each as a file of its own")
        else:
            self.profile.unknown_events += 1

    def _start(self, event: Record) -> Profile:
        if event["event"] != "start" or event.get("format") != "memlab-events":
            raise MemlabError("not an event log of memlab's, or its first line is missing")
        if (version := number(event, "version")) > VERSION:
            raise MemlabError(
                f"the event log has version {version} and this memlab reads {VERSION}; upgrade memlab"
            )
        return Profile(
            path=self.path,
            format="events",
            frames=[],
            heaps=[],
            process=read_process(field(event, "process", {})),
            ending=Ending("unfinished"),
            creator=text(event, "creator"),
            size_filter=(number(event, "min_size"), number(event, "max_size")),
        )

    def _add_stack(self, event: Record) -> None:
        if (stack_id := number(event, "id")) in self.accounts:
            raise DamagedError(f"an earlier line defines stack {stack_id} too")
        frames = read_frames(records(event, "frames"), "function")
        if len(frames) > MAX_STACK_FRAMES:
            raise MemlabError(f"a stack is deeper than the limit of {MAX_STACK_FRAMES:,} frames")
        stack = [self.frames.setdefault(frame, len(self.frames)) for frame in frames]
        name = text(event, "heap") or "malloc"
        heap = self.heaps.get(name) or self.heaps.setdefault(name, Replay(name))
        account = heap.add_stack(stack, text(event, "allocator"), field(event, "truncated", False))
        self.accounts[stack_id] = account

    def _change(self, kind: str, event: Record) -> None:
        address, stack = event["address"], event.get("stack", 0)
        size, thread, ms = event.get("size", 0), event.get("thread", 0), event.get("ms", 0)
        whole = type(size) is type(thread) is type(ms) is type(stack) is int
        if not (whole and type(address) is str and 0 <= size | thread | ms < 1 << 64):
            raise DamagedError("a field has the wrong type")
        if not (account := self.accounts.get(stack)):
            raise DamagedError(f"no earlier line defines stack {stack}")
        if address not in account.heap.blocks and not _ADDRESS.fullmatch(address):
            raise _bad_address("address")
        self.ms = ms
        if kind == "free":
            account.heap.free(account, address, size, thread, ms)
            return
        if kind == "realloc":
            if not _ADDRESS.fullmatch(old_address := text(event, "old_address")):
                raise _bad_address("old_address")
            old_size = number(event, "old_size")
            account.heap.free(None, old_address, old_size, thread, ms)
            account.reallocs += 1
            account.realloc_copied += min(size, old_size)
        account.heap.allocate(account, address, size, thread, ms)

    def finish(self) -> Profile:
        if not self.profile:
            raise MemlabError("the event log is truncated in its first line")
        heaps = sorted(self.heaps.values(), key=lambda heap: heap.name != "malloc") or [Replay("malloc")]
        self.profile.frames = list(self.frames)
        self.profile.heaps = [heap.finish() for heap in heaps]
        self.profile.elapsed_ms = self.ms
        return self.profile
