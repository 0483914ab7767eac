"""Operators and casts on every type, against NumPy's scalars."""

import math
from typing import Any

import numpy as np

import hetero as ht
from hetero.language.types import Array, Bool, Complex, Integer, Number, Real
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, like_python
from hetero.testing.kit.samples import COMPLEXES, FLOATS, INTEGERS, REALS, SIGNED, UNSIGNED
from hetero.testing.kit.table import Formulas, check_formulas

Numbers = tuple[Number, ...]

_LEAST = -(2**63)


def _ring(a: Number, b: Number) -> Numbers:
    return a + b, a - b, a * b, -a, abs(a), a + 1 > a, a * a * 3 - b


def _division(a: Number, b: Number) -> Numbers:
    return a // b, a % b, a / b, a // 7, a % 8


def _bits(a: Integer, b: Integer) -> Numbers:
    return a & b, a | b, a ^ b, ~a, a << b, a >> b, a << 1, a >> 3


def _order(a: Number, b: Number) -> Numbers:
    # The six comparisons share one cell, to keep the kernel small.
    return (
        (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * (a > b) + 32 * (a >= b),
        min(a, b),
        max(a, b),
    )


def _each(functions: tuple[Any, ...], kinds: tuple[type, ...]) -> list[Formulas]:
    return [Formulas(function, (kind, kind)) for function in functions for kind in kinds]


@case()
def signed_integers(device: ht.Device) -> None:
    check_formulas(device, _each((_ring, _division, _bits, _order), SIGNED))


@case()
def unsigned_integers(device: ht.Device) -> None:
    check_formulas(device, _each((_ring, _division, _bits, _order), UNSIGNED))


def _logic(a: Bool, b: Bool) -> Numbers:
    return a & b, a | b, a ^ b, ~a, a + b, a * b, a and b, a or b, not a, a + 1, a * 0.5


def _views(a: Real, b: Integer) -> Numbers:
    return (a if a == a else a.dtype.type(0)).view(b.dtype.type), b.view(a.dtype.type)


@case()
def bools_and_float64(device: ht.Device) -> None:
    table = _each((_logic, _order), (np.bool_,)) + _each((_ring, _division, _order), (np.float64,))
    check_formulas(device, [*table, Formulas(_views, (np.float64, np.int64))])


@case("exact_float32")
def float32(device: ht.Device) -> None:
    table = _each((_ring, _division, _order), (np.float32,))
    check_formulas(device, [*table, Formulas(_views, (np.float32, np.uint32))])


def _mixed(a: Number, b: Number) -> Numbers:
    return a + b, a * b, (a < b) + 2 * (a == b)


def _weak(a: Number) -> Numbers:
    return a * 0.1, 100 + a, 1 / (a + 3), (a > -1) + 2 * (a < 300) + 4 * (a == 0.1)


@case("exact_float32")
def promotion(device: ht.Device) -> None:
    pairs = ["i1 u1", "u2 i1", "i4 u4", "u8 i8", "i1 u8", "u1 u4", "? i2", "i2 f4", "i4 f4"]
    pairs += ["u8 f4", "f4 f8", "f8 i8", "? f4"]
    table = [Formulas(_mixed, tuple(np.dtype(code).type for code in p.split())) for p in pairs]
    weak = [Formulas(_weak, (kind,)) for kind in (np.int8, np.uint8, np.uint64, *FLOATS)]
    check_formulas(device, table + weak)


def _casts(a: Number) -> Numbers:
    return tuple([kind(a) for kind in REALS])


_RANGES = tuple((kind, np.iinfo(kind).min - 0.5, np.iinfo(kind).max + 0.5) for kind in INTEGERS)


def _truncating_casts(a: Real) -> Numbers:
    whole = [kind(a if low < np.float64(a) < high else 0) for kind, low, high in _RANGES]
    return (*whole, np.bool_(a), np.float32(a), np.float64(a))


@case("exact_float32")
def casts(device: ht.Device) -> None:
    exact = [Formulas(_casts, (kind,)) for kind in (np.bool_, *INTEGERS)]
    check_formulas(device, exact + [Formulas(_truncating_casts, (kind,)) for kind in FLOATS])


def _complex(z: Complex, w: Complex) -> Numbers:
    return z + w, z - w, z * w, z / w, -z, z.conjugate(), z.real, z.imag, z == w, z != w, bool(z)


def _scaled(z: Complex, x: Real) -> Numbers:
    return z * x, x * z, z / x


def _scaled_by_parts(z: Complex, x: Real) -> Numbers:
    product = type(z)(complex(z.real * x, z.imag * x))
    return product, product, type(z)(complex(z.real / x, z.imag / x))


@case("exact_float32")
def complex_numbers(device: ht.Device) -> None:
    pairs = zip(COMPLEXES, FLOATS, strict=True)
    scaled = [Formulas(_scaled, kinds, _scaled_by_parts) for kinds in pairs]
    check_formulas(device, _each((_complex,), COMPLEXES) + scaled)


@ht.kernel
def _python_numbers(i: Integer, n: Integer, x: Real, whole: Array, real: Array) -> None:
    k = i - 20
    for cell, integer in enumerate((k // n, k % n, n // 3, k << 40, k >> 1, ~k, k**3, int(x * k))):
        whole[cell, i] = integer
    for cell, number in enumerate((k / n, k * x, k // x, k % x, float(k), abs(k * x), 0.7)):
        real[cell, i] = number
    whole[8, i], whole[9, i] = divmod(k * k, n)
    whole[10, i] = round(k / 2)


@case()
def python_numbers(device: ht.Device) -> None:
    for n, x in [(7, 0.3), (-4, -2.5)]:
        whole, real = np.zeros((11, 41), np.int64), np.zeros((7, 41))
        like_python(device, _python_numbers, 41, n, x, whole, real)


def _traps(zero: Integer) -> tuple[tuple[Number, Number], ...]:
    """Results beside their right values. `zero` keeps a compiler from knowing the operands."""
    i4, f4 = np.int32(zero), np.float32(zero)
    least, nan = np.int64(zero) + _LEAST, np.float64(zero) + math.nan
    return (
        ((i4 - 9) // (i4 + 4), -3),
        ((i4 + 9) % (i4 - 4), -3),
        ((i4 + 7) // i4, 0),
        ((i4 + 7) % i4, 0),
        (least // (zero - 1), _LEAST),
        (least % (zero - 1), 0),
        ((np.int64(zero) + 2**62) * 2, _LEAST),
        (np.uint8(zero + 200) << 1, 144),
        ((i4 + 1) << (i4 + 32), 0),
        ((i4 - 8) >> (i4 + 32), -1),
        (i4 + (2**31 - 1) + 1 > i4 + (2**31 - 1), False),
        ((f4 + 9) * 0.1, np.float32(0.90000004)),
        (zero + 0.7, 0.7),
        ((f4 + 3) / (f4 + 255), np.float32(0.011764706)),
        (np.float64(np.uint8(zero + 250)), 250.0),
        (np.uint32(np.float64(zero + 4e9)), 4_000_000_000),
        (abs(i4 - 8) - 9 < 0, True),
        (min(nan, 2.0), math.nan),
        (min(2.0, nan), 2.0),
    )


@ht.kernel
def _store_traps(i: Integer, zeros: Array, pairs: Array) -> None:
    for row, (result, right) in enumerate(_traps(int(zeros[i]))):
        pairs[0, row, i], pairs[1, row, i] = result, right


@case("exact_float32")
def known_traps(device: ht.Device) -> None:
    """Inputs that other kernel compilers have got wrong."""
    pairs = device.array(np.stack([np.zeros((19, 5)), np.ones((19, 5))]))
    device.launch(_store_traps, 5, device.zeros(5, np.int64), pairs)
    results, right = pairs.numpy()
    assert_same_bits(results, right, "_traps")
