"""The kernel code that stands in for Python's and NumPy's functions, on every backend."""

import cmath
import math
import operator
from collections.abc import Iterator, Mapping

import numpy as np

from hetero.language import (
    arithmetic,
    conveniences,
    functions,
    linalg,
    mathlib,
    samples,
    scientific,
    searching,
    sequences,
)
from hetero.language.functions import REAL_FUNCTIONS, portable, pythonic
from hetero.language.kernel import built_in
from hetero.language.primitives import fma
from hetero.language.promotion import common, concrete
from hetero.language.types import Complex, Function, Number, Real

built_in(globals())

_MATH_NAMES = {"power": "pow"} | {
    name: name.replace("arc", "a") for name in REAL_FUNCTIONS if name.startswith("arc")
}
_real_log, _hypot = pythonic("log", float), pythonic("hypot", float)
_complex_log = pythonic("log", complex)


def _logarithm(log: Function) -> Function:
    def to_base(x: Number, base: Number = None) -> Number:
        return log(x) if base is None else log(x) / log(base)

    return to_base


def _length(first: Real, *others: Real) -> Real:
    result = math.fabs(first)
    for other in others:
        result = _hypot(result, other)
    return result


def _rect(radius: Real, angle: Real) -> Complex:
    return complex(float(radius) * math.cos(angle), float(radius) * math.sin(angle))


def _polar(z: Complex) -> tuple[Real, Real]:
    return abs(complex(z)), cmath.phase(z)


def _to_int(rounding: Function) -> Function:
    return lambda x: int(rounding(x) if isinstance(x, (float, np.floating)) else x)


_OPERATORS: dict[tuple[Function, Function], Function] = {
    (operator.add, np.add): lambda a, b: a + b,
    (operator.sub, np.subtract): lambda a, b: a - b,
    (operator.mul, np.multiply): lambda a, b: a * b,
    (operator.truediv, np.divide): lambda a, b: a / b,
    (operator.floordiv, np.floor_divide): lambda a, b: a // b,
    (operator.mod, np.remainder): lambda a, b: a % b,
    (operator.pow, np.power): lambda a, b: a**b,
    (operator.and_, np.bitwise_and): lambda a, b: a & b,
    (operator.or_, np.bitwise_or): lambda a, b: a | b,
    (operator.xor, np.bitwise_xor): lambda a, b: a ^ b,
    (operator.lshift, np.left_shift): lambda a, b: a << b,
    (operator.rshift, np.right_shift): lambda a, b: a >> b,
}


def _as_ufunc(operation: Function) -> Function:
    """Unlike the operator, NumPy's function gives a concrete result for Python's numbers too."""
    return lambda a, b: operation(concrete(common(type(a), type(b)))(a), b)


def _named_functions() -> dict[Function, Function]:
    table: dict[Function, Function] = {}
    for (plain, ufunc), operation in _OPERATORS.items():
        table |= {plain: operation, ufunc: _as_ufunc(operation)}
    if hasattr(math, "fma"):
        table[math.fma] = lambda a, b, c: fma(float(a), float(b), float(c))
    for name in REAL_FUNCTIONS:
        spelling = _MATH_NAMES.get(name, name)
        if hasattr(np, name) and name != "power":
            table[getattr(np, name)] = portable(name, weak=False)
        if hasattr(math, spelling):
            table[getattr(math, spelling)] = pythonic(name, float)
        if hasattr(cmath, spelling) and name in mathlib.COMPLEX:
            table[getattr(cmath, spelling)] = pythonic(name, complex)
    return table


_COMMON: dict[Function, Function] = _named_functions() | {
    all: arithmetic.all_of,
    any: arithmetic.any_of,
    divmod: arithmetic.quotient_and_remainder,
    max: arithmetic.greatest,
    min: arithmetic.least,
    sum: arithmetic.total,
    math.ceil: _to_int(np.ceil),
    math.floor: _to_int(np.floor),
    math.hypot: _length,
    math.log: _logarithm(_real_log),
    math.prod: arithmetic.product,
    math.trunc: _to_int(np.trunc),
    operator.index: arithmetic.index,
    cmath.log: _logarithm(_complex_log),
    cmath.phase: pythonic("angle", complex),
    cmath.polar: _polar,
    cmath.rect: _rect,
    np.absolute: arithmetic.absolute,
    np.angle: portable("angle", weak=False, complex_valued=True),
    np.clip: arithmetic.clip,
    np.conjugate: arithmetic.conjugate,
    np.deg2rad: portable("radians", weak=False),
    np.divmod: lambda a, b: (np.floor_divide(a, b), np.remainder(a, b)),
    np.fmax: arithmetic.maximum_number,
    np.fmin: arithmetic.minimum_number,
    np.imag: arithmetic.imaginary_part,
    np.logical_and: lambda a, b: np.bool(a) & np.bool(b),
    np.logical_not: lambda a: ~np.bool(a),
    np.logical_or: lambda a, b: np.bool(a) | np.bool(b),
    np.logical_xor: lambda a, b: np.bool(a) ^ np.bool(b),
    np.negative: lambda a: -concrete(type(a))(a),
    np.maximum: arithmetic.maximum,
    np.minimum: arithmetic.minimum,
    np.rad2deg: portable("degrees", weak=False),
    np.real: arithmetic.real_part,
    np.reciprocal: arithmetic.reciprocal,
    np.sign: arithmetic.sign,
    np.square: arithmetic.square,
    np.where: arithmetic.where,
    **{getattr(functions, name): portable(name, weak=True) for name in ("sincospi", "erf", "erfc")},
}


class _Standins(Mapping[Function, Function]):
    """A table that also finds SciPy's functions, which it can't list without importing them."""

    def __init__(self, listed: dict[Function, Function]) -> None:
        self._listed = listed

    def __getitem__(self, function: Function) -> Function:
        return scientific.from_scipy(function) or self._listed[function]

    def add(self, function: Function, standin: Function) -> None:
        self._listed[function] = standin

    def __iter__(self) -> Iterator[Function]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


STANDINS = _Standins(
    _COMMON
    | scientific.LESS_COMMON
    | sequences.OF_SEQUENCES
    | searching.SEARCHING
    | samples.OF_SAMPLES
    | linalg.LINEAR_ALGEBRA
    | conveniences.CONVENIENCES
)
