"""Running sums, and the selection that follows from them.

Floats are added in an order that the constants here fix. An array is cut into tiles, and a tile
into a run for each item. An element gets the sum of the earlier tiles, plus that of the tile's
earlier runs, plus that of its own run so far.
"""

import numpy as np

import hetero as ht
from hetero.language.collectives import neutral
from hetero.language.types import Array, Function, Integer
from hetero_kernels.operands import Operand, Where, flat_buffers, parallelism, spread

_ITEMS = 128
_RUN = 17
"""Odd, so that the items of a GPU find their runs in different banks of local memory."""
_TILE = _ITEMS * _RUN


def cumsum(device: Where, x: Operand) -> ht.Buffer:
    """`np.cumsum(x)`. Floats agree with NumPy's to rounding, and among devices to the bit."""
    with flat_buffers(device, x) as (values,):
        sums = device.empty(len(values), type(neutral("sum", values.dtype.type)))
        tiles = ht.groups(-(-len(values) // _TILE), _ITEMS)
        through = None
        if len(values) > _TILE:
            totals = device.empty(tiles.count, sums.dtype)
            device.launch(_sum_tile, tiles, values, totals)
            through = cumsum(device, totals)
        scan = _scan_staged if parallelism(device).threads_are_items else _scan_directly
        device.launch(scan, tiles, values, through, sums)
    return sums


def compact(device: Where, x: Operand, keep: Operand | Function) -> ht.Buffer:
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


def _scan_directly(group: ht.Group, x: Array, through: Array | None, sums: Array) -> None:
    """A thread that runs a whole group takes run after run: vectors would have to gather."""
    start = group.index * _TILE
    _scan_runs(group, lambda: range(_ITEMS), x, start, min(start + _TILE, len(x)), through, sums)


def _scan_staged(group: ht.Group, x: Array, through: Array | None, sums: Array) -> None:
    """Items that are threads take a run each, in local memory, so that their accesses coalesce."""
    start = group.index * _TILE
    tile, length = group.local(_TILE, sums.dtype, zeroed=False), min(_TILE, len(x) - start)

    def load(item: Integer, place: Integer) -> None:
        tile[place] = x[start + place]

    def store(item: Integer, place: Integer) -> None:
        sums[start + place] = tile[place]

    spread(group, length, load)
    _scan_runs(group, lambda: group.items(), tile, 0, length, through, tile)
    spread(group, length, store)


def _scan_runs(
    group: ht.Group,
    runs: Function,
    x: Array,
    start: Integer,
    stop: Integer,
    through: Array | None,
    sums: Array,
) -> None:
    """Scan one tile. `through` has the sums through the end of each, unless there is just one."""
    kind = sums.dtype.type
    earlier = through[group.index - 1] if through is not None and group.index else kind(0)
    totals, offsets = [group.local(_ITEMS, kind, zeroed=False) for _ in range(2)]

    def places(run: Integer) -> range:
        return range(start + run * _RUN, min(start + (run + 1) * _RUN, stop))

    for run in runs():
        total = kind(0)
        for i in places(run):
            total += kind(x[i])
        totals[run] = total
    before = group.scan(totals, exclusive=True)
    for item in group.items():
        offsets[item] = earlier + before[item]
    for run in runs():
        offset, total = offsets[run], kind(0)
        for i in places(run):
            total += kind(x[i])
            sums[i] = offset + total


def _test(i: Integer, test: Function, x: Array, kept: Array) -> None:
    kept[i] = np.bool(test(x[i]))


def _move_kept(i: Integer, x: Array, kept: Array, ends: Array, result: Array) -> None:
    ht.vouch(result)
    if kept[i]:
        result[ends[i] - 1] = x[i]
