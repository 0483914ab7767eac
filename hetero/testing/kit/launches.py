"""The simplest kernels: every index runs once, and arguments arrive whole."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Index, Integer, Number, Real
from hetero.pool.choosing import one_device
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, like_python
from hetero.testing.kit.samples import TYPES, edges, scattered

_SIZES = (*range(66), 127, 128, 129, 255, 256, 257, 1023, 1025, 4099, 16385)


@ht.kernel
def _increment(i: Integer, cells: Array) -> None:
    cells[i] += 1


@case()
def first_kernel(device: ht.Device) -> None:
    like_python(device, _increment, 1024, np.arange(1024, dtype=np.int32))


@case()
def tails(device: ht.Device) -> None:
    """Guard cells lie inside the array, where no bounds check would stop a stray lane."""
    for size in _SIZES:
        for start in (0, 3):
            cells = np.zeros(start + size + 70, np.int32)
            buffer = device.array(cells)
            device.launch(_increment, range(start, start + size) if start else size, buffer)
            cells[start : start + size] = 1
            assert_same_bits(buffer, cells, f"after {size} indices from {start}, cells")


@case()
def zeros(device: ht.Device) -> None:
    for kind in (np.bool_, np.float64):
        for shape in [(0,), (1,), (1001,), (3, 5)]:
            device.array(np.ones(shape, kind))  # freed at once, and so likely to be reused
            assert_same_bits(device.zeros(shape, kind), np.zeros(shape, kind), f"zeros{shape}")


@ht.kernel
def _negate(i: Integer, first: Integer, negated: Array, squared: Array) -> None:
    negated[i - first] = -i
    squared[i - first] = i // 1024 * (i % 1024)


@case()
def index_is_signed_and_64_bit(device: ht.Device) -> None:
    for first in (0, 2**31 - 20, 2**32 - 20, 2**46 - 20):
        space = range(first, first + 41)
        like_python(device, _negate, space, first, np.ones(41), np.zeros(41, np.int64))


@ht.kernel
def _number_cells(index: Index, cells: Array) -> None:
    number = 0
    for coordinate in index:
        number = 1000 * number + coordinate + 1
    cells[index] += number


@case()
def spaces_of_two_and_three_dimensions(device: ht.Device) -> None:
    for plane in [(1, 1), (7, 1), (1, 37), (5, 19), (3, 300), (0, 4), (range(2, 6), range(1, 34))]:
        like_python(device, _number_cells, plane, np.zeros((8, 301), np.int64))
    for box in [(1, 1, 1), (3, 4, 5), (2, 0, 3), (range(1, 4), 2, range(5, 38))]:
        like_python(device, _number_cells, box, np.zeros((5, 5, 40), np.int64))


@ht.kernel
def _spread(i: Integer, values: tuple[Number, ...], arrays: tuple[Array, ...]) -> None:
    for k, value in enumerate(values):
        arrays[k][i] = value


@case("exact_float32")
def scalar_arguments(device: ht.Device) -> None:
    arrays = tuple(device.empty(3, kind) for kind in (*TYPES, int, np.uint64, float, complex, bool))
    for k, concrete in enumerate(zip(*map(edges, TYPES), strict=True)):
        values = (*concrete, k - 2**63, 2**64 - 1 - k, 0.7 * k, complex(k, -0.1), k % 2 == 0)
        device.launch(_spread, 3, values, arrays)
        for value, array in zip(values, arrays, strict=True):
            assert_same_bits(array, np.full(3, value, array.dtype), f"the argument {value!r} in a")


@ht.kernel
def _axpy(i: Integer, a: Real, x: Array, y: Array) -> None:
    y[i] += a * x[i]


@case()
def no_contraction(device: ht.Device) -> None:
    """The product is rounded before the sum, so each result is zero; fused, hardly any is."""
    x = scattered(np.float64, 100)
    like_python(device, _axpy, 100, 0.1, x, -0.1 * x)


@case()
def fast_mode(device: ht.Device) -> None:
    fast = one_device(device.spec, fast=True)
    for size in (1, 31, 1000):
        like_python(fast, _axpy, size, 2.0, np.arange(1100.0), np.ones(1100))


@ht.kernel
def größe(kernel: Integer, σ: Real, half: Array, double: Array) -> None:
    local, M_PI, __global = σ * kernel, 3, half[kernel]
    double[kernel] = local + M_PI + __global  # */ "%s" \ ??/


@case()
def any_python_names(device: ht.Device) -> None:
    like_python(device, größe, 9, 0.5, np.arange(9.0), np.zeros(9))


@case()
def spaces_of_four_dimensions(device: ht.Device) -> None:
    def number(index: Index, out: Array) -> None:
        out[index] = 1000 * index[0] + 100 * index[1] + 10 * index[2] + index[3]

    out = device.zeros((2, 3, 4, 9), np.int64)
    device.launch(number, out.shape, out)
    assert_same_bits(out, np.tensordot([1000, 100, 10, 1], np.indices(out.shape), 1), "the cells")
