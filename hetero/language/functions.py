"""Gives the portable math library NumPy's typing: any kinds in, the promoted kind out.

Like that library, this is kernel code whose meaning as plain Python is the same.
"""

import numpy as np

from hetero.language import mathlib
from hetero.language.kernel import built_in, memoized, static
from hetero.language.mathlib.representation import to_half
from hetero.language.promotion import COMPLEX, REAL, WEAK, Kind, common, concrete, rank
from hetero.language.types import Function, Number, Real

built_in(globals(), plain=True)

_ROUNDINGS = ("floor", "ceil", "trunc")
_PREDICATES = ("isnan", "isinf", "isfinite", "signbit")
REAL_FUNCTIONS: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("sqrt", "rint", "fmod", *_ROUNDINGS)},
    "fabs": abs,
    **mathlib.REAL,
}
_WEAKENED = {np.float64: float, np.complex128: complex, np.int64: int}


def portable(name: str, *, weak: bool, complex_valued: bool = False) -> Function:
    """The function that NumPy calls `name`.

    With `weak`, Python scalars give a Python scalar. With `complex_valued`, a real argument counts
    as complex.
    """

    def call(*arguments: Number) -> Number:
        kinds = tuple([type(argument) for argument in arguments])
        kind, function = _resolve(name, complex_valued, kinds)
        result = function(*[kind(argument) for argument in arguments])
        if not (weak and _all_weak(kinds)):
            return result
        if isinstance(result, tuple):
            return tuple([_weakened(type(part))(part) for part in result])
        return _weakened(type(result))(result)

    return call


def pythonic(name: str, kind: Kind) -> Function:
    """The same as `math` or `cmath` has it: any number counts as a Python `float` or `complex`."""
    function = portable(name, weak=True, complex_valued=kind is complex)
    if name in _PREDICATES:  # widening would not change the answer
        return lambda x: bool(function(x))
    return lambda *arguments: function(*[kind(argument) for argument in arguments])


@static
@memoized
def _resolve(name: str, complex_valued: bool, kinds: tuple[Kind, ...]) -> tuple[Kind, Function]:
    expected = 2 if name in ("fmod", "power", "arctan2", "hypot", "copysign") else 1
    if len(kinds) != expected:
        raise TypeError(f"In a kernel, {name} takes {expected} argument(s)")
    kind = concrete(common(*kinds))
    if complex_valued or rank(kind) == COMPLEX:
        if name not in mathlib.COMPLEX:
            raise TypeError(f"{name} takes no complex numbers in a kernel. Use .real and .imag")
        return np.result_type(kind, np.complex64).type, mathlib.COMPLEX[name]
    if rank(kind) < REAL:
        if name in _ROUNDINGS:
            return kind, _unchanged
        if name == "fmod" and kind is not np.int64:
            raise TypeError("fmod takes floats in a kernel. Use % for integers")
        if np.dtype(kind).itemsize == 1 and name not in (*_PREDICATES, "sincospi"):
            return np.float32, _in_half_precision(REAL_FUNCTIONS[name])
        kind = np.result_type(kind, np.float32).type
    return kind, REAL_FUNCTIONS[name]


@static
@memoized
def _all_weak(kinds: tuple[Kind, ...]) -> bool:
    return all(kind in WEAK for kind in kinds)


@static
def _weakened(kind: Kind) -> Kind:
    return _WEAKENED.get(kind, kind)


def _in_half_precision(function: Function) -> Function:
    """NumPy gives a float16 for an 8-bit integer. This has its value, in a float32."""
    return lambda *arguments: to_half(function(*arguments))


def _unchanged(x: Real) -> Real:
    return x


complex_magnitude = portable("absolute", weak=True, complex_valued=True)
_sincospi, _erf, _erfc = (portable(name, weak=True) for name in ("sincospi", "erf", "erfc"))


def sincospi(x: Real) -> tuple[Real, Real]:
    """`(sin(πx), cos(πx))`: faster and more exact than multiplying by π."""
    with np.errstate(all="ignore"):
        sine, cosine = _sincospi(x)
    return sine, cosine


def erf(x: Real) -> Real:
    """The error function. Unlike `math.erf`, it keeps a float32 a float32."""
    with np.errstate(all="ignore"):
        return _erf(x)


def erfc(x: Real) -> Real:
    """`1 - erf(x)`, with all its digits. Unlike `math.erfc`, it keeps a float32 a float32."""
    with np.errstate(all="ignore"):
        return _erfc(x)
