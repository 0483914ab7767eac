"""Numbers of twice the precision, as a float and the small correction that it lacks."""

from typing import TypeAlias

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.primitives import fma
from hetero.language.types import Real

built_in(globals(), plain=True)

Pair: TypeAlias = tuple[Real, Real]


def add(a: Real, b: Real) -> Pair:
    """The exact sum (Knuth)."""
    total = a + b
    b_share = total - a
    return total, (a - (total - b_share)) + (b - b_share)


def add_smaller(a: Real, b: Real) -> Pair:
    """The exact sum, if `a` is 0 or no smaller than `b` (Dekker)."""
    total = a + b
    return total, (a - total) + b


def add_product(a: Real, b: Real, c: Real) -> Pair:
    """`a + b * c`, where the product is the smaller term."""
    total = fma(b, c, a)
    return total, fma(b, c, a - total)


def add_to_multiple(count: Real, unit: tuple[float, ...], x: Real) -> Pair:
    """`count * unit + x`, for a whole `count`, a constant in parts, and an `x` below that."""
    total = fma(count, unit[0], x)
    return total, fma(count, unit[1], fma(count, unit[0], -total) + x)


def multiply(a: Real, b: Real) -> Pair:
    """The exact product."""
    product = a * b
    return product, fma(a, b, -product)


def product(a: Pair, b: Pair) -> Pair:
    high, low = multiply(a[0], b[0])
    return high, fma(a[0], b[1], fma(a[1], b[0], low))


def quotient(a: Pair, b: Pair) -> Pair:
    inverse = 1 / b[0]
    high = a[0] * inverse
    return high, inverse * fma(-high, b[1], fma(-high, b[0], a[0]) + a[1])


def square_root(a: Pair) -> Pair:
    high = np.sqrt(a[0])
    return high, (fma(-high, high, a[0]) + a[1]) / (high + high) if high > 0 else high


def rounded(a: Pair) -> Real:
    return a[0] + a[1]
