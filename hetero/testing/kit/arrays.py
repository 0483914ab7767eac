"""Loads and stores: gathers, scatters, strides, overlap, and NumPy arrays as arguments."""

from typing import Any

import numpy as np

import hetero as ht
from hetero.language.types import Array, Index, Integer
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import Unsupported, case, like_python, raises
from hetero.testing.kit.samples import TYPES, scattered


@ht.kernel
def _move(i: Integer, order: Array, arrays: tuple[Array, ...]) -> None:
    for a in arrays:
        a[1, i] = a[0, order[i]]
        a[2, order[i]] = a[0, i]
        if order[i] % 3 == 0:
            a[3, i] = a[0, 5]


@case("exact_float32")
def gather_scatter_and_mask(device: ht.Device) -> None:
    order = np.random.default_rng(0).permutation(77).astype(np.int32)
    hosts = [scattered(kind, (4, 77)) for kind in TYPES]
    buffers = tuple(map(device.array, hosts))
    device.launch(_move, 77, device.array(order), buffers)
    for buffer, host in zip(buffers, hosts, strict=True):
        host[1], host[2, order], host[3, order % 3 == 0] = host[0, order], host[0], host[0, 5]
        assert_same_bits(buffer, host, f"an array of {host.dtype}")


@ht.kernel
def _patterns(i: Integer, a: Array, small: Array, out: Array, pairs: Array) -> None:
    n = len(out)
    out[i, 0] = a[n - 1 - i] + a[2 * i + 1] - a[i // 2] * a[i % 5]
    out[i, 1] = a[-1] + a[-3] + a[small[i]] + a[np.uint8(i) + np.uint8(250)]
    out[i, -1] = a[i + 1] - a[max(i - 1, 0)]
    pairs[2 * i], pairs[2 * i + 1] = a[i], -a[i]


@case()
def subscript_patterns(device: ht.Device) -> None:
    for n in (1, 16, 53):
        a, small = scattered(np.float64, 256), scattered(np.uint8, n)
        like_python(device, _patterns, n, a, small, np.zeros((n, 3)), np.zeros(2 * n + 9))


@ht.kernel
def _describe(i: Integer, a: Array, out: Array) -> None:
    plane = a[i][1]
    total = 0
    for row in plane:
        for value in row:
            total += value
    out[i, 0], out[i, 1] = total, a[i, 0, 2, -1] + plane[1, 2] + a[i, 2][0][1]
    out[i, 2] = a.ndim + 10 * len(plane) + 100 * a.shape[-1] + 1000 * a.size


@case()
def four_dimensions(device: ht.Device) -> None:
    a = np.arange(19 * 3 * 4 * 5).reshape(19, 3, 4, 5)
    like_python(device, _describe, 19, a, np.zeros((19, 3), np.int64))


@ht.kernel
def _accumulate(index: Index, source: Array, target: Array) -> None:
    target[index] += 2 * source[index]


@case()
def views_of_buffers(device: ht.Device) -> None:
    views: list[tuple[Any, Any]] = [
        (np.s_[1:4, 3:38], np.s_[5:8, 1:36]),
        (np.s_[::2, ::3], np.s_[4:, 2:30:2]),
        (np.s_[::-1, ::-1], np.s_[:, :]),
        (np.s_[:, :], np.s_[::-1, ::-1]),
    ]
    for read, written in views:
        source, target = scattered(np.float64, (8, 40), 1), scattered(np.float64, (8, 40), 2)
        part, whole = device.array(source)[read], device.array(target)
        assert_same_bits(part, source[read], f"the view {read}")
        device.launch(_accumulate, part.shape, part, whole[written])
        target[written] += 2 * source[read]
        assert_same_bits(whole, target, f"after a launch on {written}, the buffer")
        whole[written].write(source[read])
        target[written] = source[read]
        assert_same_bits(whole, target, f"after writing {written}, the buffer")


@case()
def numpy_arguments(device: ht.Device) -> None:
    source = scattered(np.float64, (5, 21), 1)
    source.flags.writeable = False
    unaligned = np.zeros(8 * source.size + 1, np.uint8)[1:].view(np.float64).reshape(5, 21)
    parents: dict[str, tuple[Any, Any]] = {
        "plain": (np.ones((5, 21)), np.s_[:]),
        "Fortran-ordered": (np.ones((5, 21), order="F"), np.s_[:]),
        "strided": (np.ones((10, 64)), np.s_[::-2, 1::3]),
        "byte-swapped": (np.ones((5, 21), np.dtype(float).newbyteorder()), np.s_[:]),
        "unaligned": (unaligned, np.s_[:]),
        "record field's": (np.ones((5, 21), "f8, i4")["f0"], np.s_[:]),
    }
    for name, (parent, part) in parents.items():
        expected = parent.copy()
        expected[part] += 2 * source
        device.launch(_accumulate, (5, 21), source, parent[part])
        assert_same_bits(parent, expected, f"a {name} array")
    target = np.zeros((5, 21))
    device.launch(_accumulate, (5, 21), np.broadcast_to(source[0], (5, 21)), target)
    assert_same_bits(target, np.tile(2 * source[0], (5, 1)), "the sum with a broadcast array")
    device.launch(_accumulate, (0, 21), np.zeros((0, 21)), np.zeros((0, 21)))
    with raises(ht.HeteroError, "read-only"):
        device.launch(_accumulate, (5, 21), target, source)


@ht.kernel
def _read_write_read(i: Integer, a: Array, b: Array, out: Array) -> None:
    x = a[i]
    b[i] = 5
    out[i] = x + a[i]


@case()
def overlapping_arguments(device: ht.Device) -> None:
    for place in (device.array, np.array):
        for n in (1, 37):
            ones, out = place(np.ones(n)), place(np.zeros(n))
            device.launch(_read_write_read, n, ones, ones, out)
            assert_same_bits(out, np.full(n, 6.0), "with one array as a and b, out")
        both = place(np.ones(74))
        device.launch(_read_write_read, 37, both[:37], both[:40], both[37:])
        assert_same_bits(both, np.repeat([5.0, 6.0], 37), "with three views of it, the array")
        both = place(np.ones(74))
        device.launch(_read_write_read, 37, both[::2], both[1::2], both[::2])
        assert_same_bits(both, np.tile([2.0, 5.0], 37), "with interleaved views of it, the array")


@ht.kernel
def _mix(index: Index, a: Array, b: Array, c: Array, out: Array) -> None:
    out[index] = a[index] + 2 * b[index] + 4 * c[index]


@case()
def layouts_that_agree_and_differ(device: ht.Device) -> None:
    host = np.arange(4 * 5 * 21).reshape(4, 5, 21)
    whole = [device.array(plane) for plane in host[:3]]
    stacked, out = device.array(host), device.zeros((5, 21), np.int64)
    for arrays in whole, [whole[0], stacked[1], whole[2]], whole:
        device.launch(_mix, out.shape, *arrays, out)
        assert_same_bits(out, host[0] + 2 * host[1] + 4 * host[2], "the sum")
    with raises(ht.OutOfRangeError, "`b`"):
        device.launch(_mix, out.shape, whole[0], whole[1][:4], whole[2], out).wait()


@ht.kernel
def _sort_rows(i: Integer, rows: Array, counts: Array) -> None:
    row, tally = ht.private(6, rows.dtype), ht.private((2, 3), np.uint8)
    for k in range(rows.shape[1]):
        value, slot = rows[i, k], k
        while slot > 0 and row[slot - 1] > value:
            row[slot] = row[slot - 1]
            slot -= 1
        row[slot] = value
        fresh = ht.private(2, np.uint8)
        fresh[k % 2] += 1
        tally[value % 2, value % 3] += fresh[0] + fresh[1]
    for k in range(len(row)):
        rows[i, k], counts[i, k] = row[k], tally[k // 3, k % 3]


@case()
def private_arrays(device: ht.Device) -> None:
    like_python(device, _sort_rows, 45, scattered(np.int32, (45, 6)), np.zeros((45, 6), np.int64))


@ht.kernel
def _stamp(i: Integer, cells: Array) -> None:
    cells[i] = i % 251


@case()
def array_over_2_gb(device: ht.Device) -> None:
    """Only the end is touched, so this costs address space and little else."""
    size = 2**31 + 40
    try:
        cells = device.empty(size, np.uint8)
    except ht.DeviceMemoryError as error:
        raise Unsupported(str(error)) from None
    device.launch(_stamp, range(size - 80, size), cells)
    expected = (np.arange(size - 80, size) % 251).astype(np.uint8)
    assert_same_bits(cells[size - 80 :], expected, "the last 80 cells")
