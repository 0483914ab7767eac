"""Asynchronous copies through pinned memory, for backends whose device has memory of its own.

A card's copy engine reaches only pinned pages. So a copy is cut into pieces that pass through a
pinned ring: the host fills or empties one piece while the engine moves another.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeAlias

import numpy as np

from hetero.backend.contract import FINISHED, Bytes, Marker
from hetero.host.cores import own_cores

__all__ = ["Staging"]

Transfer: TypeAlias = Callable[[int, Bytes], Marker]
"""Queues a copy between some pinned bytes and the device's memory at an offset."""

_PIECE_BYTES = 8 << 20
_RING_BYTES = 3 * _PIECE_BYTES
_ALIGNMENT = 256
_THREADS = min(4, len(own_cores()) // 4 + 1)
_SHARED_BYTES = 2 << 20


def _copy_on_host(target: Bytes, source: Bytes, helpers: ThreadPoolExecutor) -> None:
    """One core copies at a fraction of the bus's speed, so several share a large piece."""
    if source.size < _SHARED_BYTES:
        target[:] = source
        return
    mine, *others = zip(*(np.array_split(x, _THREADS) for x in (target, source)), strict=True)
    copies = [helpers.submit(np.copyto, *pair) for pair in others]
    np.copyto(*mine)
    for copy in copies:
        copy.result()


class _Piece:
    """A stretch of the ring that a transfer is using, and how to empty it afterwards."""

    def __init__(self, start: int, marker: Marker, deliver: Callable[[], None] | None) -> None:
        self.start = start
        self.marker = marker
        self._deliver = deliver
        self.finished = False
        self._lock = threading.Lock()

    def finish(self) -> None:
        if self.finished:
            return
        self.marker.wait()
        with self._lock:
            if self._deliver:
                self._deliver()
            self._deliver, self.finished = None, True


class _Copy:
    """The marker of a whole copy."""

    def __init__(self, pieces: list[_Piece]) -> None:
        self._pieces = pieces

    def done(self) -> bool:
        if done := self._pieces[-1].marker.done():
            self.wait()
        return done

    def wait(self) -> None:
        for piece in self._pieces:
            piece.finish()

    def times(self) -> tuple[float, float] | None:
        first, last = self._pieces[0].marker.times(), self._pieces[-1].marker.times()
        return (first[0], last[1]) if first and last else None


class Staging:
    """One queue's `copy_in` and `copy_out`, given a way to allocate pinned bytes."""

    def __init__(self, allocate_pinned: Callable[[int], Bytes]) -> None:
        self._ring = allocate_pinned(_RING_BYTES)
        self._busy: deque[_Piece] = deque()
        self._helpers = ThreadPoolExecutor(_THREADS, "hetero-copy")
        self._next = 0  # counts all bytes ever reserved; a place in the ring is its remainder

    def copy_in(self, offset: int, host: Bytes, send: Transfer) -> Marker:
        """Copy `host` to the device. The caller may change it on return."""
        return self._copy(offset, host, send, inward=True)

    def copy_out(self, offset: int, host: Bytes, fetch: Transfer) -> Marker:
        """Fill `host` from the device, by the time that the marker is seen to be done."""
        return self._copy(offset, host, fetch, inward=False)

    def _copy(self, offset: int, host: Bytes, transfer: Transfer, *, inward: bool) -> Marker:
        pieces = []
        for done in range(0, host.size, _PIECE_BYTES):
            part = host[done : done + _PIECE_BYTES]
            start = self._reserve(part.size)
            pinned = self._ring[start % _RING_BYTES :][: part.size]
            if inward:
                _copy_on_host(pinned, part, self._helpers)
            deliver = None if inward else partial(_copy_on_host, part, pinned, self._helpers)
            pieces.append(_Piece(start, transfer(offset + done, pinned), deliver))
            self._busy.append(pieces[-1])
        return _Copy(pieces) if pieces else FINISHED

    def _reserve(self, nbytes: int) -> int:
        start = self._next
        if start % _RING_BYTES + nbytes > _RING_BYTES:
            start += -start % _RING_BYTES
        busy = self._busy
        while busy and (
            busy[0].finished
            or busy[0].start + _RING_BYTES < start + nbytes
            or busy[0].marker.done()
        ):
            busy[0].finish()
            busy.popleft()
        self._next = start + nbytes + -nbytes % _ALIGNMENT
        return start
