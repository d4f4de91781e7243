# SPDX-License-Identifier: GPL-2.0-or-later
"""Pairs the calls of one function in two builds, by what they allocated and where they stand."""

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


@dataclass(slots=True)
class Call:
    """One line of a function, with what was allocated through it."""

    place: int  # the line, or the address where there is no symbol
    frames: list[int]
    addresses: set[str]
    bytes: int = 0
    blocks: int = 0
    # These cost more to find, so they are known only where `plain_pairs` was not enough.
    callees: set[Hashable] = field(default_factory=set)
    sizes: set[int] = field(default_factory=set)  # each stack's smallest and largest block
    leaked: int = 0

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


def plain_pairs(old: Sequence[Call], new: Sequence[Call], is_settled: bool) -> _Pairs | None:
    """None if the function was edited. `is_settled` says that code after it kept its lines and addresses."""
    by_place = {call.place: index for index, call in enumerate(new)}
    in_place = {index: by_place[call.place] for index, call in enumerate(old) if call.place in by_place}
    if len(in_place) < max(len(old), len(new)) and is_settled and _is_same_code(old, new, in_place):
        # The two runs took different branches, so a call that only one of them made did not move.
        pairs = in_place
    elif len(old) == len(new) and len({b.place - a.place for a, b in zip(old, new, strict=True)}) == 1:
        pairs = {index: index for index in range(len(old))}
    else:
        return None
    has_moved = any(_figures_moved(old, new, pairs, attrgetter(name)) for name in ("amount", "mean_size"))
    return None if has_moved else pairs


def _is_same_code(old: Sequence[Call], new: Sequence[Call], in_place: _Pairs) -> bool:
    places = {address: call.place for call in old for address in call.addresses}
    return all(
        places.get(address, call.place) == call.place for call in new for address in call.addresses
    ) and all(not old[was].addresses.isdisjoint(new[now].addresses) for was, now in in_place.items())


def _figures_moved(
    old: Sequence[Call], new: Sequence[Call], pairs: _Pairs, figure: Callable[[Call], Hashable]
) -> bool:
    """Calls that were swapped leave the same lines behind. Equal figures by chance explain only a few."""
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
    return len(moved) >= 2 and 2 * len(moved) >= left


def _with_callees(key: Callable[[Call], Hashable]) -> Callable[[Call], Hashable]:
    return lambda call: None if (found := key(call)) is None else (found, frozenset(call.callees))


_SAME_AMOUNT = _with_callees(lambda call: call.amount)
_SAME_SIZES = _with_callees(lambda call: (min(call.sizes), max(call.sizes)) if call.sizes else None)
_SAME_COUNT = _with_callees(lambda call: call.blocks or None)


class Alignment:
    """The pairs of an edited function. The strongest evidence comes first; what none explains stays alone."""

    def __init__(self, old: Sequence[Call], new: Sequence[Call]) -> None:
        self.old, self.new = old, new
        self.pairs: _Pairs = {}
        for key in (_SAME_AMOUNT, lambda call: call.amount):
            self._pair(key, anywhere=True)
        # Of equal calls, one was added or removed.
        self._pair(_SAME_AMOUNT)
        self._pair_equals()
        self._pair(_SAME_SIZES, anywhere=True)
        self._pair(_SAME_SIZES)
        if not self.pairs:  # where sizes repeat exactly, a similar one is no evidence
            self._pair_similar_sizes()
        for key in (_with_callees(lambda call: 0), _SAME_COUNT):
            self._pair(key)
        self._pair_by_spacing()
        self._pair_unmoved()
        self._pair(lambda call: 0)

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

    def _pair_similar_sizes(self) -> None:
        """Only where neither call has another candidate."""
        old, new = (
            sorted((size, index) for index in left if (size := calls[index].mean_size))
            for calls, left in zip((self.old, self.new), self._left(), strict=True)
        )
        found = {}
        for size, was in old:
            low, high = (bisect_left(new, (bound, 0)) for bound in (size / _SIMILAR, size * _SIMILAR))
            if high == low + 1 and self.old[was].callees == self.new[new[low][1]].callees:
                found[was] = new[low][1]
        claims = Counter(found.values())
        self.pairs.update((was, now) for was, now in found.items() if claims[now] == 1)

    def _pair_by_spacing(self) -> None:
        """Pairs a call if only one new call is as far from the neighbours, or one of them, as it was."""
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
