"""A stable radix sort, from the lowest digit up.

In each pass a group counts the digits in its tile of keys, a running sum over all the counts tells
where each group's keys of each digit go, and the group moves them there in order.
"""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer
from hetero_kernels.operands import Operand, Where, flat_buffers, parallelism, require_real
from hetero_kernels.sorting import on_cores, on_threads
from hetero_kernels.sorting.digits import DIGIT_BITS, Pass, Sorted, rank


def sort(device: Where, keys: Operand) -> ht.Buffer:
    """`np.sort(keys, axis=None, stable=True)`: NaNs come last, and −0 ties with +0."""
    result: ht.Buffer = _sorted(device, keys, with_order=False).keys
    return result


def argsort(device: Where, keys: Operand) -> ht.Buffer:
    """`np.argsort(keys, axis=None, stable=True)`."""
    narrow = _sorted(device, keys, with_order=True).order
    order = device.empty(len(narrow), np.int64)
    device.launch(_copy, len(order), narrow, order)
    return order


def radix_sort(
    device: Where, keys: ht.Buffer, length: ht.Buffer, bits: int, *, with_order: bool
) -> Sorted:
    """Sort the first `length[0]` keys, which differ in their lowest `bits` only. It never waits."""
    room, (threads_are_items, groups) = len(keys), parallelism(device)
    index_type = np.int32 if room < 2**31 else np.int64

    def new_order() -> ht.Buffer | None:
        return device.empty(room, index_type) if with_order else None

    source, spare = Sorted(keys, new_order()), Sorted(None, new_order())
    if not room:
        return source._replace(keys=device.empty(0, keys.dtype))
    mover = (
        on_threads.Mover(device, keys, index_type)
        if threads_are_items
        else on_cores.Mover(device, keys, groups)
    )
    for shift in range(0, max(bits, 1), DIGIT_BITS):
        if shift <= DIGIT_BITS:  # the caller's keys are not ours to overwrite
            spare = Sorted(device.empty(room, keys.dtype), spare.order)
        mover.move(Pass(length, np.uint32(shift)), source, spare)
        source, spare = spare, source
    return source


def _sorted(device: Where, x: Operand, *, with_order: bool) -> Sorted:
    with flat_buffers(device, x) as (keys,):
        require_real("Sorting", keys)
        bits = 8 * keys.dtype.itemsize
        if len(keys) and keys.dtype.kind != "f":  # integers seldom use all their bits
            bits = int(device.reduce(_difference, len(keys), keys, op="max")).bit_length()
        length = device.empty(1, np.int64)
        device.launch(_set_length, 1, length, len(keys))
        return radix_sort(device, keys, length, bits, with_order=with_order)


def _copy(i: Integer, source: Array, target: Array) -> None:
    target[i] = source[i]


def _set_length(i: Integer, length: Array, count: Integer) -> None:
    length[i] = count


def _difference(i: Integer, keys: Array) -> Integer:
    return rank(keys[i]) ^ rank(keys[0])
