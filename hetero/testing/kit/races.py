"""Races are errors on every device, and what only looks like one goes on running."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

import hetero as ht
from hetero.language.types import Array, Index, Integer, Real
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, like_python, raises

_SIZE = 1000
_MANY = 5000
"""So many are checked another way."""


@ht.kernel
def _accumulate(i: Integer, cells: Array, x: Array, out: Array) -> None:
    out[cells[i]] += x[i]


@case("atomics")
def sums_into_shared_cells(device: ht.Device) -> None:
    cells = np.arange(_SIZE) % 4
    like_python(device, _accumulate, _SIZE, cells, np.ones(_SIZE, np.int32), np.zeros(4, np.int32))
    like_python(device, _accumulate, _SIZE, np.arange(_SIZE)[::-1], np.ones(_SIZE), np.zeros(_SIZE))
    with raises(ht.RaceError, "cell [3] of `out`", "out[cells[i]] += x[i]", "`reduce`", "atomic"):
        device.launch(_accumulate, _SIZE, cells | 3, np.ones(_SIZE), np.zeros(4))


@ht.kernel
def _scatter(i: Integer, order: Array, x: Array, out: Array) -> None:
    out[order[i]] = x[i]


@case("atomics")
def scatters(device: ht.Device) -> None:
    order, x = np.random.default_rng(1).permutation(_MANY), np.arange(_MANY, dtype=np.float64)
    like_python(device, _scatter, _MANY, order, x, np.zeros(_MANY))
    like_python(device, _scatter, _MANY, order % 7, x[order % 7], np.zeros(7))
    order[_MANY - 1] = order[2]
    with raises(ht.RaceError, f"cell [{order[2]}] of `out`", "index 2", f"index {_MANY - 1}"):
        device.launch(_scatter, _MANY, order, x, np.zeros(_MANY))


@ht.kernel
def _increase(index: Index, source: Array, target: Array) -> None:
    value = source[index]
    target[index] = value + 1


@case("atomics")
def arguments_that_overlap(device: ht.Device) -> None:
    x = device.array(np.arange(2 * _SIZE))
    device.launch(_increase, _SIZE, x[::2], x[1::2])
    device.launch(_increase, 2 * _SIZE, x, x)
    assert_same_bits(x, np.arange(2 * _SIZE) + 1, "the array")
    with raises(ht.RaceError, "`source`", "`target`", "source[index]", "value + 1", "second array"):
        device.launch(_increase, _SIZE, x[:-1], x[1:]).wait()
    with raises(ht.RaceError, "`target`"):
        device.launch(_increase, 64, np.arange(64), as_strided(np.zeros(1, np.int64), (64,), (0,)))


@ht.kernel
def _pair_up(group: ht.Group, shift: Integer, out: Array) -> None:
    tile = group.local(group.size, out.dtype)
    for item in group.items():
        tile[(item ^ 1) >> shift] = item
    for item in group.items():
        out[group.index, item] = tile[item]


@case("atomics")
def items_of_a_group(device: ht.Device) -> None:
    out = np.zeros((3, 16), np.int32)
    device.launch(_pair_up, ht.groups(3, 16), 0, out)
    assert_same_bits(out, np.tile(np.arange(16, dtype=np.int32) ^ 1, (3, 1)), "out")
    with raises(ht.RaceError, "`tile`", "item"):
        device.launch(_pair_up, ht.groups(3, 16), 1, out)


@ht.kernel
def _count_twice(group: ht.Group, x: Array, out: Array) -> None:
    for turn in range(out.shape[1]):
        counts = group.local(37, np.int32)
        for item in group.items():
            counts[x[item]] += 1
        out[group.index, turn] = counts[0] + 100 * counts[36]


@case("atomics")
def local_arrays_start_as_zeros(device: ht.Device) -> None:
    out = np.zeros((5, 2), np.int64)
    device.launch(_count_twice, ht.groups(5, 24), np.array([0, 36, 36] * 8), out)
    assert_same_bits(out, np.full((5, 2), 1608), "the counts")


@ht.kernel
def _mark(i: Integer, period: Integer, out: Array) -> Real:
    if i % 4096 == 0:
        out[i % period] = i
    return 0.0


@case("atomics")
def across_the_chunks_of_a_reduction(device: ht.Device) -> None:
    period = ht.BLOCK * (1 if device.info.priority < 0 else 256)  # an interpreter is slow
    with raises(ht.RaceError, "cell [0] of `out`", f"index {period}"):
        device.reduce(_mark, period + 1, period, np.zeros(period, np.int32), progress=max)
