"""Makes the claims of `hetero.compiler.races.claims` for a kernel that is interpreted."""

import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.compiler.faults import Fault
from hetero.compiler.races import claims
from hetero.compiler.races.accesses import Kind
from hetero.compiler.races.claims import Ledger, Scale, Site, Watched
from hetero.interpreter.rewrite import runs_rewritten
from hetero.language.groups import ITEM_BITS
from hetero.language.kernel import built_in, is_built_in

built_in(globals(), plain=True)

WHOLE_GROUP = 2**ITEM_BITS - 1


class Watcher:
    """Who is running, and the shadow memory of the launch, if it has any."""

    def __init__(self, ledger: Ledger | None, shadow: NDArray[Any], scalars: Iterator[int]) -> None:
        self.key = self.phase = 0
        """What faults are filed under, and how many barriers the group has passed."""
        self.in_groups = False
        self._ledger, self._shadow = ledger, shadow
        self.scale = Scale(*(next(scalars) if ledger else 0 for _ in Scale._fields))
        self._places = {
            x: [next(scalars) for _ in range(claims.scalars_of(x))]
            for x in (ledger.arrays if ledger else ())
        }

    def argument(self, number: int) -> "Claimant | None":
        """For one of the kernel's arrays, if that is watched."""
        found = (x for x in self._places if x.number == number)
        return next((self._claimant(x, self._places[x], self._shadow) for x in found), None)

    def local(self, size: int) -> "Claimant | None":
        """For a local array that the kernel is making now, if that is watched."""
        found = (x for x in self._places if x.span and x.span[:2] == _line())
        return next((self._claimant(x, (0, 0), np.zeros(size, np.uint64)) for x in found), None)

    def note_shared_store(self) -> None:
        self._shadow[claims.SHARING] = self.scale.floor

    def _claimant(self, array: Watched, places: Sequence[int], words: NDArray[Any]) -> "Claimant":
        assert self._ledger
        return Claimant(self, self._ledger, array, places, words)


WATCHER: ContextVar[Watcher] = ContextVar("watcher")


class Claimant:
    """Claims the cells of one array."""

    def __init__(
        self,
        watcher: Watcher,
        ledger: Ledger,
        array: Watched,
        places: Sequence[int],
        words: NDArray[Any],
    ) -> None:
        self._watcher, self._ledger, self._array = watcher, ledger, array
        self._places, self._words = places, words
        self._sites = ledger.sites_with(array.number)

    def claim(self, verb: str, offset: int, value: np.generic | None = None) -> None:
        """Raise a `Fault` if an access to the element at `offset` races with an earlier one."""
        watcher, ledger, array, scale = (
            self._watcher,
            self._ledger,
            self._array,
            self._watcher.scale,
        )
        key, item = divmod(watcher.key, 2**ITEM_BITS) if watcher.in_groups else (watcher.key, 0)
        alone = item == WHOLE_GROUP
        if (array.shape and alone) or not (site := self._site(verb)):
            return
        actor = ledger.actor(scale, key, watcher.phase - alone, 0 if alone else item)
        bits = _bits(value) if site.kind == Kind.STORE else ()
        claim = ledger.claim(scale, actor, self._sites.index(site), site.kind, bits)
        among = "items" if array.shape else "groups" if alone else "all"
        first = claims.word_of(array, self._places, offset)
        for cell in range(first, first + array.words):
            old = int(self._words[cell])
            new, sound = ledger.merged(scale, old, claim, site.kind, among, _where)
            if not sound:
                raise Fault(claims.RACE, value=old, limit=ledger.culprit(site, offset))
            self._words[cell] = new
            if site.kind == Kind.STORE and ledger.is_shared(new):
                watcher.note_shared_store()

    def _site(self, verb: str) -> Site | None:
        """The compiler's record of the access. An update claims once, when it stores."""
        own, line = [x for x in self._sites if x.array == self._array.number], _line()
        here = [x for x in own if x.span and x.span[:2] == line]
        if verb != claims.ATOMICALLY and (updates := [x for x in here if x.verb == claims.UPDATES]):
            reads = (x for x in here if x.verb == verb and x.span and x.span[2:] == _columns())
            return updates[0] if verb == claims.WRITES else next(reads, None)
        return next((x for x in (*here, *own) if x.verb == verb), None)


def _frame() -> FrameType | None:
    """That of the user's code which is running."""
    frame: FrameType | None = sys._getframe(2)
    while frame and (is_built_in(frame.f_globals) or not runs_rewritten(frame)):
        frame = frame.f_back
    return frame


def _line() -> tuple[str, int] | None:
    return (frame.f_code.co_filename, frame.f_lineno) if (frame := _frame()) else None


def _columns() -> tuple[int | None, int | None] | None:
    frame = _frame()
    return frame and list(frame.f_code.co_positions())[frame.f_lasti // 2][2:]


def _bits(value: Any) -> list[int]:
    parts = (value.real, value.imag) if value.dtype.kind == "c" else (value,)
    return [int.from_bytes(part.tobytes(), "little") for part in parts]


def _where(condition: bool, a: int, b: int) -> int:
    return a if condition else b
