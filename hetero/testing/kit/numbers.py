"""Python's own numbers: each formula gives what CPython gives, or else a stated error."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import hetero as ht
from hetero.language.types import Array, Function, Integer, Number
from hetero.testing.kit.case import case, raises, require

_INDICES = 19
_MASK = 2**64 - 1
_FAULTY = 11
"""The first index at which a formula that is to fail does so."""


def _kernel_for(formulas: Sequence[Function]) -> Function:
    """One kernel for many formulas of the index, an argument and an array."""

    @ht.kernel
    def evaluate(i: Integer, which: Integer, n: Integer, a: Array, out: tuple[Array, ...]) -> None:
        for k, formula in enumerate(formulas):
            if which == k:
                value = formula(i, n, a)
                out[0 if isinstance(value, (float, np.floating)) else 1][i] = value

    return evaluate


def _same_as_python(device: ht.Device, n: int, a: Any, *formulas: Function) -> None:
    kernel = _kernel_for(formulas)
    for which, formula in enumerate(formulas):
        out = np.zeros(_INDICES), np.zeros(_INDICES, np.int64)
        device.launch(kernel, _INDICES, which, n, a, out)
        with np.errstate(all="ignore"):
            expected = [formula(i, n, a) for i in range(_INDICES)]
        actual = out[not isinstance(expected[0], float | np.floating)].tolist()
        text = inspect.getsource(formula).strip()
        require(actual == expected, f"{text}\ngives {actual},\nand Python {expected}")


def _errors(
    device: ht.Device, n: int, a: Any, *table: tuple[Function, type[Exception], str]
) -> None:
    kernel = _kernel_for([formula for formula, _, _ in table])
    for which, (formula, error, words) in enumerate(table):
        out = np.zeros(_INDICES), np.zeros(_INDICES, np.int64)
        try:
            with raises(error, f"index {_FAULTY},", words, __file__):
                device.launch(kernel, _INDICES, which, n, a, out)
        except AssertionError as complaint:
            raise AssertionError(f"{inspect.getsource(formula).strip()}\n{complaint}") from None


def _splitmix(i: Integer, n: Integer, a: Array) -> Integer:
    z = (n - 99 + i * 0x9E3779B97F4A7C15) & _MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _MASK
    return (z >> 11) - 2**52


def _hash(i: Integer, n: Integer, a: Array) -> Integer:
    h = 5381
    for k in range(n):
        h = h * 33 ^ (i + k)
    return h & 0xFFFFFFFF


def _factorial(n: Integer) -> Integer:
    product = 1
    for k in range(2, n + 1):
        product *= k
    return product


def _cubes(n: Integer) -> Integer:
    total = 0
    for k in range(n):
        total += k**3
    return total


def _count(a: Array, n: Integer, total: Number = 0) -> Number:
    for j in range(n):
        total += a[j]
    return total


def _passes(start: Integer, stop: Integer) -> Integer:
    return len(range(start, stop))


@case()
def exact_ints(device: ht.Device) -> None:
    _same_as_python(
        device,
        64,
        np.ones(300, np.uint8),
        _splitmix,
        _hash,
        lambda i, n, a: (i + 2**62) * (i + 2**61) % n,
        lambda i, n, a: (i + 77) ** n & (n * n - 1),
        lambda i, n, a: (i + 1) * 2**70 + i - 3**99 & 0xFFFF,
        lambda i, n, a: int(np.uint64(i) - 5) & 255,
        lambda i, n, a: (n << 34) * (i - 9 << 19) + (-2) ** (n - 1) // 2**40,
        lambda i, n, a: i * 2**60 if i < 8 else 1 // (i - 7),
        lambda i, n, a: (i * 0x9E3779B97F4A7C15 & _MASK) / 2**64,
        lambda i, n, a: _factorial(i + 2),
        lambda i, n, a: (i > 0) + (i < 3) + 8 * ~(i > 0) + 64 * ((a[i] > 0) + (a[i] < 3)),
        lambda i, n, a: (2**60 + 256 * i == 2.0**60) + 2 * (2**60 + i < 2.0**61),
        lambda i, n, a: _count(a, 237 + i),
        lambda i, n, a: _count(a, 250 + i, np.uint8(0)),
        lambda i, n, a: math.floor(i / 4 - 2) >> 1,
    )


@case("atomics")
def ints_that_do_not_fit(device: ht.Device) -> None:
    _errors(
        device,
        53,
        np.ones(300, np.uint8),
        (lambda i, n, a: 1 / (i + 55098) ** 4, OverflowError, "Use floats"),
        (lambda i, n, a: 2 ** (n + i - 1), OverflowError, "64 bits"),
        (lambda i, n, a: 3 ** (n + i - 24), OverflowError, "64 bits"),
        (lambda i, n, a: 1 / _factorial(i + 10), OverflowError, "product *= k"),
        (lambda i, n, a: _cubes(n + (i > 10) * 10**5), OverflowError, "total += k**3"),
        (lambda i, n, a: (2**63 - 11 + i) % n, OverflowError, "64 bits"),
        (lambda i, n, a: (2**63 - 64 + n + i) & -n, OverflowError, "64 bits"),
        (lambda i, n, a: (i > 10) * 0xBF58476D1CE4E5B9 * n >> 9, OverflowError, "64 bits"),
        (lambda i, n, a: int(np.uint64(2**63 - 11) + i) % 10, OverflowError, "uint64"),
        (lambda i, n, a: round(np.uint64(2**63 - 11) + i), OverflowError, "uint64"),
        (lambda i, n, a: _passes(2**63 - 20, np.uint64(2**63 - 11) + i), OverflowError, "uint64"),
        (lambda i, n, a: _count(a, 245 + i), OverflowError, "np.uint8(0)"),
        (lambda i, n, a: sum((a[0] * 245, a[1] * i, a[2] * 0)), OverflowError, "np.int64(0)"),
        (lambda i, n, a: (189 + i if n else a[i]) + 56, OverflowError, "uint8"),
        (lambda i, n, a: 2**53 + i // 11 == 2.0**53, OverflowError, "compared"),
    )


def _narrow_store(value: Number, kind: type) -> Number:
    cell = ht.private(1, kind)
    cell[0] = value
    return cell[0]


@case("atomics")
def what_python_raises(device: ht.Device) -> None:
    _errors(
        device,
        11,
        np.where(np.arange(_INDICES) < _FAULTY, 1, np.nan),
        (lambda i, n, a: 7 // (i - n), ZeroDivisionError, "zero"),
        (lambda i, n, a: 7 % (i - n), ZeroDivisionError, "zero"),
        (lambda i, n, a: 1 << 10 - i, ht.LaunchError, "negative"),
        (lambda i, n, a: 2 ** (10 - i), ht.LaunchError, "2.0"),
        (lambda i, n, a: int(a[i]), ValueError, "NaN"),
        (lambda i, n, a: math.floor(2.0**63 * (i / n)), OverflowError, "out of range"),
        (lambda i, n, a: np.uint8(i + 245.5), OverflowError, "np.clip"),
        (lambda i, n, a: _narrow_store(a[i], np.int64), ValueError, "NaN"),
        (
            lambda i, n, a: _narrow_store(np.int64(i // n * 3 * 10**9), np.int32),
            OverflowError,
            "3000000000 does not fit in int32",
        ),
    )


def _roots(a: Array) -> Number:
    total = 0.0
    for x in a:
        total += math.sqrt(x)
    return total


@case("exact_float32")
def python_floats(device: ht.Device) -> None:
    _same_as_python(
        device,
        100,
        np.full(999, 2, np.float32),
        lambda i, n, a: _roots(a),
        lambda i, n, a: round(math.exp(a[i] * 50) / 1e35),
        lambda i, n, a: (1e158 * n) ** -2,
        lambda i, n, a: (n if i % 2 else 9) % 7.0,
        lambda i, n, a: 1e10 * (i + 1) % 3.0,
        lambda i, n, a: 1e300 * (i + 1) % 1e-300,
        lambda i, n, a: 0.001 * (i % 2) % 7.7,
        lambda i, n, a: math.fmod(-1e308 / (i + 1), 5e-324 * (n + i)),
    )


@ht.kernel
def _signs_of_nans(i: Integer, x: Array, out: Array) -> None:
    nan = x[i] / x[i]
    for row, y in enumerate((nan, -nan)):
        out[row, i] = math.copysign(1.0, y) + 2 * np.signbit(y) + (y.view(np.int64) >> 51)


@case()
def a_nan_has_no_sign(device: ht.Device) -> None:
    out = np.zeros((2, _INDICES))
    device.launch(_signs_of_nans, _INDICES, np.zeros(_INDICES), out)
    require((out == 1 + (np.float64(math.nan).view(np.int64) >> 51)).all(), f"out is {out}")


def _cube(i: Integer, sign: Integer) -> tuple[Integer, Integer]:
    return sign * i**3, np.int64(i) ** 3


def _counted(i: Integer) -> Integer:
    return i + 1


@case("atomics")
def reductions_of_python_ints(device: ht.Device) -> None:
    for sign in (1, -1):
        total = sum(i**3 for i in range(60_000, 60_200))
        found = device.reduce(_cube, range(60_000, 60_200), sign)
        require(found == (sign * total, total), f"the sums are {found}")
        for start in (2**21 - 9, 2**20 + ht.BLOCK - 7):  # within a block, and between two
            with raises(OverflowError, "sum", "Return floats"):
                device.reduce(_cube, range(start, start + 9), sign)
    product = device.reduce(_counted, 20, op=_times, identity=1)
    require(product == math.factorial(20), f"the product is {product}")
    with raises(OverflowError, "a * b"):
        device.reduce(_counted, 21, op=_times, identity=1)


def _times(a: Integer, b: Integer) -> Integer:
    return a * b
