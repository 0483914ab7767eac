"""The slopes of the special functions, and of the less common ones. `rules` says how they work."""

import math

import numpy as np

from hetero.language import scientific
from hetero.language.derivatives.rules import REMAINDER, Rule, bell, where_defined
from hetero.language.functions import sincospi
from hetero.language.kernel import built_in
from hetero.language.mathlib import representation
from hetero.language.mathlib.floats import horner
from hetero.language.mathlib.special import SPECIAL
from hetero.language.types import Function, Real

built_in(globals())

_I0, _I1, _I0E, _I1E = (SPECIAL[name] for name in ("i0", "i1", "i0e", "i1e"))
_J0, _J1, _K0, _K1, _K0E, _K1E = (SPECIAL[name] for name in ("j0", "j1", "k0", "k1", "k0e", "k1e"))
_DIGAMMA, _EXPIT = SPECIAL["digamma"], SPECIAL["expit"]

_HALF_ROOT_PI, _ROOT_TWO_PI = math.sqrt(math.pi) / 2, math.sqrt(2 * math.pi)
_BERNOULLI = (1, 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
"""The even ones."""
_SHIFT = 12
"""From here up, the asymptotic series of the trigamma function reaches float64's precision."""

# Taylor series, for where a quotient is 0 / 0 or cancels.
_I1_OVER_X = tuple(0.5 / (4**k * math.factorial(k) * math.factorial(k + 1)) for k in range(10))
_LOG_OVER_STEP = tuple(-1 / (k + 1) for k in range(20))
_SINC_SLOPE = tuple((-1) ** k * 2 * k / math.factorial(2 * k + 1) for k in range(1, 13))


def _trigamma(y: Real, x: Real) -> Real:
    wide = np.float64(x)
    z = wide if wide > 0 else 1 - wide
    inverse = 1 / (z + _SHIFT)
    total = inverse * (0.5 * inverse + horner(inverse * inverse, _BERNOULLI))
    for k in range(_SHIFT - 1, -1, -1):
        total += (1 / (z + k)) ** 2
    return total if wide > 0 else (math.pi / sincospi(wide)[0]) ** 2 - total


def _over_x(y: Real, x: Real, sign: float, scale: Real = 1) -> Real:
    """y / x, where y is I₁ for a sign of 1 or J₁ for −1, times a scale."""
    return scale * horner(sign * x * x, _I1_OVER_X) if abs(x) < 1 else y / x


def _times_sign(y: Real, x: Real) -> Real:
    return -y if x < 0 else y


def _spence(y: Real, x: Real) -> Real:
    return horner(1 - x, _LOG_OVER_STEP) if abs(1 - x) < 0.125 else np.log(x) / (1 - x)


def _sinc(y: Real, x: Real) -> Real:
    angle = math.pi * x
    if abs(x) < 0.5:
        return math.pi * angle * horner(angle * angle, _SINC_SLOPE)
    return (sincospi(x)[1] - y) / x


def _ratio(y: Real, a: Real, b: Real) -> Real:
    """The slope of a log b in b. Where a is 0, that product is 0 for any b."""
    return type(y)(0) if (a == 0) & (b == 0) else where_defined(y, a / b)


def _power_of_two(x: Real, octaves: Real) -> Real:
    return representation.ldexp(type(x)(1), type(x)(octaves))


_BY_NAME: dict[str, Rule] = {
    "ndtr": (lambda y, x: bell(x, 0.5) / _ROOT_TWO_PI,),
    "ndtri": (lambda y, x: _ROOT_TWO_PI * np.exp(0.5 * y * y),),
    "erfinv": (lambda y, x: _HALF_ROOT_PI * np.exp(y * y),),
    "erfcinv": (lambda y, x: -_HALF_ROOT_PI * np.exp(y * y),),
    "expit": (lambda y, x: y * _EXPIT(-x),),
    "logit": (lambda y, x: where_defined(y, 1 / (x * (1 - x))),),
    "xlogy": (lambda y, a, b: np.log(b), _ratio),
    "xlog1py": (lambda y, a, b: np.log1p(b), lambda y, a, b: _ratio(y, a, 1 + b)),
    "gamma": (lambda y, x: y * _DIGAMMA(x),),
    "gammaln": (lambda y, x: _DIGAMMA(x),),
    "digamma": (_trigamma,),
    "spence": (_spence,),
    "i0": (lambda y, x: _I1(x),),
    "i1": (lambda y, x: _I0(x) - _over_x(y, x, 1),),
    "i0e": (lambda y, x: _I1E(x) - _times_sign(y, x),),
    "i1e": (lambda y, x: _I0E(x) - _over_x(y, x, 1, np.exp(-abs(x))) - _times_sign(y, x),),
    "j0": (lambda y, x: -_J1(x),),
    "j1": (lambda y, x: _J0(x) - _over_x(y, x, -1),),
    "k0": (lambda y, x: -_K1(x),),
    "k1": (lambda y, x: -_K0(x) - y / x,),
    "k0e": (lambda y, x: y - _K1E(x),),
    "k1e": (lambda y, x: y - _K0E(x) - y / x,),
}

SLOPES: dict[Function, Rule | None] = {
    **{function: _BY_NAME.get(name) for name, function in SPECIAL.items()},
    **dict.fromkeys([round, np.round, np.around, representation.spacing, representation.ulp], ()),
    representation.frexp: (lambda m, e, x: (_power_of_two(x, -e), None),),
    representation.ldexp: (lambda y, x, octaves: _power_of_two(x, octaves), None),
    representation.modf: (lambda part, whole, x: (1, None),),
    representation.nextafter: (lambda y, a, b: 1, None),
    representation.remainder: REMAINDER,
    scientific.sinc: (_sinc,),
    scientific.log_add_exp: (lambda y, a, b: _EXPIT(a - b), lambda y, a, b: _EXPIT(b - a)),
}
