"""The slopes of the operators and of the math library, in the kernel language.

A rule has a function for each operand, or None if the slope in it is zero. That gets the result and
then the operands: the integers as they are, and the others concrete, in the result's precision.
Rules are differentiated in turn, so each must hold near a point and not only at it. Like the math
library, they keep one type on all paths.
"""

import math
from typing import TypeAlias

import numpy as np

from hetero.language import mathlib
from hetero.language.functions import REAL_FUNCTIONS
from hetero.language.kernel import built_in
from hetero.language.mathlib.floats import FORMAT, INF, pick, rarely, signbit
from hetero.language.primitives import fma
from hetero.language.types import Function, Number, Real

built_in(globals())

Rule: TypeAlias = tuple[Function | None, ...]

_LN_2, _LOG2_E, _LOG10_E = math.log(2), math.log2(math.e), math.log10(math.e)
_TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)


def is_complex(x: Number) -> bool:
    return isinstance(x, np.complexfloating)


def where_defined(y: Number, slope: Number) -> Number:
    """NaN outside a function's domain, where the slope's formula would still give a number."""
    return slope if y == y else y


def bell(x: Real, factor: float) -> Real:
    """exp(−factor x²), for a power of two as the factor, without the rounding of the square."""
    square = x * x
    lost = fma(x, x, -square) if square < INF else type(x)(0)
    value = np.exp(-factor * square)
    return fma(-factor * lost, value, value)


def _power_in_base(y: Number, base: Number, exponent: Number) -> Number:
    kind = type(y)
    if isinstance(exponent, (int, np.integer, np.bool)):
        n = int(exponent)
        if n < 0:
            return n * y * (1 / base)
        return n * base ** (n - 1) if n else kind(0)
    size = abs(y.real) + abs(y.imag) if is_complex(y) else abs(y)
    if rarely((size < pick(size, FORMAT).least_normal) | (size == INF) | (base == 0)):
        return exponent * base ** (exponent - 1) if exponent != 0 else kind(0)
    return exponent * (y / base)


def _power_in_exponent(y: Number, base: Number, exponent: Number) -> Number:
    return type(y)(0) if (base == 0) & (y == 0) else y * np.log(type(y)(base))


def _quotient_in_divisor(y: Number, a: Number, b: Number) -> Number:
    return -y * (1 / b)


def _turns(y: Real, a: Real, b: Real) -> Real:
    """The slope in `b` of any remainder of `a` by it."""
    return np.rint((y - type(y)(a)) / b)


def _cosine(length: Real, side: Real) -> Real:
    """At the origin it is 0, and its own slope is NaN: a length has no second derivative there."""
    return np.sqrt(length) if rarely(length == 0) else side / length


def _over_square(length: Real, side: Real) -> Real:
    return side / length / length


def _sech_squared(x: Number) -> Number:
    """Without the cancellation in 1 − tanh², or the overflow of cosh."""
    decay = np.exp(-2 * (-x if x.real < 0 else x))
    return 4 * decay / (1 + decay) ** 2


def _times_i(z: Number) -> Number:
    return type(z)(complex(-z.imag, z.real))


def _arcsin(y: Number, x: Number) -> Number:
    return 1 / (np.sqrt(1 - x) * np.sqrt(1 + x))


def _arctanh(y: Number, x: Number) -> Number:
    return where_defined(y, 1 / ((1 - x) * (1 + x)))


def _sincospi(sine: Real, cosine: Real, x: Real) -> tuple[Real, Real]:
    return math.pi * cosine, -math.pi * sine


HYPOT: Rule = (lambda y, a, b: _cosine(y, a), lambda y, a, b: _cosine(y, b))
ABS: Rule = (lambda y, x: type(x)(-1) if x < 0 else type(x)(1) if x == x else x,)
REMAINDER: Rule = (lambda y, a, b: 1, _turns)
_POWER: Rule = (_power_in_base, _power_in_exponent)

OPERATORS: dict[str, Rule] = {
    "/": (lambda y, a, b: 1 / (type(y.real)(1) * b), _quotient_in_divisor),
    "//": (),
    "%": REMAINDER,
    "**": _POWER,
}
"""But for `+`, `-` and `*`."""

_BY_NAME: dict[str, Rule] = {
    **dict.fromkeys(["floor", "ceil", "trunc", "rint", "signbit"], ()),
    **dict.fromkeys(["isnan", "isinf", "isfinite"], ()),
    "sqrt": (lambda y, x: 0.5 / y,),
    "cbrt": (lambda y, x: 1 / (3 * y * y),),
    "power": _POWER,
    "hypot": HYPOT,
    "fmod": REMAINDER,
    "copysign": (lambda y, a, b: type(y)(-1 if np.signbit(a) != np.signbit(b) else 1), None),
    "exp": (lambda y, x: y,),
    "exp2": (lambda y, x: _LN_2 * y,),
    "expm1": (lambda y, x: np.exp(x),),
    "log": (lambda y, x: where_defined(y, 1 / x),),
    "log2": (lambda y, x: where_defined(y, _LOG2_E / x),),
    "log10": (lambda y, x: where_defined(y, _LOG10_E / x),),
    "log1p": (lambda y, x: where_defined(y, 1 / (1 + x)),),
    "degrees": (lambda y, x: 180 / math.pi,),
    "radians": (lambda y, x: math.pi / 180,),
    "sin": (lambda y, x: np.cos(x),),
    "cos": (lambda y, x: -np.sin(x),),
    "tan": (lambda y, x: _sech_squared(_times_i(x)) if is_complex(x) else fma(y, y, 1),),
    "sincospi": (_sincospi,),
    "arcsin": (_arcsin,),
    "arccos": (lambda y, x: -_arcsin(y, x),),
    "arctan": (lambda y, x: _arctanh(y, _times_i(x)) if is_complex(x) else 1 / fma(x, x, 1),),
    "arctan2": (
        lambda y, a, b: _over_square(np.hypot(a, b), b),
        lambda y, a, b: _over_square(np.hypot(a, b), -a),
    ),
    "sinh": (lambda y, x: np.cosh(x),),
    "cosh": (lambda y, x: np.sinh(x),),
    "tanh": (lambda y, x: _sech_squared(x),),
    "arcsinh": (lambda y, x: _arcsin(y, _times_i(x)) if is_complex(x) else 1 / np.hypot(1, x),),
    "arccosh": (lambda y, x: 1 / (np.sqrt(x - 1) * np.sqrt(x + 1)),),
    "arctanh": (_arctanh,),
    "erf": (lambda y, x: _TWO_OVER_ROOT_PI * bell(x, 1.0),),
    "erfc": (lambda y, x: -_TWO_OVER_ROOT_PI * bell(x, 1.0),),
}

SPLIT: dict[Function, Rule] = {
    mathlib.COMPLEX["absolute"]: HYPOT,
    mathlib.COMPLEX["angle"]: (
        lambda y, a, b: _over_square(np.hypot(a, b), -b),
        lambda y, a, b: _over_square(np.hypot(a, b), a),
    ),
}
"""Real functions of a complex number, whose operands are its two parts."""

SLOPES: dict[Function, Rule | None] = {
    function: _BY_NAME.get(name)
    for table in (REAL_FUNCTIONS, mathlib.COMPLEX)
    for name, function in table.items()
    if function not in (abs, *SPLIT)
} | {signbit: ()}
"""One with no rule is refused, as the slope of its approximation may be far from the true one."""
