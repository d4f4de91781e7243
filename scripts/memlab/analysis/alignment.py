# SPDX-License-Identifier: GPL-2.0-or-later
"""Pairs the calls of one function in two builds, by what they allocated and where they stand."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

_Old = TypeVar("_Old")
_New = TypeVar("_New")
_Pairs = dict[int, int]  # from an index among the old calls to one among the new
_SIMILAR = 1.25  # two sizes that differ by less than this factor
_TELLING_SIZE = 256  # smaller sizes are often equal or similar by chance
_MOST_CANDIDATES = 16  # a call that resembles more than this many is not told apart by its size


@dataclass(slots=True)
class Call:
    """One line of a function, with what was allocated through it."""

    place: int  # the line, or the address where there is no symbol
    frames: list[int]
    addresses: set[str]
    bytes: int = 0
    blocks: int = 0
    leaked: int = 0
    # These cost more to find, so they are known only where `plain_pairs` was not enough.
    callees: set[Hashable] = field(default_factory=set)
    callers: set[int] = field(default_factory=set)  # frames
    sizes: set[int] = field(default_factory=set)  # each stack's smallest and largest block

    @property
    def amount(self) -> Hashable:
        return (self.bytes, self.blocks) if self.bytes or self.blocks else None

    @property
    def mean_size(self) -> float | None:
        """More work changes a call's amount, but seldom this."""
        return self.bytes / self.blocks if self.blocks else None


def pair_by(old: Mapping[_Old, Hashable], new: Mapping[_New, Hashable]) -> list[tuple[_Old, _New]]:
    """Items with one key pair in order, if both sides have equally many. The key None pairs nothing."""
    sides: dict[Hashable, tuple[list[_Old], list[_New]]] = defaultdict(lambda: ([], []))
    for was, key in old.items():
        sides[key][0].append(was)
    for now, key in new.items():
        sides[key][1].append(now)
    sides.pop(None, None)
    return [pair for a, b in sides.values() if len(a) == len(b) for pair in zip(a, b, strict=True)]


def plain_pairs(old: Sequence[Call], new: Sequence[Call], is_settled: bool, load: float) -> _Pairs | None:
    """None if the function was edited. `is_settled` says that code after it kept its lines and addresses."""
    by_place = {call.place: index for index, call in enumerate(new)}
    in_place = {index: by_place[call.place] for index, call in enumerate(old) if call.place in by_place}
    is_same_code = is_settled and _is_same_code(old, new, in_place)
    if is_same_code:
        # If the two runs took different branches, a call that only one of them made did not move.
        pairs = in_place
    elif len(old) == len(new) and len({b.place - a.place for a, b in zip(old, new, strict=True)}) == 1:
        pairs = {index: index for index in range(len(old))}
    else:
        return None
    if min(len(old), len(new)) < 2:
        return pairs
    if any(_figures_moved(old, new, pairs, attrgetter(name)) for name in ("amount", "mean_size")):
        return None
    return None if not is_same_code and _similar_calls_moved(old, new, pairs, load) else pairs


def _is_same_code(old: Sequence[Call], new: Sequence[Call], in_place: _Pairs) -> bool:
    places = {address: call.place for call in old for address in call.addresses}
    return all(
        places.get(address, call.place) == call.place for call in new for address in call.addresses
    ) and all(not old[was].addresses.isdisjoint(new[now].addresses) for was, now in in_place.items())


def _figures_moved(
    old: Sequence[Call], new: Sequence[Call], pairs: _Pairs, figure: Callable[[Call], Hashable]
) -> bool:
    """Whether calls have each other's old figures, as after a swap. One or two may be equal by chance."""
    same = {was: now for was, now in pairs.items() if figure(old[was]) == figure(new[now])}
    left = min(len(old), len(new)) - len(same)
    if left < 2:
        return False
    # When the input doubles, a buffer may get the size that another had.
    factors = [new[now].bytes / (old[was].bytes or 1) for was, now in pairs.items() if was not in same]
    if len(factors) == left and max(factors) < _SIMILAR * min(factors):
        return False
    kept = set(same.values())
    moved = pair_by(
        {was: figure(call) for was, call in enumerate(old) if was not in same},
        {now: figure(call) for now, call in enumerate(new) if now not in kept},
    )
    return (len(moved) >= 2 and 2 * len(moved) >= left) or any(_is_telling(old[was]) for was, _ in moved)


def _is_telling(call: Call) -> bool:
    """Whether another call is unlikely to have exactly this size by chance, as round sizes often do."""
    size = call.mean_size or call.bytes
    return size >= _TELLING_SIZE and bool(size % 64 and size % 50)


def _distance(old: Call, new: Call, load: float) -> float:
    """How far two calls differ in block size or number of blocks, as a factor.

    `load` is how many times as much work the new run did.
    """
    sizes = (old.mean_size or 0) / (new.mean_size or math.inf)
    if not sizes or bool(old.leaked) != bool(new.leaked):
        return math.inf
    # A call that runs once does so under any load.
    counts = 1 if old.blocks == new.blocks == 1 else old.blocks * load / new.blocks
    return max(sizes, 1 / sizes, counts, 1 / counts)


def _resembling(
    old: Mapping[int, Call], new: Mapping[int, Call], load: float
) -> list[tuple[float, int, int]]:
    """The distance and the two indexes of all calls that are similar, the closest first."""
    by_size = sorted((size, now) for now, call in new.items() if (size := call.mean_size))
    found = []
    for was, call in old.items():
        size = call.mean_size or 0
        low, high = (bisect_left(by_size, (bound, 0)) for bound in (size / _SIMILAR, size * _SIMILAR))
        for _, now in by_size[low:high] if high - low <= _MOST_CANDIDATES else ():
            if call.callees == new[now].callees and (distance := _distance(call, new[now], load)) < _SIMILAR:
                found.append((distance, was, now))
    return sorted(found)


def _similar_calls_moved(old: Sequence[Call], new: Sequence[Call], pairs: _Pairs, load: float) -> bool:
    """As `_figures_moved`, for runs whose figures never repeat exactly."""
    unlike = {was: now for was, now in pairs.items() if _distance(old[was], new[now], load) >= _SIMILAR}
    large = {was: old[was] for was in unlike if (old[was].mean_size or 0) >= _TELLING_SIZE}
    if len(large) < 2:
        return False
    found = _resembling(large, {now: new[now] for now in unlike.values()}, load)
    moved = min(len({was for _, was, _ in found}), len({now for _, _, now in found}))
    return moved >= max(2, len(unlike) - 1)


def _with_callees(key: Callable[[Call], Hashable]) -> Callable[[Call], Hashable]:
    return lambda call: None if (found := key(call)) is None else (found, frozenset(call.callees))


_SAME_AMOUNT = _with_callees(lambda call: call.amount)
_SAME_SIZES = _with_callees(lambda call: (min(call.sizes), max(call.sizes)) if call.sizes else None)
_SAME_COUNT = _with_callees(lambda call: call.blocks or None)
_LEAKS = _with_callees(lambda call: bool(call.leaked) or None)


class Alignment:
    """The pairs of an edited function. The strongest evidence comes first; what none explains stays alone."""

    def __init__(self, old: Sequence[Call], new: Sequence[Call], load: float) -> None:
        self.old, self.new = old, new
        self.pairs: _Pairs = {}
        for key in (_SAME_AMOUNT, lambda call: call.amount):
            self._pair(key, anywhere=True)
        # Several calls have the same amount, and one of them was added or removed.
        self._pair(_SAME_AMOUNT)
        self._pair_equals()
        self._pair(_SAME_SIZES, anywhere=True)
        self._pair(_SAME_SIZES)
        # Where most sizes repeat exactly, a similar one is no evidence.
        if 2 * len(self.pairs) < min(len(old), len(new)):
            self._pair_similar(load)
        self._pair(lambda call: call.leaked and _SAME_SIZES(call) or None, anywhere=True)
        certain = set(self.pairs)
        self._pair(_LEAKS)
        for key in (_with_callees(lambda call: 0), _SAME_COUNT):
            self._pair(key)
        self._pair_by_spacing()
        self._pair_unmoved()
        self._pair(lambda call: 0)
        self._part_if_callers_differ(self.pairs.keys() - certain)

    def _left(self) -> tuple[dict[int, int], dict[int, int]]:
        """The unpaired calls of each side, each with its gap: the old index of the paired call before it."""
        sides: tuple[dict[int, int], dict[int, int]] = ({}, {})
        to_old = ({was: was for was in self.pairs}, {now: was for was, now in self.pairs.items()})
        for calls, left, paired in zip((self.old, self.new), sides, to_old, strict=True):
            gap = -1
            for index in range(len(calls)):
                if index in paired:
                    gap = paired[index]
                else:
                    left[index] = gap
        return sides

    def _pair(self, key: Callable[[Call], Hashable], *, anywhere: bool = False) -> None:
        """Edits seldom reorder calls, so weak evidence counts only between the same paired neighbours."""
        old, new = (
            {
                index: None if (found := key(calls[index])) is None else (found, anywhere or gap)
                for index, gap in left.items()
            }
            for calls, left in zip((self.old, self.new), self._left(), strict=True)
        )
        self.pairs.update(pair_by(old, new))

    def _pair_equals(self) -> None:
        """Any of several equal calls will do, but one that leaks as before comes first."""
        for key in (lambda call: (_SAME_AMOUNT(call), call.leaked), _SAME_AMOUNT):
            old, new = self._left()
            waiting = defaultdict(list)
            for was in reversed(old):
                waiting[key(self.old[was])].append(was)
            for now in new:
                if self.new[now].amount and (equals := waiting[key(self.new[now])]):
                    self.pairs[equals.pop()] = now

    def _pair_similar(self, load: float) -> None:
        """If a call resembles several, a wrong choice among them makes only a small false change."""
        old, new = self._left()
        found = _resembling({was: self.old[was] for was in old}, {now: self.new[now] for now in new}, load)
        # Calls that kept their order agree on how many calls were added before them.
        votes = Counter(now - was for _, was, now in found)
        taken = set()
        for _, was, now in sorted(found, key=lambda each: -votes[each[2] - each[1]]):
            if was not in self.pairs and now not in taken:
                self.pairs[was] = now
                taken.add(now)

    def _part_if_callers_differ(self, doubtful: set[int]) -> None:
        """Without symbols, neighbouring calls may be in different functions. Only their callers show that."""
        old_at, new_at = (
            {frame: index for index, call in enumerate(calls) for frame in call.frames}
            for calls in (self.old, self.new)
        )
        pairs = dict(self.pairs)
        for was in doubtful:
            expected = {pairs.get(old_at.get(frame, -1)) for frame in self.old[was].callers}
            found = {new_at.get(frame) for frame in self.new[pairs[was]].callers}
            if expected and None not in expected and expected.isdisjoint(found):
                del self.pairs[was]

    def _pair_by_spacing(self) -> None:
        """Pairs a call with the only new one that has kept its distance from the call before or after it."""
        old, new = self._left()
        free = {self.new[now].place: now for now in new}
        following: dict[int, int] = {}
        for was in reversed(old):
            following[was] = following.get(was + 1, was + 1)
        for was, before in old.items():
            if before in self.pairs and following[was] in self.pairs:
                shifts = (
                    self.new[self.pairs[at]].place - self.old[at].place for at in (before, following[was])
                )
                places = {self.old[was].place + shift for shift in shifts} & free.keys()
                if len(places) == 1 and self.old[was].callees & self.new[free[min(places)]].callees:
                    self.pairs[was] = free.pop(min(places))

    def _pair_unmoved(self) -> None:
        """If no call has moved, those that kept their line and address are the same."""
        if all(self.old[was].place == self.new[now].place for was, now in self.pairs.items()):
            self._pair(lambda call: (call.place, min(call.addresses)))
