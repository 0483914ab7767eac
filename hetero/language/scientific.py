"""Stand-ins for SciPy's special functions, and for the less common ones of `math` and NumPy."""

import cmath
import math
import sys
from typing import Any

import numpy as np

from hetero.language import decimals, integers, mathlib
from hetero.language.kernel import built_in, memoized, static
from hetero.language.mathlib import representation
from hetero.language.mathlib.special import SPECIAL
from hetero.language.promotion import COMPLEX, REAL, Kind, common, concrete, rank
from hetero.language.types import Bool, Function, Integer, Number, Real

built_in(globals())

_BINARY = ("xlogy", "xlog1py", "nextafter", "remainder")


@static
@memoized
def _float_kind(name: str, kinds: tuple[Kind, ...]) -> Kind:
    """The type that a function of reals computes in."""
    if len(kinds) != (expected := 1 + (name in _BINARY)):
        raise TypeError(f"In a kernel, {name} takes {expected} argument(s)")
    kind = concrete(common(*kinds))
    if rank(kind) == COMPLEX:
        raise TypeError(f"{name} takes no complex numbers in a kernel. Use .real and .imag")
    return kind if rank(kind) == REAL else np.result_type(kind, np.float32).type


def _ufunc(name: str, function: Function) -> Function:
    """The function with NumPy's typing."""

    def call(*arguments: Real) -> Any:
        kind = _float_kind(name, tuple([type(argument) for argument in arguments]))
        return function(*[kind(argument) for argument in arguments])

    return call


def _special(name: str, function: Function) -> Function:
    """The function with SciPy's typing, in which NumPy's integers count as float64."""
    typed = _ufunc(name, function)

    def call(*arguments: Real) -> Real:
        return typed(*[x * 1.0 for x in arguments])

    call.__name__ = name
    return call


def _of_floats(name: str, function: Function) -> Function:
    """The function with the typing of `math`: Python's numbers out, whatever goes in."""

    def call(*arguments: Real) -> Any:
        _float_kind(name, tuple([type(argument) for argument in arguments]))
        result = function(*[np.float64(argument) for argument in arguments])
        if isinstance(result, tuple):
            return tuple([int(x) if isinstance(x, np.integer) else float(x) for x in result])
        return float(result)

    return call


def _ldexp(x: Real, i: Integer) -> Real:
    integers.require_integer("ldexp", type(i))
    kind = _float_kind("ldexp", (type(x),))
    return representation.ldexp(kind(x), kind(i))


def _distance(p: Any, q: Any) -> float:
    result = 0.0
    for a, b in zip(p, q, strict=True):
        result = math.hypot(result, float(a) - float(b))
    return result


def _sum_of_products(p: Any, q: Any) -> Number:
    result = 0
    for a, b in zip(p, q, strict=True):
        result = result + a * b
    return result


def _is_close(a: Number, b: Number, *, rel_tol: Real = 1e-9, abs_tol: Real = 0.0) -> bool:
    assert (rel_tol >= 0) & (abs_tol >= 0), "a tolerance is negative"
    kind = complex if isinstance(a + b, (complex, np.complexfloating)) else float
    a, b = kind(a), kind(b)
    near = abs(a - b) <= max(float(rel_tol) * max(abs(a), abs(b)), float(abs_tol))
    return bool((a == b) | (near & np.isfinite(a) & np.isfinite(b)))


def _is_close_to(
    a: Number, b: Number, rtol: Real = 1e-5, atol: Real = 1e-8, equal_nan: Bool = False
) -> Bool:
    b = b * 1.0
    near = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)
    return near | (a == b) | (bool(equal_nan) & (a != a) & (b != b))


def log_add_exp(a: Real, b: Real) -> Real:
    larger = np.maximum(a, b) + np.log1p(np.exp(-abs(a - b)))
    return a + type(a)(math.log(2)) if a == b else larger


def sinc(x: Real) -> Real:
    return mathlib.REAL["sincospi"](x)[0] / (math.pi * x) if abs(x) > 1e-9 or x != x else type(x)(1)


def _heaviside(x: Real, at_zero: Real) -> Real:
    return at_zero if x == 0 else x if x != x else type(x)(x > 0)


def _alike(name: str, function: Function) -> Function:
    def call(a: Real, b: Real) -> Real:
        kind = _float_kind(name, (common(type(a), type(b)),))
        return function(kind(a), kind(b))

    return call


def _nan_to_num(x: Real, nan: Real = 0.0, posinf: Real = None, neginf: Real = None) -> Real:
    kind = concrete(type(x))
    if not isinstance(kind(x), np.inexact):
        return kind(x)
    largest = np.finfo(kind).max
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return kind(nan if x != x else high if x == math.inf else low if x == -math.inf else x)


LESS_COMMON: dict[Function, Function] = {
    **{
        getattr(np, name): _ufunc(name, getattr(representation, name))
        for name in ("frexp", "modf", "nextafter", "spacing")
    },
    **{
        getattr(math, name): _of_floats(name, getattr(representation, name))
        for name in ("frexp", "modf", "nextafter", "remainder", "ulp")
    },
    **({math.sumprod: _sum_of_products} if hasattr(math, "sumprod") else {}),
    pow: integers.power,
    round: decimals.rounded,
    cmath.isclose: _is_close,
    math.comb: integers.combinations,
    math.dist: _distance,
    math.factorial: integers.factorial,
    math.fsum: decimals.exact_sum,
    math.gamma: _of_floats("gamma", SPECIAL["gamma"]),
    math.gcd: integers.gcd,
    math.isclose: _is_close,
    math.isqrt: integers.isqrt,
    math.lcm: integers.lcm,
    math.ldexp: lambda x, i: float(_ldexp(float(x), i)),
    math.lgamma: _of_floats("lgamma", SPECIAL["gammaln"]),
    math.perm: integers.permutations,
    np.around: decimals.rounded_as_numpy,
    np.float_power: lambda a, b: (np.float64(1) * a) ** b,
    np.gcd: integers.typed_gcd,
    np.heaviside: _alike("heaviside", _heaviside),
    np.i0: _special("i0", SPECIAL["i0"]),
    np.isclose: _is_close_to,
    np.lcm: integers.typed_lcm,
    np.ldexp: _ldexp,
    np.logaddexp: _alike("logaddexp", log_add_exp),
    np.nan_to_num: _nan_to_num,
    np.round: decimals.rounded_as_numpy,
    np.sinc: _special("sinc", sinc),
}

SCIPY_SPECIAL: dict[str, Function] = {
    name: _special(name, function)
    for name, function in (
        *SPECIAL.items(),
        ("psi", SPECIAL["digamma"]),
        *((name, mathlib.REAL[name]) for name in ("erf", "erfc", "expm1", "log1p", "exp2", "cbrt")),
    )
}


def from_scipy(function: Any) -> Function | None:
    """The stand-in for one of `scipy.special`'s functions. Whoever holds one has imported SciPy."""
    name = getattr(function, "__name__", None)
    if name in SCIPY_SPECIAL and getattr(sys.modules.get("scipy.special"), name, None) is function:
        return SCIPY_SPECIAL[name]
    return None
