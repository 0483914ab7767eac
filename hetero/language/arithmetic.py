"""Operators and built-ins that are made of simpler ones, written in the kernel language."""

from typing import Any

import numpy as np

from hetero.language import mathlib
from hetero.language.kernel import built_in, memoized, static
from hetero.language.mathlib.floats import rarely, signbit
from hetero.language.promotion import KINDS, Kind, common, concrete, describe, meeting
from hetero.language.types import Bool, Complex, Function, Integer, Number, Real

built_in(globals())

LARGEST_PRODUCT = 16


def divide_complex(z: Complex, w: Complex) -> Complex:
    """Smith's formula, rounded as NumPy rounds it. Both have one concrete type."""
    a, b, c, d = z.real, z.imag, w.real, w.imag
    wide = abs(c) >= abs(d)
    large, small = (c, d) if wide else (d, c)
    ratio = small / large
    scale = 1 / (large + small * ratio)
    real, imag = (a + b * ratio, b - a * ratio) if wide else (a * ratio + b, b * ratio - a)
    if (c == 0) & (d == 0):
        real, imag, scale = a, b, type(c)(np.inf)
    return type(z)(complex(real * scale, imag * scale))


def power(base: Number, exponent: Number) -> Number:
    """`base ** exponent`, for a concrete float or complex base of the result's type."""
    if isinstance(exponent, (int, np.integer)) and (
        (exponent >= -LARGEST_PRODUCT) & (exponent <= LARGEST_PRODUCT)
    ):
        return _whole_power(base, int(exponent))
    table = mathlib.COMPLEX if isinstance(base, np.complexfloating) else mathlib.REAL
    return table["power"](base, type(base)(exponent))


def _whole_power(base: Number, exponent: Integer) -> Number:
    result = _product(base, abs(exponent))
    if exponent < 0:
        result = 1 / result
        if rarely(
            result == 0
        ):  # the product may have overflowed, though its reciprocal is denormal
            result = _product(1 / base, -exponent)
    return result if exponent else type(base)(1)


def _product(base: Number, count: Integer) -> Number:
    result = base
    for bit in (3, 2, 1, 0):
        if count >> (bit + 1):
            result = result * result
            if (count >> bit) & 1:
                result = result * base
    return result


def total(values: Any, start: Number = 0) -> Number:
    for value in values:
        start = start + value
    return start


def product(values: Any, *, start: Number = 1) -> Number:
    for value in values:
        start = start * value
    return start


def any_of(values: Any) -> Bool:
    for value in values:  # noqa: SIM110
        if value:
            return True
    return False


def all_of(values: Any) -> Bool:
    for value in values:  # noqa: SIM110
        if not value:
            return False
    return True


def _comparable(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """The same numbers. If no one of their types can stand for all, each takes that of the sum."""
    if not all(isinstance(item, (int, float, np.number)) for item in items):
        return items
    kind = _wider_kind(*[type(item) for item in items])
    return items if kind is None else tuple([kind(item) for item in items])


@static
@memoized
def _wider_kind(*kinds: Kind) -> Kind | None:
    if not all(kind in KINDS for kind in kinds):
        return None
    return None if all(meeting(a, b) for a in kinds for b in kinds) else common(*kinds)


def least(*values: Any, key: Function | None = None, default: Any = None) -> Any:
    items = _comparable(values if len(values) > 1 else tuple(values[0]))
    if default is not None and not items:
        return default
    best = items[0]
    for item in items[1:]:
        best = item if (item < best if key is None else key(item) < key(best)) else best
    return best


def greatest(*values: Any, key: Function | None = None, default: Any = None) -> Any:
    items = _comparable(values if len(values) > 1 else tuple(values[0]))
    if default is not None and not items:
        return default
    best = items[0]
    for item in items[1:]:
        best = item if (item > best if key is None else key(item) > key(best)) else best
    return best


def quotient_and_remainder(a: Real, b: Real) -> tuple[Real, Real]:
    return a // b, a % b


def index(x: Integer) -> Integer:
    """`operator.index`."""
    return x if _is_python_int(type(x)) else int(x)


@static
def _is_python_int(kind: Kind) -> bool:
    if not issubclass(kind, int | np.integer):
        raise TypeError(f"An integer is needed here, not a {describe(kind)}")
    return issubclass(kind, int) and kind is not bool


def _alike(a: Number, b: Number) -> tuple[Number, Number]:
    kind = concrete(common(type(a), type(b)))
    return kind(a), kind(b)


def minimum(a: Real, b: Real) -> Real:
    """The lesser; a NaN wins, and −0 is below +0, so the order of the two never matters."""
    a, b = _alike(a, b)
    if isinstance(a, np.floating):
        return a if (a < b) | (a != a) | ((a == b) & signbit(a)) else b
    return a if a < b else b


def maximum(a: Real, b: Real) -> Real:
    """The greater; a NaN wins, and +0 is above −0."""
    a, b = _alike(a, b)
    if isinstance(a, np.floating):
        return a if (a > b) | (a != a) | ((a == b) & signbit(b)) else b
    return a if a > b else b


def minimum_number(a: Real, b: Real) -> Real:
    a, b = _alike(a, b)
    return minimum(b if a != a else a, a if b != b else b)


def maximum_number(a: Real, b: Real) -> Real:
    a, b = _alike(a, b)
    return maximum(b if a != a else a, a if b != b else b)


def clip(
    a: Real, a_min: Real = None, a_max: Real = None, *, min: Real = None, max: Real = None
) -> Real:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = concrete(type(a))(a)
    if isinstance(a, np.integer):  # a Python int that is beyond the type's range limits nothing
        least, most = np.iinfo(type(a)).min, np.iinfo(type(a)).max
        low = greatest(low, least) if type(low) is int else low
        high = high if type(high) is not int or most >= 2**63 else most if high > most else high
    a = a if low is None else maximum(a, low)
    return a if high is None else minimum(a, high)


def where(condition: Bool, a: Number, b: Number) -> Number:
    a, b = _alike(a, b)
    return a if condition else b


def sign(x: Real) -> Real:
    kind = concrete(type(x))
    return kind(x) if x != x else kind(x > 0) - kind(x < 0)


def square(x: Number) -> Number:
    x = concrete(type(x))(x)
    return x * x


def reciprocal(x: Number) -> Number:
    x = concrete(type(x))(x)
    return type(x)(1 / x)


def absolute(x: Number) -> Real:
    return abs(concrete(type(x))(x))


def conjugate(z: Number) -> Number:
    return concrete(type(z))(z).conjugate()


def real_part(z: Number) -> Real:
    return z.real


def imaginary_part(z: Number) -> Real:
    return z.imag
