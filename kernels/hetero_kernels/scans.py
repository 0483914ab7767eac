"""Running sums, and the selection that follows from them.

Floats are added in an order that the constants here fix. An array is cut into tiles, and a tile
into a run for each item. An element gets the sum of the earlier tiles, plus that of the tile's
earlier runs, plus that of its own run so far.
"""

from collections.abc import Iterable

import numpy as np

import hetero as ht
from hetero.language.collectives import neutral
from hetero.language.types import Array, Function, Integer
from hetero_kernels.operands import Operand, flat_buffers, parallelism, spread

_ITEMS = 128
_RUN = 17
"""Odd, so that the items of a GPU find their runs in different banks of local memory."""
_TILE = _ITEMS * _RUN


def cumsum(device: ht.Device, x: Operand) -> ht.Buffer:
    """`np.cumsum(x)`. Floats agree with NumPy's to rounding, and among devices to the bit."""
    with flat_buffers(device, x) as (values,):
        sums = device.empty(len(values), type(neutral("sum", values.dtype.type)))
        tiles = ht.groups(-(-len(values) // _TILE), _ITEMS)
        through = None
        if len(values) > _TILE:
            totals = device.empty(tiles.count, sums.dtype)
            device.launch(_sum_tile, tiles, values, totals)
            through = cumsum(device, totals)
        runners = _all_at_once if parallelism(device).threads_are_items else _one_by_one
        device.launch(_scan_tile, tiles, runners, values, through, sums)
    return sums


def compact(device: ht.Device, x: Operand, keep: Operand | Function) -> ht.Buffer:
    """`x[keep]`, in order. `keep` has a truth value for each element, or is a function of one."""
    operands = (x,) if callable(keep) else (x, keep)
    with flat_buffers(device, *operands) as buffers:
        values, kept = buffers[0], buffers[-1]
        if callable(keep) or kept.dtype != bool:
            tested, kept = kept, device.empty(len(values), bool)
            device.launch(_test, len(values), keep if callable(keep) else bool, tested, kept)
        ends = cumsum(device, kept)
        result = device.empty(ends[-1:].numpy().sum(), values.dtype)
        device.launch(_move_kept, len(values), values, kept, ends, result)
    return result


def _sum_tile(group: ht.Group, x: Array, totals: Array) -> None:
    start, kind = group.index * _TILE, totals.dtype.type
    strands = group.private(kind)

    def add(item: Integer, place: Integer) -> None:
        strands[item] += kind(x[start + place])

    spread(group, min(_TILE, len(x) - start), add)
    totals[group.index] = group.reduce(strands)


def _scan_tile(
    group: ht.Group, runners: Function, x: Array, through: Array | None, sums: Array
) -> None:
    """`through` has the sums through the end of each tile, unless there is just one."""
    start, kind = group.index * _TILE, sums.dtype.type
    length = min(_TILE, len(x) - start)
    tile, runs = group.local(_TILE, kind), group.local(_ITEMS, kind)
    earlier = through[group.index - 1] if through is not None and group.index else kind(0)

    def load(item: Integer, place: Integer) -> None:
        tile[place] = x[start + place]

    def pad(item: Integer, place: Integer) -> None:
        tile[length + place] = 0

    def store(item: Integer, place: Integer) -> None:
        sums[start + place] = tile[place]

    spread(group, _TILE - length, pad)
    spread(group, length, load)
    for run in runners(group):
        runs[run] = sum([tile[run * _RUN + k] for k in range(_RUN)])
    before = group.scan(runs, exclusive=True)
    for item in group.items():
        runs[item] = earlier + before[item]
    for run in runners(group):
        total = kind(0)
        for k in range(_RUN):
            total += tile[run * _RUN + k]
            tile[run * _RUN + k] = runs[run] + total
    spread(group, length, store)


def _all_at_once(group: ht.Group) -> Iterable[Integer]:
    return group.items()


def _one_by_one(group: ht.Group) -> Iterable[Integer]:
    """A CPU would run the items as vectors, and gather each element from a run of its own."""
    return range(group.size)


def _test(i: Integer, test: Function, x: Array, kept: Array) -> None:
    kept[i] = np.bool(test(x[i]))


def _move_kept(i: Integer, x: Array, kept: Array, ends: Array, result: Array) -> None:
    if kept[i]:
        result[ends[i] - 1] = x[i]
