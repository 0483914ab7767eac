"""A stable radix sort, from the lowest digit up.

In each pass a *worker* counts the digits in its run of keys, a running sum over all the counts
tells where each worker's keys of each digit go, and the worker moves them there in order. A worker
is whatever runs on its own: an item on a GPU, and a whole group on a CPU.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import hetero as ht
from hetero.language.kernel import static
from hetero.language.types import Array, Integer, Number
from hetero_kernels.operands import Operand, Where, flat_buffers, parallelism, require_real
from hetero_kernels.scans import cumsum

_GPU_WORKERS = 128
_GPU_RUN = 32
_LEAST_CPU_RUN = 1 << 14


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
    size, run = 1, max(_LEAST_CPU_RUN, -(-room // groups))
    if threads_are_items:
        size, run = _GPU_WORKERS, _GPU_RUN
    count = -(-room // (size * run))
    space, counts = ht.groups(count, size), device.empty((_radix(size), count * size), np.int64)

    source, spare = Sorted(keys, None), None
    for shift in range(0, max(bits, 1), _radix(size).bit_length() - 1):
        order = device.empty(room, np.int64) if with_order and not spare else None
        target = spare or Sorted(device.empty(room, keys.dtype), order)
        work = _Pass(length, run, np.uint64(shift))
        device.launch(_count_digits, space, work, source.keys, counts)
        ends = cumsum(device, counts).reshape(counts.shape)
        device.launch(_move_keys, space, work, counts, ends, source, target)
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
    run: Integer
    shift: Integer

    def run_of(self, worker: Integer) -> range:
        return range(worker * self.run, min((worker + 1) * self.run, self.length[0]))

    def digit(self, key: Number, radix: int) -> Integer:
        return int(_rank(key) >> self.shift) & (radix - 1)


def _count_digits(group: ht.Group, work: _Pass, keys: Array, counts: Array) -> None:
    radix = _radix(group.size)
    tally = group.local((radix, group.size), np.int64)
    for item in _workers(group):
        worker = group.index * group.size + item
        for digit in range(radix):
            tally[digit, item] = 0
        for i in work.run_of(worker):
            tally[work.digit(keys[i], radix), item] += 1
        for digit in range(radix):
            counts[digit, worker] = tally[digit, item]


def _move_keys(
    group: ht.Group, work: _Pass, counts: Array, ends: Array, source: Sorted, target: Sorted
) -> None:
    radix = _radix(group.size)
    places = group.local((radix, group.size), np.int64)
    for item in _workers(group):
        worker = group.index * group.size + item
        for digit in range(radix):
            places[digit, item] = ends[digit, worker] - counts[digit, worker]
        for i in work.run_of(worker):
            key = source.keys[i]
            digit = work.digit(key, radix)
            place = places[digit, item]
            places[digit, item] = place + 1
            target.keys[place] = key
            if target.order is not None:
                target.order[place] = i if source.order is None else source.order[i]


def _workers(group: ht.Group) -> Iterable[Integer]:
    """A lone worker needs no items loop, which a CPU would run as a vector."""
    return (0,) if group.size == 1 else group.items()


@static
def _radix(workers: Integer) -> int:
    """As many digits as the workers of a group have local memory for."""
    return 256 if workers == 1 else 16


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
