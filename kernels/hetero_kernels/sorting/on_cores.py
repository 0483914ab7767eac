"""A pass where one thread runs a group: each counts, and then moves, one long tile of keys."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer
from hetero_kernels.operands import Where
from hetero_kernels.sorting.digits import RADIX, Pass, Sorted

_LEAST_TILE = 1 << 14


class Mover:
    def __init__(self, device: Where, keys: ht.Buffer, groups: int) -> None:
        self._device, self._tile = device, np.int64(max(_LEAST_TILE, -(-len(keys) // groups)))
        self._space = ht.groups(tiles := -(-len(keys) // int(self._tile)), 1)
        self._counts = device.empty((tiles, RADIX), np.int64)

    def move(self, work: Pass, source: Sorted, target: Sorted) -> None:
        self._device.launch(_count, self._space, work, self._tile, source.keys, self._counts)
        self._device.launch(_move, self._space, work, self._tile, self._counts, source, target)


def _places(group: ht.Group, work: Pass, tile: Integer) -> range:
    return range(group.index * tile, min((group.index + 1) * tile, work.length[0]))


def _count(group: ht.Group, work: Pass, tile: Integer, keys: Array, counts: Array) -> None:
    tally = ht.private(RADIX, np.int64)
    for i in _places(group, work, tile):
        tally[work.digit(keys[i])] += 1
    for digit in range(RADIX):
        counts[group.index, digit] = tally[digit]


def _move(
    group: ht.Group, work: Pass, tile: Integer, counts: Array, source: Sorted, target: Sorted
) -> None:
    ht.vouch(target)  # the counts give each key a place of its own
    places, totals = group.local(RADIX, np.int64), group.local(RADIX, np.int64)
    for other in range(len(counts)):
        for digit in range(RADIX):
            totals[digit] += counts[other, digit]
            places[digit] += counts[other, digit] if other < group.index else 0
    lower = np.int64(0)
    for digit in range(RADIX):
        places[digit] += lower
        lower += totals[digit]
    for i in _places(group, work, tile):
        digit = work.digit(key := source.keys[i])
        place = places[digit]
        places[digit] = place + 1
        target.keys[place] = key
        if target.order is not None:
            target.order[place] = source.order[i] if work.shift else i
