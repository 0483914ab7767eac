"""Special functions: within their bounds of mpmath, with SciPy's special values.

Run as a program, with a number of samples for each range, it prints the worst errors.
"""

import sys

import mpmath as mp
import numpy as np
import pytest
import scipy.special

from hetero.language.mathlib.special import SPECIAL

TYPES = [np.float32, np.float64]


def inverse_erfc(q):
    if q > 1:
        return -inverse_erfc(2 - q)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), mp.sqrt(-mp.log(q)))


def bessel_k(order, x):
    """mpmath's is slow at whole orders, so this is ∫ exp(−x cosh t) cosh(nt) dt, by trapezia."""
    if not 0.1 < x < 100:
        return mp.besselk(order, x)
    step = 0.2 / (1 + mp.sqrt(x) / 2)
    nodes = [step * k for k in range(1, int(mp.acosh(1 + 60 / x) / step) + 2)]
    return step * (
        mp.exp(-x) / 2 + sum(mp.exp(-x * mp.cosh(t)) * mp.cosh(order * t) for t in nodes)
    )


def spence(x):
    return mp.polylog(2, 1 - x).real if x > 1e-20 else mp.pi**2 / 6


def envelope(x):
    return min(abs(x) / 2, mp.sqrt(2 / (mp.pi * abs(x))))


def between(low, high):
    return lambda random, count, info: random.uniform(low, high, count)


def octaves(low=None, high=None, *, sign=1, about=0):
    def draw(random, count, info):
        ends = info.minexp - info.nmant if low is None else low, high or info.maxexp - 1
        return about + sign * 2 ** random.uniform(*ends, count)

    return draw


TINY, SMALL = octaves(high=-1), octaves(-22, -1)
BELOW_ONE = octaves(-22, -1, sign=-1, about=1)
I_RANGES = [between(-8, 8), between(8, 30), between(30, 714), TINY]
K_RANGES = [between(0, 2), between(2, 30), between(30, 745), TINY]
J_RANGES = [between(-4, 4), between(4, 30), octaves(4, 60), TINY]

# The exact function, the bound in ulp, and the ranges of the argument.
FUNCTIONS = {
    "ndtr": (mp.ncdf, 3, [between(-3, 9), between(-14, -3), between(-39, -14), SMALL]),
    "expit": (mp.sigmoid, 2, [between(-3, 3), between(-100, 40), between(-745, 0), SMALL]),
    "logit": (
        lambda p: mp.log(p / (1 - p)),
        2,
        [between(0, 1), TINY, BELOW_ONE, octaves(-22, -2, about=0.5)],
    ),
    "erfinv": (mp.erfinv, 5, [between(-1, 1), TINY, BELOW_ONE]),
    "erfcinv": (inverse_erfc, 5, [between(0, 2), TINY, SMALL]),
    "ndtri": (
        lambda p: -mp.sqrt(2) * inverse_erfc(2 * p),
        6,
        [between(0, 1), TINY, SMALL, BELOW_ONE],
    ),
    "gamma": (mp.gamma, 3, [between(-9, 9), between(9, 172), between(-184, -9), TINY, SMALL]),
    "gammaln": (
        lambda x: mp.loggamma(x).real,
        4,
        [between(0, 3), between(-30, 30), octaves(), SMALL, BELOW_ONE, octaves(-22, -1, about=2)],
    ),
    "digamma": (
        mp.digamma,
        4,
        [between(0, 3), between(-30, 30), octaves(), octaves(-22, -1, about=1.461632144968362)],
    ),
    "spence": (spence, 3, [between(0, 0.2), between(0, 12), octaves(), BELOW_ONE]),
    "i0": (lambda x: mp.besseli(0, x), 5, I_RANGES),
    "i1": (lambda x: mp.besseli(1, x), 5, I_RANGES),
    "i0e": (lambda x: mp.besseli(0, x) * mp.exp(-abs(x)), 5, I_RANGES),
    "i1e": (lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), 5, I_RANGES),
    "k0": (lambda x: bessel_k(0, x), 4, K_RANGES),
    "k1": (lambda x: bessel_k(1, x), 4, K_RANGES),
    "k0e": (lambda x: bessel_k(0, x) * mp.exp(x), 4, K_RANGES),
    "k1e": (lambda x: bessel_k(1, x) * mp.exp(x), 4, K_RANGES),
    "j0": (mp.j0, 8, J_RANGES),
    "j1": (mp.j1, 8, J_RANGES),
}
# Where a function passes through zero again and again, the ulp is of no less than this.
FLOORS = {
    "j0": lambda x: envelope(max(abs(x), 1)),
    "j1": envelope,
    "gammaln": lambda x: max(1, abs(mp.loggamma(1 - x))) if x < 0 else 0,
    "digamma": lambda x: max(1, abs(mp.digamma(1 - x))) if x < 0 else 0,
}


def arguments(name, kind, count):
    random = np.random.default_rng(3)
    x = np.concatenate([draw(random, count, np.finfo(kind)) for draw in FUNCTIONS[name][2]])
    x = x.astype(kind)
    return x[(x != np.floor(x)) | (x > 2)]


def worst_error(name, x, results):
    info, errors = np.finfo(x.dtype), []
    beyond = mp.ldexp(1, info.maxexp)
    assert not np.isnan(results).any()
    with mp.workprec(90):
        for point, found in zip(map(mp.mpf, x.tolist()), results.tolist(), strict=True):
            found, exact = (
                max(-beyond, min(y, beyond)) for y in (found, FUNCTIONS[name][0](point))
            )
            size = max(abs(exact), FLOORS[name](point) if name in FLOORS else 0, float(info.tiny))
            ulp = mp.ldexp(1, min(mp.frexp(size)[1], info.maxexp) - 1 - info.nmant)
            errors.append((float(abs(found - exact) / ulp), float(point)))
    return max(errors)


def special_values(kind):
    info = np.finfo(kind)
    sizes = [0, info.tiny, 0.5, 1, 2, 3, 2000.5, 2.0**62, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], kind)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_bound(name):
    """As plain Python: the conformance kit holds each backend to those bits."""
    for kind in TYPES:
        x = arguments(name, kind, 12)
        with np.errstate(all="ignore"):
            results = np.array([SPECIAL[name](each) for each in x])
        assert results.dtype == kind
        error, where = worst_error(name, x, results)
        assert error <= FUNCTIONS[name][1], where


def test_every_function_has_a_reference():
    assert set(SPECIAL) == {*FUNCTIONS, "xlogy", "xlog1py"}


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", SPECIAL)
def test_special_values(name, kind):
    x = special_values(kind)
    if name in ("j0", "j1"):
        x = x[abs(x) != 2.0**62]  # where SciPy's phase has no right digit
    if name in ("i0", "i1", "gammaln", "spence"):
        x = x[~np.isinf(x)]  # where SciPy does not give the limit
    columns = np.reshape(np.meshgrid(x, x), (2, -1)) if name.startswith("x") else [x]
    with np.errstate(all="ignore"):
        found = [SPECIAL[name](*row) for row in zip(*columns, strict=True)]
        expected = getattr(scipy.special, name)(*np.float64(columns)).astype(kind)
    np.testing.assert_allclose(found, expected, rtol=1e-5 if kind is np.float32 else 1e-11)


def test_limits_at_infinity():
    with np.errstate(all="ignore"):
        for name, signs in ("i0", [1, 1]), ("i1", [1, -1]), ("gammaln", [1, 1]):
            found = [SPECIAL[name](np.float64(x)) for x in (np.inf, -np.inf)]
            assert found == [sign * np.inf for sign in signs]
        assert SPECIAL["spence"](np.float64(np.inf)) == -np.inf


def test_factorials_are_exact():
    found = [SPECIAL["gamma"](np.float64(n)) for n in range(1, 24)]
    assert found == [1, *np.cumprod(np.arange(1.0, 23))]


if __name__ == "__main__":
    for name in sys.argv[2:] or FUNCTIONS:
        for kind in TYPES:
            x = arguments(name, kind, int(sys.argv[1]))
            with np.errstate(all="ignore"):
                results = np.array([SPECIAL[name](each) for each in x])
            print(name, kind.__name__, "{:.2f} ulp at {!r}".format(*worst_error(name, x, results)))
