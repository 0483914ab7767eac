"""A stable radix sort, from the lowest digit up.

In each pass a group counts the digits in its tile of keys, a running sum over all the counts tells
where each group's keys of each digit go, and the group moves them there in order.
"""

from typing import NamedTuple

import numpy as np

import hetero as ht
from hetero.language.kernel import static
from hetero.language.types import Array, Function, Integer, Number
from hetero_kernels.operands import Operand, Where, flat_buffers, parallelism, require_real, spread
from hetero_kernels.scans import cumsum

_CPU_RADIX, _GPU_RADIX = 256, 32
_LEAST_CPU_TILE = 1 << 14
_ITEMS = 128
_RUN = 21
"""Odd, so that the items of a GPU find their runs in different banks of local memory."""
_GPU_TILE = _ITEMS * _RUN


def sort(device: Where, keys: Operand) -> ht.Buffer:
    """`np.sort(keys, axis=None, stable=True)`: NaNs come last, and −0 ties with +0."""
    result: ht.Buffer = _sorted(device, keys, with_order=False).keys
    return result


def argsort(device: Where, keys: Operand) -> ht.Buffer:
    """`np.argsort(keys, axis=None, stable=True)`."""
    order: ht.Buffer = _sorted(device, keys, with_order=True).order
    return order


class Sorted(NamedTuple):
    keys: Array
    order: Array
    """Where each key was at first; None before the first pass, or if that is not wanted."""


def radix_sort(
    device: Where, keys: ht.Buffer, length: ht.Buffer, bits: int, *, with_order: bool
) -> Sorted:
    """Sort the first `length[0]` keys, which differ in their lowest `bits` only. It never waits."""
    room, (threads_are_items, groups) = len(keys), parallelism(device)
    size, tile, radix = 1, max(_LEAST_CPU_TILE, -(-room // groups)), _CPU_RADIX
    count, move = _count_alone, _move_alone
    if threads_are_items:
        size, tile, radix = _ITEMS, _GPU_TILE, _GPU_RADIX
        count, move = _count_together, _move_together
    space = ht.groups(-(-room // tile), size)
    counts = device.empty((radix, -(-room // tile)), np.int64)
    source, spare = Sorted(keys, None), None
    for shift in range(0, max(bits, 1), radix.bit_length() - 1):
        order = device.empty(room, np.int64) if with_order and not spare else None
        target = spare or Sorted(device.empty(room, keys.dtype), order)
        work = _Pass(length, tile, np.uint64(shift))
        device.launch(count, space, work, source.keys, counts)
        ends = cumsum(device, counts).reshape(counts.shape)
        device.launch(move, space, work, counts, ends, source, target)
        source, spare = target, source if shift else None
    return source


def _sorted(device: Where, x: Operand, *, with_order: bool) -> Sorted:
    with flat_buffers(device, x) as (keys,):
        require_real("Sorting", keys)
        difference = device.reduce(_difference, len(keys), keys, op="max") if len(keys) else 0
        bits = int(difference).bit_length()
        return radix_sort(device, keys, device.array([len(keys)]), bits, with_order=with_order)


class _Pass(NamedTuple):
    length: Array
    tile: Integer
    shift: Integer

    def bounds(self, group: ht.Group) -> tuple[Integer, Integer]:
        """Where a group's keys start, and how many they are."""
        start = group.index * np.int64(self.tile)
        return start, np.clip(self.length[0] - start, 0, self.tile)

    def digit(self, key: Number, radix: int) -> Integer:
        return int(_rank(key) >> self.shift) & (radix - 1)


def _move(source: Sorted, i: Integer, key: Number, target: Sorted, place: Integer) -> None:
    ht.vouch(target)  # the counts give each key a place of its own
    target.keys[place] = key
    if target.order is not None:
        target.order[place] = i if source.order is None else source.order[i]


def _count_alone(group: ht.Group, work: _Pass, keys: Array, counts: Array) -> None:
    (start, length), tally = work.bounds(group), ht.private(_CPU_RADIX, np.int64)
    for i in range(start, start + length):
        tally[work.digit(keys[i], _CPU_RADIX)] += 1
    for digit in range(_CPU_RADIX):
        counts[digit, group.index] = tally[digit]


def _move_alone(
    group: ht.Group, work: _Pass, counts: Array, ends: Array, source: Sorted, target: Sorted
) -> None:
    (start, length), places = work.bounds(group), group.local(_CPU_RADIX, np.int64)
    for digit in range(_CPU_RADIX):
        places[digit] = ends[digit, group.index] - counts[digit, group.index]
    for i in range(start, start + length):
        digit = work.digit(key := source.keys[i], _CPU_RADIX)
        place = places[digit]
        places[digit] = place + 1
        _move(source, i, key, target, place)


def _count_together(group: ht.Group, work: _Pass, keys: Array, counts: Array) -> None:
    (start, length), tally = work.bounds(group), group.local(_GPU_RADIX, np.int32)

    def count(item: Integer, place: Integer) -> None:
        ht.atomic.add(tally, work.digit(keys[start + place], _GPU_RADIX), 1)

    def hand_in(item: Integer, digit: Integer) -> None:
        counts[digit, group.index] = tally[digit]

    spread(group, length, count)
    spread(group, _GPU_RADIX, hand_in)


def _move_together(
    group: ht.Group, work: _Pass, counts: Array, ends: Array, source: Sorted, target: Sorted
) -> None:
    """The tile is sorted in local memory first, so that both its loads and its stores coalesce."""
    start, length = work.bounds(group)
    tile = group.local(_GPU_TILE, source.keys.dtype, zeroed=False)
    shifts = group.local(_GPU_RADIX, np.int64, zeroed=False)

    def load(item: Integer, place: Integer) -> None:
        tile[place] = source.keys[start + place]

    def find_shift(item: Integer, digit: Integer) -> None:
        shifts[digit] = ends[digit, group.index] - tally[_cell(digit, _ITEMS - 1)]

    def store(item: Integer, place: Integer) -> None:
        key = tile[origins[place]]
        moved = place + shifts[work.digit(key, _GPU_RADIX)]
        _move(source, start + int(origins[place]), key, target, moved)

    spread(group, length, load)
    origins, tally = _arranged(group, lambda k: work.digit(tile[k], _GPU_RADIX), length)
    spread(group, _GPU_RADIX, find_shift)
    spread(group, length, store)


def _arranged(group: ht.Group, digit_of: Function, length: Integer) -> tuple[Array, Array]:
    """A tile's places in the order of their digits, and the tally of where each `_cell` ends."""
    origins, totals = group.local(_GPU_TILE, np.int16, zeroed=False), group.private(np.int16)
    # The padding spreads its rows over the banks.
    tally = group.local((_ITEMS, _GPU_RADIX + 2), np.int16, zeroed=False)
    ht.vouch(origins, tally)

    def run(item: Integer) -> range:
        return range(item * _RUN, min((item + 1) * _RUN, length))

    for item in group.items():
        for digit in range(_GPU_RADIX):
            tally[_cell(digit, item)] = 0
        for place in run(item):
            tally[_cell(digit_of(place), item)] += 1
    for item in group.items():
        totals[item] = sum([tally[item, k] for k in range(_GPU_RADIX)], np.int16(0))
    before = group.scan(totals, exclusive=True)
    for item in group.items():
        total = np.int16(before[item])
        for k in range(_GPU_RADIX):
            tally[item, k], total = total, total + tally[item, k]
    for item in group.items():
        for place in run(item):
            cell = _cell(digit_of(place), item)
            origins[tally[cell]] = place
            tally[cell] += 1
    return origins, tally


def _cell(digit: Integer, item: Integer) -> tuple[Integer, Integer]:
    """Where an item counts a digit. Read row by row, the tally goes by digit and then by item."""
    row, column = divmod(digit * _ITEMS + item, _GPU_RADIX)
    return row, column


def _difference(i: Integer, keys: Array) -> Integer:
    return _rank(keys[i]) ^ _rank(keys[0])


def _rank(key: Number) -> Integer:
    """A uint64 that is ordered as keys of this type are."""
    unsigned, sign = _layout(type(key))
    if isinstance(key, np.signedinteger):
        return np.uint64(key.view(unsigned) ^ sign)
    if not isinstance(key, np.floating):
        return np.uint64(key)
    magnitude = key.view(unsigned) & ~sign
    rank = sign - magnitude if key < 0 else sign + magnitude
    return np.uint64(rank if key == key else ~unsigned(0))


@static
def _layout(kind: type) -> tuple[type, Integer]:
    """The unsigned type of a type's size, and its top bit."""
    size = np.dtype(kind).itemsize
    unsigned = np.dtype(f"u{size}").type
    return unsigned, unsigned(1 << (8 * size - 1))
