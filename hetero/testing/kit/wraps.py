"""Subscripts that wrap round, and loops that start at each index's own place."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Index, Integer
from hetero.testing.kit.case import case, like_python, raises


def _numbers(*shape: int) -> Array:
    return np.random.default_rng(0).integers(0, 1000, shape)


@ht.kernel
def _periodic(index: Index, shift: Integer, m: Integer, a: Array, out: Array) -> None:
    i, j = index
    total = a[(i - 1) % len(a), (j + 1) % m] - 3 * a[i, (j - shift) % m] + a[i, (shift - j) % m]
    out[i, j] = total + 5 * a[i, (j - 3) % 64] + 7 * a[i, (j + shift) % 97]


@ht.kernel
def _window(i: Integer, radius: Integer, a: Array, out: Array) -> None:
    for reach in range(-radius, radius + 1):
        out[i] += reach * a[(i + reach) % len(a)]


@case()
def periodic(device: ht.Device) -> None:
    a = _numbers(2, 259)
    for shift, m in [(1, 259), (-70, 256), (2**62 + 1, 100), (41, 33), (2, 5), (-(2**40), 1)]:
        like_python(device, _periodic, (2, 259), shift, m, a, np.zeros_like(a))
    for radius in (2, -1):
        like_python(device, _window, 300, radius, _numbers(131), np.zeros(300, int))


@ht.kernel
def _flattened(k: Integer, n: Integer, a: Array, out: Array) -> None:
    i, j = k // n, k % n
    out[k + 300] = a[i + 12, abs(j)] + (a[i + 12, (j + 1) % n] if n > 0 else i - j)


@case()
def quotient_and_remainder(device: ht.Device) -> None:
    a, space = _numbers(30, 100), range(-300, 900)
    for n in (100, 67):
        like_python(device, _flattened, space, n, a, np.zeros(1200, int))
    like_python(device, _flattened, range(-300, 300), -40, a, np.zeros(600, int))
    with raises(ht.OutOfRangeError, "index -204"):
        device.launch(_flattened, space, 101, device.array(a), device.zeros(1200, int))
        device.wait()


@ht.kernel
def _staggered(j: Integer, depth: Array, a: Array, out: Array) -> None:
    total, count, last = j, 0, -1
    for k in range(depth[j] - 1, -1, -1):
        total, count, last = (3 * total + a[k, j]) % 1009, count + 1, k
        a[k, j] = total
    for k in range(depth[j], len(a)):
        if a[k, j] % 4:
            for m in range(k - 1, k + 1):
                total += count * a[max(m, 0), j]
            count += 2
    out[j] = 10_000 * total + 10 * count + last


@case()
def loops_that_start_apart(device: ht.Device) -> None:
    depth = _numbers(75) % 13
    like_python(device, _staggered, 75, depth, _numbers(12, 75), np.zeros(75, int))
    like_python(device, _staggered, 2, depth, _numbers(12, 75), np.zeros(75, int))
    depth[[17, 18]] = 13, 40
    with raises(ht.OutOfRangeError, "index 17"):
        device.launch(_staggered, 75, *map(device.array, (depth, _numbers(12, 75), 0 * depth)))
        device.wait()
