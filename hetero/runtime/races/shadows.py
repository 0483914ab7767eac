"""The memory in which accesses claim their cells, and how one launch lays it out."""

import math
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetero.compiler.faults import MAX_KEY
from hetero.compiler.races.analysis import Watch
from hetero.compiler.races.claims import CLAIMING, FIRST_WORD, SHARING, TOP, Ledger, Scale
from hetero.runtime.memory.buffer import Buffer, Home
from hetero.runtime.memory.heap import Heap
from hetero.runtime.races.overlaps import View

WORD = np.dtype(np.uint64)

_HASH_BITS = 16, 24
"""The fewest that are trusted to tell two values apart, and how many are plenty."""
_FEWEST_PHASE_BITS = 12
_SPAN_BITS = 62
_LOCAL_WORDS = 1 << 21
"""Groups with watched local arrays are launched so few at a time that these words will do."""
_ZEROS = 1 << 22


class Shadow:
    """Each launch has words of its own, above the last one's, so they seldom need clearing."""

    def __init__(self, home: Home, heap: Heap, words: int) -> None:
        self._heap, self._next = heap, 1 if heap.in_place else TOP
        if not heap.in_place:
            self.buffer: Buffer = home.empty(words, WORD)
            return
        zeros = np.zeros(words * WORD.itemsize, np.uint8)  # its pages cost nothing until claimed
        self.buffer = Buffer(home, heap.wrap(zeros, zeros), WORD, (words,))

    def floor(self, bits: int) -> int:
        """The first of `2**bits` words that are above all in the memory. Hold the queue's lock."""
        span = 1 << bits
        floor = -(-self._next // span) * span
        if floor + span > TOP:
            self._clear()
            floor = span
        self._next = floor + span
        return floor

    def was_shared_since(self, floor: int) -> bool:
        """Whether two stores have shared a cell. Unlike a download, it raises no launch's error."""
        word, offset = np.zeros(1, WORD), SHARING * WORD.itemsize
        with self._heap.lock:
            memory = self.buffer.allocation.memory
            marker = self._heap.queue.copy_out(memory, offset, word.view(np.uint8))
        marker.wait()
        return int(word[0]) >= floor

    def _clear(self) -> None:
        """By copies, which no fault cancels."""
        memory, nbytes = self.buffer.allocation.memory, self.buffer.nbytes
        zeros = np.zeros(min(nbytes, _ZEROS), np.uint8)
        for offset in range(0, nbytes, _ZEROS):
            self._heap.queue.copy_in(memory, offset, zeros[: nbytes - offset])


class Shadows:
    """A device's launches take turns with a shadow, which lasts while some kernel holds it."""

    def __init__(self, home: Home, heap: Heap) -> None:
        self._home, self._heap, self.spec = home, heap, home.spec
        self._common = weakref.WeakValueDictionary[bool, Shadow]()

    def take(self, words: int, *, alone: bool, rehearsed: bool) -> Shadow:
        """Work that other launches may come between needs one `alone`.

        Those that are `rehearsed` have another than the rest, as one that fails leaves marks in it.
        """
        shadow = None if alone else self._common.get(rehearsed)
        if not shadow or len(shadow.buffer) < words:
            shadow = Shadow(self._home, self._heap, words)
            if not alone:
                self._common[rehearsed] = shadow
        return shadow


def scale_for(ledger: Ledger, actors: int) -> tuple[Scale, int] | None:
    """The fields of the words for so many indices or groups, and their bits in all, if they fit."""
    named = (actors - 1).bit_length() + ledger.item_bits
    room = _SPAN_BITS - named - ledger.state_bits
    phase_bits = min(ledger.phase_bits, room - ledger.site_bits)
    if room < ledger.site_bits or phase_bits < min(ledger.phase_bits, _FEWEST_PHASE_BITS):
        return None
    hashed = room - phase_bits >= _HASH_BITS[0]
    shift = ledger.state_bits + (
        min(room - phase_bits, _HASH_BITS[1]) if hashed else ledger.site_bits
    )
    return Scale(0, shift, phase_bits, int(hashed), CLAIMING, 0), shift + phase_bits + named


class Arrangement(NamedTuple):
    words: int
    scalars: list[int]
    """Those of `claims.word_of`, for each watched array."""
    most_groups: int
    """In one piece of the launch."""


def arranged(ledger: Ledger, watch: Watch, views: Sequence[View], groups: int) -> Arrangement:
    in_a_group = sum(math.prod(x.shape) for x in ledger.arrays if x.shape)
    groups = max(1, min(groups, _LOCAL_WORDS // in_a_group)) if in_a_group else MAX_KEY
    grains = {overlap.arrays[0]: overlap.grain for overlap in watch.overlaps}
    words, scalars, starts = FIRST_WORD, list[int](), dict[int, int]()
    for array in ledger.arrays:
        first = starts.setdefault(array.region, words)
        if array.shape:
            scalars += 0, first
            words += groups * math.prod(array.shape)
            continue
        cells = views[array.number].cells
        if grain := grains.get(array.region):
            spans = [views[x.number].bytes for x in ledger.arrays if x.region == array.region]
            low, high = min(x.low for x in spans), max(x.high for x in spans)
            scalars += cells.low, first + (views[array.number].bytes.low - low) // grain
            words = first + (high - low) // grain
            continue
        scalars += cells.low, first
        words = first + cells.size
        if array.gaps:
            pairs = zip(cells.strides, cells.shape, strict=True)
            axes = sorted(((abs(x) if n > 1 else TOP, n) for x, n in pairs), reverse=True)
            for k, (stride, _) in enumerate(axes):
                scalars += stride, math.prod(n for _, n in axes[k + 1 :])
    return Arrangement(words, scalars, groups)


def sparse_among(watch: Watch, views: Sequence[View]) -> tuple[int, ...]:
    """The checked regions that are one view, with gaps."""
    tangled = {overlap.arrays[0] for overlap in watch.overlaps if overlap.grain}
    arguments = (k for k in watch.checked if k < len(views) and k not in tangled)
    return tuple(k for k in arguments if views[k].cells.size and not views[k].cells.dense)
