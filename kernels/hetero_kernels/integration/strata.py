"""How the unit cube is cut into cells, one for each index of a pass.

The cube is halved along one axis after another into *boxes*, which get cells by their need, as in
VEGAS+. Each box is halved on in the same way until it has them, so few indices share a cell.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from hetero.language.types import Array, Integer, Real
from hetero_kernels.integration.maps import small_integer
from hetero_kernels.integration.refining import Floats

_SLOTS_PER_BOX = 8
"""Cells are dealt in slots. Every box gets one, whatever its need seems to be."""
_COPIES, _BOX_COPIES = 8, {2: 8, 3: 4, 4: 2}
_GOLDEN = 0.6180339887498949
_ONE, _EXPONENT = np.uint64(1), np.uint64(0x7FF << 52)


class Cell(NamedTuple):
    lows: tuple[Real, ...]
    sizes: tuple[Real, ...]
    volume: Real
    """Over a pass, these add up to 1."""
    box: Real


class _Slot(NamedTuple):
    box: Integer
    first: Integer
    """The box's first slot."""
    slots: Integer
    rounds: Integer
    remainder: Integer
    """The halvings from the unit cube to its cells: whole rounds of the axes, and so many more."""


_BITS = _Slot(box=14, first=18, slots=18, rounds=6, remainder=6)
MOST_BOXES = 2**_BITS.box


class Boxes(NamedTuple):
    """The cells of two or more dimensions."""

    cells: int
    cells_per_slot: Real
    slots: Array
    """For each, the fields of a `_Slot` in one word, which saves loads."""
    box_halvings: tuple[Integer, ...]
    """For each axis."""
    copies: Real

    def cell(self, index: Integer, turn: Integer) -> Cell:
        share, per_slot = 1 / self.copies, self.cells_per_slot
        position = np.floor(exactly(np.uint64(index)) * share)
        word = self.slots[small_integer(np.floor((position + 0.5) * (1 / per_slot)))]
        fields = [word >> sum(_BITS[:k]) & 2**bits - 1 for k, bits in enumerate(_BITS)]
        box, first, count, rounds, remainder = slot = _Slot(*fields)

        # Beyond a power of two, the box's first cells are halved once more than the others.
        cells = exactly(count) * per_slot
        halved = cells - (cells.view(np.uint64) & _EXPONENT).view(np.float64)
        within = position - exactly(first) * per_slot
        is_half = within < halved + halved
        number = small_integer(within if is_half else 2 * (within - halved)).view(np.uint64)
        number, side = number >> _ONE, number & _ONE

        lows: tuple[Real, ...] = ()
        sizes: tuple[Real, ...] = ()
        for axis, outer in enumerate(self.box_halvings):
            depth = rounds + _ONE if axis < remainder.view(np.int64) else rounds
            inner = depth - outer
            place = _low_bits(box, outer) << inner | _low_bits(number, inner)
            box, number = box >> outer, number >> inner
            if is_half & (remainder == axis):
                place, depth = place + place + side, depth + _ONE
            size = ((np.uint64(1023) - depth) << np.uint64(52)).view(np.float64)
            lows, sizes = (*lows, exactly(place) * size), (*sizes, size)
        return Cell(lows, sizes, math.prod(sizes) * share, exactly(slot.box))


class Segments(NamedTuple):
    """The cells of one dimension, in several copies that are shifted against each other.

    A jump in the integrand lies in just one cell of each copy. With no copies, or no shifts, the
    points might all miss it, and the error would leave it out.
    """

    cells: int
    size: float

    def cell(self, index: Integer, turn: Integer) -> Cell:
        copy = np.uint64(index) & np.uint64(_COPIES - 1)
        number = (exactly(np.uint64(index)) - exactly(copy)) * (1 / _COPIES)
        shift = (exactly(copy) + _COPIES * turn + 1.0) * _GOLDEN
        start = number - (shift - np.floor(shift))
        low, high = max(start * self.size, 0.0), min((start + 1.0) * self.size, 1.0)
        return Cell((low,), (high - low,), (high - low) * (1 / _COPIES), 0.0)


Strata: TypeAlias = Boxes | Segments


def strata(dimension: int, cells: int, needs: Floats | None = None, copies: int = 1) -> Strata:
    """About so many cells, copies included, and no more. `needs` is for each of 2ⁿ boxes."""
    if dimension == 1:
        return Segments(cells // _COPIES * _COPIES, 1 / (cells // _COPIES - 1))
    cells //= copies
    if needs is None:
        per_slot, slots = cells, np.ones(1, np.int64)
    else:
        per_slot = -(-cells // (_SLOTS_PER_BOX * max(len(needs), 256)))
        spare, running = cells // per_slot - len(needs), np.cumsum(needs)
        slots = 1 + np.diff(np.rint(running / running[-1] * spare).astype(np.int64), prepend=0)
    outer = len(slots).bit_length() - 1
    halvings = outer + np.frexp(slots * per_slot)[1].astype(np.int64) - 1
    fields = _Slot(
        np.arange(len(slots)), np.cumsum(slots) - slots, slots, *divmod(halvings, dimension)
    )
    words = np.sum([x << sum(_BITS[:k]) for k, x in enumerate(fields)], axis=0, dtype=np.int64)
    return Boxes(
        int(slots.sum()) * per_slot * copies,
        np.float64(per_slot),
        np.repeat(words.view(np.uint64), slots),
        tuple(np.uint64(len(range(axis, outer, dimension))) for axis in range(dimension)),
        np.float64(copies),
    )


def copies_for(dimension: int, evaluations: int) -> int:
    """How often a measuring pass samples each cell of a box.

    In few dimensions the one cell at a singular corner can hold all the variance, and its estimate
    needs more than a few samples.
    """
    most = max(1, min(_BOX_COPIES.get(dimension, 1), evaluations // 256))
    return 1 << (most.bit_length() - 1)


def exactly(whole: Integer) -> Real:
    """A uint64 below 2⁵² as a float64, with no conversion, which AVX2 lacks."""
    return (whole | np.float64(2.0**52).view(np.uint64)).view(np.float64) - 2.0**52


def _low_bits(number: Integer, count: Integer) -> Integer:
    return number & ((_ONE << count) - _ONE)
