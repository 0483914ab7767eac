"""Each function's slope is mpmath's, within the bound that docs/derivatives.md states.

`python tests/derivatives/test_functions.py 300` prints the worst errors at that many points.
"""

import math
import sys
import warnings
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import hetero as ht
from hetero.language import mathlib
from hetero.language.derivatives import rules, special_rules
from hetero.language.mathlib.special import SPECIAL
from hetero.language.standins import STANDINS

BOUND = 8
ANY, POSITIVE, UNIT = (-20, 20), (0, 20), (-1, 1)
SCALED_BESSEL = (special.i0e, special.i1e, special.k0e, special.k1e)


def ndtri(p):
    return mp.sqrt(2) * mp.erfinv(2 * p - 1)


ELEMENTARY = {
    np.sqrt: (mp.sqrt, POSITIVE),
    np.exp: (mp.exp, ANY),
    np.log: (mp.log, POSITIVE),
    np.log10: (mp.log10, POSITIVE),
    np.sin: (mp.sin, ANY),
    np.cos: (mp.cos, ANY),
    np.tan: (mp.tan, ANY),
    np.sinh: (mp.sinh, ANY),
    np.cosh: (mp.cosh, ANY),
    np.tanh: (mp.tanh, ANY),
    np.arcsin: (mp.asin, UNIT),
    np.arccos: (mp.acos, UNIT),
    np.arctan: (mp.atan, ANY),
    np.arcsinh: (mp.asinh, ANY),
    np.arccosh: (mp.acosh, (1, 20)),
    np.arctanh: (mp.atanh, UNIT),
}
REAL = ELEMENTARY | {
    np.cbrt: (mp.cbrt, POSITIVE),
    np.exp2: (lambda x: 2**x, ANY),
    np.expm1: (mp.expm1, ANY),
    np.log2: (lambda x: mp.log(x, 2), POSITIVE),
    np.log1p: (mp.log1p, (-1, 20)),
    np.degrees: (mp.degrees, ANY),
    np.radians: (mp.radians, ANY),
    np.sinc: (mp.sincpi, ANY),
    ht.erf: (mp.erf, (-6, 6)),
    ht.erfc: (mp.erfc, (-6, 6)),
    special.ndtr: (mp.ncdf, (-8, 8)),
    special.ndtri: (ndtri, (0, 1)),
    special.erfinv: (mp.erfinv, UNIT),
    special.erfcinv: (lambda q: mp.erfinv(1 - q), (0, 2)),
    special.expit: (mp.sigmoid, ANY),
    special.logit: (lambda p: mp.log(p / (1 - p)), (0, 1)),
    special.gamma: (mp.gamma, ANY),
    special.gammaln: (lambda x: mp.log(abs(mp.gamma(x))), ANY),
    special.digamma: (mp.digamma, ANY),
    special.spence: (lambda x: mp.polylog(2, 1 - x).real, POSITIVE),
    special.i0: (lambda x: mp.besseli(0, x), ANY),
    special.i1: (lambda x: mp.besseli(1, x), ANY),
    special.i0e: (lambda x: mp.besseli(0, x) / mp.exp(abs(x)), ANY),
    special.i1e: (lambda x: mp.besseli(1, x) / mp.exp(abs(x)), ANY),
    special.j0: (mp.j0, ANY),
    special.j1: (mp.j1, ANY),
    special.k0: (lambda x: mp.besselk(0, x), POSITIVE),
    special.k1: (lambda x: mp.besselk(1, x), POSITIVE),
    special.k0e: (lambda x: mp.besselk(0, x) * mp.exp(x), POSITIVE),
    special.k1e: (lambda x: mp.besselk(1, x) * mp.exp(x), POSITIVE),
}
BINARY = {
    "power": (np.power, mp.power),
    "math.pow": (math.pow, mp.power),
    "divide": (np.divide, lambda a, b: a / b),
    "hypot": (np.hypot, mp.hypot),
    "arctan2": (np.arctan2, mp.atan2),
    "fmod": (np.fmod, mp.fmod),
    "%": (lambda a, b: -a % b, lambda a, b: -a % b),
    "remainder": (math.remainder, lambda a, b: a - b * mp.nint(a / b)),
    "copysign": (lambda a, b: np.copysign(a, -b), lambda a, b: -a),
    "logaddexp": (np.logaddexp, lambda a, b: mp.log(mp.exp(a) + mp.exp(b))),
    "xlogy": (special.xlogy, lambda a, b: a * mp.log(b)),
    "xlog1py": (special.xlog1py, lambda a, b: a * mp.log1p(b)),
    "log": (math.log, mp.log),
    "fma": (lambda a, b: ht.fma(a, b, a), lambda a, b: a * b + a),
    "fsum": (lambda a, b: math.fsum((a * b, b, 1e30, -1e30)), lambda a, b: a * b + b),
    "abs": (lambda a, b: abs(complex(a, b)), mp.hypot),
    "angle": (lambda a, b: np.angle(complex(b, a)), mp.atan2),
    "whole powers": (lambda a, b: a**-3 * b**5 * a**0, lambda a, b: b**5 / a**3),
    "sincospi": (lambda a, b: ht.sincospi(a)[0] * b, lambda a, b: mp.sinpi(a) * b),
    "cospi": (lambda a, b: ht.sincospi(a)[1] * b, lambda a, b: mp.cospi(a) * b),
    "modf": (lambda a, b: math.modf(a)[0] * math.modf(b)[1], lambda a, b: a % 1 * int(b)),
    "ldexp": (lambda a, b: math.ldexp(*math.frexp(a)) * b, lambda a, b: a * b),
}


def points(span, count, kind):
    """Half are spread over the span, and half crowd towards its number that is nearest to 0."""
    random = np.random.default_rng(count)
    spread, nearest = random.uniform(*span, count), np.clip(0, *span)
    spread[::2] = nearest + (spread[::2] - nearest) * 10 ** random.uniform(-3, 0, len(spread[::2]))
    return spread.astype(kind)


@cache
def exact(model, x):
    """A function's value and two derivatives, from differences at 45 digits."""
    with mp.workdps(45):
        x, h = mp.mpmathify(x.item()), mp.mpf(2) ** -50
        before, here, after = (model(x + k * h) for k in (-1, 0, 1))
        return here, (after - before) / (2 * h), (after - 2 * here + before) / h**2


def worst_error(function, model, xs):
    """In units of ε (|f′| + |x f″|): what the rounding of the argument alone may cause."""
    worst = 0
    for x in xs:
        value, slope, curve = exact(model, x)
        found = ht.jvp(function, (x,), (1.0,))[1]
        assert type(found) is type(x)
        scale = abs(slope) + abs(x.item() * curve) + abs(value) * (function in SCALED_BESSEL)
        worst = max(worst, abs(found.item() - slope) / scale / float(np.finfo(x).eps))
        assert found == found
    return worst


def complex_points(count):
    return points((-3, 3), count, float) + 1j * points((-3, 3), count + 1, float)[1:]


def name_of(function):
    return function.__name__


@pytest.mark.parametrize("function", REAL, ids=name_of)
def test_real(function):
    model, span = REAL[function]
    for kind, count in ((np.float64, 3), (np.float32, 1)):
        assert worst_error(function, model, points(span, count, kind)) <= BOUND
    second = ht.grad(ht.grad(function))
    for x in points(span, 3, np.float64)[:2]:
        assert second(x) == pytest.approx(float(exact(model, x)[2]), rel=1e-9, abs=1e-13)


@pytest.mark.parametrize("function", ELEMENTARY, ids=name_of)
def test_complex(function):
    assert worst_error(function, ELEMENTARY[function][0], complex_points(8)) <= BOUND


@pytest.mark.parametrize("name", BINARY)
def test_two_operands(name):
    function, model = BINARY[name]
    for a, b in [(0.7, 2.3), (5.1, 1.3)]:
        with mp.workdps(30):
            wanted = [float(mp.diff(model, (a, b), order)) for order in [(1, 0), (0, 1)]]
        assert ht.grad(function, (0, 1))(a, b) == pytest.approx(wanted, rel=4e-15, abs=1e-25)


def test_complex_power():
    z, w = 0.7 - 1.2j, -0.4 + 2j
    assert ht.jvp(pow, (z, w), (1, 0))[1] == pytest.approx(w * z ** (w - 1), rel=4e-15)
    assert ht.jvp(pow, (z, w), (0, 1j))[1] == pytest.approx(1j * z**w * np.log(z), rel=4e-15)


@pytest.mark.parametrize(
    ("function", "x", "first", "second"),
    [
        (np.sinc, 0.0, 0, -(math.pi**2) / 3),
        (special.j1, 0.0, 0.5, 0),
        (special.j0, 0.0, 0, -0.5),
        (special.i0, 0.0, 0, 0.5),
        (special.spence, 1.0, -1, 0.5),
        (np.tanh, 0.0, 1, 0),
        (np.tanh, -800.0, 0, 0),
        (math.erf, math.inf, 0, math.nan),
        (math.expm1, 0.0, 1, 1),
        (lambda x: np.logaddexp(x, 1.0), 1.0, 0.5, 0.25),
        (lambda x: abs(x) ** 2, 0.0, 0, 2),
        (lambda x: x**2.0, 0.0, 0, 2),
        (lambda x: x**2.0, -3.0, -6, 2),
        (lambda x: x**2.0, 1e-200, 2e-200, 2),
        (lambda x: math.hypot(x, 0) ** 2, 0.0, 0, math.nan),
        (lambda x: math.cbrt(x**3), 0.0, math.nan, math.nan),
        (math.log, -1.0, math.nan, math.nan),
        (lambda x: round(x, 1) + math.floor(x) + x // 2 + np.sign(x) + int(x), 2.25, 0, 0),
    ],
)
def test_where_a_formula_would_fail(function, x, first, second):
    found = ht.value_and_grad(ht.grad(function))(x)
    assert found == pytest.approx((first, second), rel=1e-15, abs=0, nan_ok=True)


def test_every_other_function_of_floats():
    """Whatever has a stand-in and gives a float must have the slope of plain differences."""
    tested, wrong = {*REAL, *(function for function, _ in BINARY.values()), np.nanstd}, []
    for function in [x for x in STANDINS if x not in tested]:
        for others in [(), (0.4,), (0.4, 0.9)]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    below, above = (function(0.7 + h, *others) for h in (-1e-6, 1e-6))
            except (TypeError, ValueError, IndexError, AttributeError, ht.HeteroError):
                continue
            if isinstance(above, float) and not math.isnan(above):
                slope = ht.grad(function)(0.7, *others)
                wrong += [function] * (slope != pytest.approx((above - below) / 2e-6, abs=1e-8))
            break
    assert wrong == []


def test_a_spread_has_a_slope_where_it_is_not_zero():
    def spread(x):
        return np.nanstd(np.array([x, np.nan, 3.0]))

    assert ht.grad(spread)(0.7) == pytest.approx(-0.5, rel=1e-15)
    assert math.isnan(ht.grad(spread)(3.0))


def test_every_function_of_the_library_has_a_rule():
    library = {*mathlib.REAL.values(), *mathlib.COMPLEX.values(), *SPECIAL.values()}
    known = rules.SLOPES | rules.SPLIT | special_rules.SLOPES
    assert [function for function in library if known.get(function) is None] == []


def test_compiled_slopes_have_the_same_bits(everywhere):
    some = [np.tanh, np.log1p, ht.erf, special.digamma, np.sinc]

    def slopes(x):
        own = [ht.grad(f)(x) for f in some]
        return *own, *ht.grad(np.power, (0, 1))(x, 1 - x), ht.grad(math.fsum)((x, x))

    everywhere(slopes, [*points((-2, 2), 12, float), 0, 1, -1, np.inf, np.nan])


if __name__ == "__main__":
    for function, (model, span) in REAL.items():
        samples = [points(span, int(sys.argv[1]), kind) for kind in (np.float64, np.float32)]
        samples += [complex_points(int(sys.argv[1]))] * (function in ELEMENTARY)
        print(
            name_of(function), *(f"{float(worst_error(function, model, x)):.1f}" for x in samples)
        )
