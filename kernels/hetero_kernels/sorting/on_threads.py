"""A pass where items are threads. A tile is sorted in local memory, so that all accesses coalesce.

Tiles are counted in batches, few enough for one group to add up a digit's counts over all of them.
There is a thread for each digit.
"""

from typing import Any

import numpy as np

import hetero as ht
from hetero.language.kernel import static
from hetero.language.types import Array, Function, Integer
from hetero_kernels.operands import Where
from hetero_kernels.sorting.digits import RADIX, Pass, Sorted

_ITEMS = RADIX
_BATCHES_A_THREAD = 4
_SEGMENT = 32
"""A running sum over the items goes through so many at a time."""
_ROWS = 9
"""A thread counts the 16 values of half a digit in the halves of 8 words. One more pads them."""
_ORIGIN_BITS = 12
"""A *ticket* has a key's place in its tile in these bits, and its digit above them."""
_RANK_SHIFT = 28
"""To spare registers, its top bits count the earlier ones like it in a thread's run."""


@static
def _run(kind: Any) -> int:
    """The keys for each thread: odd, so that runs begin in different banks, and within 48 kB."""
    return 11 if np.dtype(kind).itemsize == 8 else 15


class Mover:
    def __init__(self, device: Where, keys: ht.Buffer, index_type: type) -> None:
        tiles = -(-len(keys) // (_ITEMS * _run(keys.dtype)))
        self._device, self._batch = device, np.int64(tiles // (_ITEMS * _BATCHES_A_THREAD) + 1)
        batches = -(-tiles // int(self._batch))
        self._spaces = [ht.groups(count, _ITEMS) for count in (batches, RADIX, tiles)]
        self._counts = (
            device.empty((tiles, RADIX), np.int32),
            device.empty((batches + 1, RADIX), index_type),
        )

    def move(self, work: Pass, source: Sorted, target: Sorted) -> None:
        launch, (batches, digits, tiles) = self._device.launch, self._spaces
        launch(_count, batches, work, self._batch, source.keys, self._counts[0])
        launch(_add_up, digits, self._batch, *self._counts)
        launch(_move, tiles, work, self._batch, *self._counts, source, target)


def _loaded(array: Array, start: Integer, item: Integer, run: int) -> Any:
    """A thread's share of a tile. None is skipped, so that all the loads are under way at once."""
    return [array[min(start + item + k * _ITEMS, np.int64(len(array)) - 1)] for k in range(run)]


def _extent(work: Pass, tile: Integer, run: int) -> tuple[Integer, Integer]:
    """Where a tile starts, and how many keys it has."""
    start = np.int64(tile) * (run * _ITEMS)
    return start, np.int32(min(max(work.length[0] - start, 0), run * _ITEMS))


def _count(group: ht.Group, work: Pass, batch: Integer, keys: Array, through: Array) -> None:
    """`through` gets the counts of each tile and of the earlier ones in its batch."""
    ht.vouch(through)
    tally, run = group.local(RADIX, np.int32), _run(keys.dtype)
    for tile in range(group.index * batch, min((group.index + 1) * batch, len(through))):
        start, length = _extent(work, tile, run)
        for item in group.items():
            for k, key in enumerate(_loaded(keys, start, item, run)):
                if np.int32(item) + k * _ITEMS < length:
                    ht.atomic.add(tally, work.digit(key), 1)
        for item in group.items():
            through[tile, item] = tally[item]


def _add_up(group: ht.Group, batch: Integer, through: Array, before: Array) -> None:
    """`before` gets one digit's counts in the batches before each, and last in all."""
    ht.vouch(before)
    counts = group.private(_BATCHES_A_THREAD, before.dtype)
    totals, batches = group.private(before.dtype), len(before) - 1
    for item in group.items():
        for k in range(_BATCHES_A_THREAD):
            number = item * _BATCHES_A_THREAD + k
            count = through[min((number + 1) * batch, len(through)) - 1, group.index]
            counts[item, k] = count if number < batches else 0
            totals[item] += counts[item, k]
    earlier = group.scan(totals, exclusive=True)
    for item in group.items():
        total = before.dtype.type(earlier[item])
        if item == 0:
            before[0, group.index] = 0
        for k in range(_BATCHES_A_THREAD):
            total += counts[item, k]
            if item * _BATCHES_A_THREAD + k < batches:
                before[item * _BATCHES_A_THREAD + k + 1, group.index] = total


def _move(
    group: ht.Group,
    work: Pass,
    batch: Integer,
    through: Array,
    before: Array,
    source: Sorted,
    target: Sorted,
) -> None:
    run, index_type = _run(source.keys.dtype), before.dtype.type
    start, length = _extent(work, group.index, run)
    keys = group.local(run * _ITEMS, source.keys.dtype, zeroed=False)
    tickets = group.local(run * _ITEMS, np.uint32, zeroed=False)
    shifts = group.local(RADIX, index_type, zeroed=False)
    counters = group.local(_ROWS * _ITEMS, np.uint32, zeroed=False)
    sums = group.local(_ITEMS + _ITEMS // _SEGMENT, np.uint32, zeroed=False)
    wide_sums = sums if index_type is np.int32 else group.local(len(sums), np.int64, zeroed=False)
    ht.vouch(target, keys, tickets, counters, sums, wide_sums)

    number = np.int64(np.uint32(group.index) // np.uint32(batch))
    is_first = number * batch == group.index
    for item in group.items():
        own, total = through[group.index, item], before[len(before) - 1, item]
        earlier = through[max(group.index - 1, 0), item] * np.int32(not is_first)
        shifts[item] = before[number, item] + earlier
        wide_sums[_padded(item)] = wide_sums.dtype.type(total - (own - earlier))
        for k, key in enumerate(_loaded(source.keys, start, item, run)):
            place = item + k * _ITEMS
            digit = work.digit(key) if np.int32(place) < length else np.uint32(RADIX - 1)
            keys[place], tickets[place] = key, digit << _ORIGIN_BITS | np.uint32(place)
    _add_segments(group, wide_sums)
    for item in group.items():  # the other tiles' keys of lower digits come first too
        shifts[item] += index_type(_running_sum(wide_sums, item)[0])
    for half in range(2):
        _arrange(group, tickets, _ORIGIN_BITS + 4 * half, counters, sums)

    held = group.private(run, np.uint32)

    def store(item: Integer, value_at: Function, array: Array) -> None:
        origins = [_within(held[item, k], tickets) for k in range(run)]
        places = [shifts[held[item, k] >> _ORIGIN_BITS & RADIX - 1] for k in range(run)]
        for k, value in enumerate([value_at(origin) for origin in origins]):
            if (place := np.int32(item) + k * _ITEMS) < length:
                array[places[k] + place] = value

    for item in group.items():
        for k in range(run):
            held[item, k] = tickets[item + k * _ITEMS]
        store(item, lambda origin: keys[origin], target.keys)
    if target.order is None:
        return
    if index_type is np.int32:  # the tickets' memory has room for it
        for item in group.items():
            for k, origin in enumerate(_origins(work, source.order, start, item, run)):
                tickets[item + k * _ITEMS] = np.uint32(origin)
        for item in group.items():
            store(item, lambda origin: np.int32(tickets[origin]), target.order)
    else:
        for item in group.items():
            store(item, lambda origin: _origin(work, source.order, start + origin), target.order)


def _origins(work: Pass, order: Array, start: Integer, item: Integer, run: int) -> Any:
    if work.shift:
        return _loaded(order, start, item, run)
    return [order.dtype.type(start + item + k * _ITEMS) for k in range(run)]


def _origin(work: Pass, order: Array, place: Integer) -> Integer:
    return order[min(place, len(order) - 1)] if work.shift else place


def _within(number: Integer, tile: Array) -> Integer:
    """The low bits of a number, as a place in a tile. The compiler can tell that it is one."""
    return min(number & (1 << _ORIGIN_BITS) - 1, np.uint32(len(tile) - 1))


def _arrange(group: ht.Group, tickets: Array, shift: int, counters: Array, sums: Array) -> None:
    """Sort the tickets, stably, by four bits. Each thread counts those in a run of them."""
    run = len(tickets) // _ITEMS
    held = group.private(run, np.uint32)

    def counter(item: Integer, ticket: Integer) -> tuple[Integer, Integer]:
        """Its word, and its lowest bit there. Row by row, they go by value and then by thread."""
        return (ticket >> shift & 7) * _ITEMS + np.uint32(item), ticket >> shift - 1 & 16

    for item in group.items():
        for row in range(_ROWS):
            counters[row * _ITEMS + item] = 0
        for k in range(run):
            held[item, k] = tickets[item * run + k]
        for k in range(run):
            word, bit = counter(item, held[item, k])
            count = counters[word]
            counters[word] = count + (np.uint32(1) << bit)
            held[item, k] += count >> bit << _RANK_SHIFT
    for item in group.items():
        sums[_padded(item)] = sum([counters[item * _ROWS + k] for k in range(_ROWS)], np.uint32(0))
    _add_segments(group, sums)
    for item in group.items():
        earlier, total = _running_sum(sums, item)
        earlier += total << 16  # the values from 8 up follow all the others
        for k, count in enumerate([counters[item * _ROWS + k] for k in range(_ROWS)]):
            counters[item * _ROWS + k] = earlier
            earlier += count
    for item in group.items():
        for k in range(run):
            word, bit = counter(item, held[item, k])
            place = _within((counters[word] >> bit) + (held[item, k] >> _RANK_SHIFT), tickets)
            tickets[place] = held[item, k] & (1 << _RANK_SHIFT) - 1


def _padded(item: Integer) -> Integer:
    """An item's place among the sums. After each segment there is one for its total."""
    return item + item // _SEGMENT


def _add_segments(group: ht.Group, sums: Array) -> None:
    for item in group.items():
        if item < _ITEMS // _SEGMENT:
            first, total = (item & _ITEMS // _SEGMENT - 1) * (_SEGMENT + 1), sums.dtype.type(0)
            for k, value in enumerate([sums[first + k] for k in range(_SEGMENT)]):
                sums[first + k] = total
                total += value
            sums[first + _SEGMENT] = total


def _running_sum(sums: Array, item: Integer) -> tuple[Integer, Integer]:
    """After `_add_segments`: the sum over the earlier items, and that over all."""
    earlier, total = sums[_padded(item)], sums.dtype.type(0)
    for segment in range(_ITEMS // _SEGMENT):
        value = sums[segment * (_SEGMENT + 1) + _SEGMENT]
        earlier += value if np.int32(item) >= (segment + 1) * _SEGMENT else sums.dtype.type(0)
        total += value
    return earlier, total
