"""Real functions: within 2 ulp of mpmath, with NumPy's special values."""

import itertools
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import scipy.special

from hetero.language.mathlib import REAL

SAMPLES = 150
TYPES = [np.float32, np.float64]
PREDICATES = ["isnan", "isinf", "isfinite", "signbit"]
BINARY = ["power", "hypot", "arctan2", "copysign"]

EXACT = {
    **{name: getattr(mp, name) for name in REAL if hasattr(mp, name) and name not in PREDICATES},
    **{f"arc{name}": getattr(mp, f"a{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"arc{name}": getattr(mp, f"a{name}") for name in ("sinh", "cosh", "tanh")},
    "exp2": lambda x: mp.power(2, x),
    "log2": lambda x: mp.log(x, 2),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "sincospi": lambda x: (mp.sinpi(x), mp.cospi(x)),
}


class Sampler:
    def __init__(self, kind, count):
        self.kind, self.count, self.info = kind, count, np.finfo(kind)
        self.random = np.random.default_rng(2)
        self.least = self.info.minexp - self.info.nmant

    def between(self, low, high):
        return self.random.uniform(low, high, self.count)

    def signs(self):
        return self.random.choice([-1, 1], self.count)

    def octaves(self, low=None, high=None):
        """Either sign, with any exponent in a range: by default, denormals to the largest."""
        low, high = self.least if low is None else low, self.info.maxexp if high is None else high
        exponents = self.random.integers(low, high, self.count)
        return self.signs() * np.ldexp(self.between(1, 2 - float(self.info.eps)), exponents)

    def small(self):
        return self.octaves(-self.info.nmant - 3, -1)

    def near_quarter_turns(self):
        """For each exponent, a number whose remainder by π/2 is about the least there is."""
        found = []
        with mp.workprec(1400):
            for exponent in range(-self.info.nmant, self.info.maxexp - self.info.nmant - 1):
                turns = mp.frac(mp.ldexp(2 / mp.pi, exponent))
                ratio = Fraction(int(mp.ldexp(turns, 200)), 2**200)
                best = ratio.limit_denominator(2 ** (self.info.nmant + 1)).denominator
                found.append(np.ldexp(float(best), exponent))
        return found

    def columns(self, name):
        """Arguments that cover a function's domain, and the places where it is hard."""
        between, octaves, small = self.between, self.octaves, self.small
        underflow, overflow = np.log(2) * (self.least - 2), np.log(2) * (self.info.maxexp + 2)
        match name:
            case "exp" | "expm1" | "sinh" | "cosh":
                edges = between(underflow, underflow + 40), between(overflow - 3, overflow)
                return [[between(-2, 2), between(underflow, overflow), octaves(high=5), *edges]]
            case "exp2":
                return [[between(-2, 2), between(self.least - 2, self.info.maxexp + 1), small()]]
            case "log" | "log2" | "log10":
                denormal = abs(octaves(high=self.info.minexp))
                return [[between(0, 4), abs(octaves()), 1 + small(), denormal]]
            case "log1p":
                return [[between(-1, 3), abs(octaves()), small(), abs(small()) - 1]]
            case "sin" | "cos" | "tan":
                multiples = np.rint(octaves(0, 42)) * (np.pi / 2)
                hard = self.near_quarter_turns()
                return [[between(-7, 7), octaves(-3, 45), octaves(), multiples, hard]]
            case "sincospi":
                return [[between(-2, 2), octaves(-3, 55), octaves(), 0.5 + small()]]
            case "arcsin" | "arccos" | "arctanh":
                return [[between(-1, 1), octaves(high=0), small(), 1 - abs(small())]]
            case "arccosh":
                return [[between(1, 4), abs(octaves(0)), abs(octaves(0, 60)), 1 + abs(small())]]
            case "erf" | "erfc":
                return [[between(-1.5, 1.5), between(-7, 7), between(0, 28), octaves(high=5)]]
            case "power":
                bases = [between(0, 3), abs(octaves()), 1 + small(), between(1.3, 1.5)]
                logs = [np.log(self.kind(base).astype(float)) for base in bases]
                exponents = [between(underflow, overflow) / np.where(x, x, 1) for x in logs]
                return [
                    [*bases, between(0, 9), between(-9, 0)],
                    [*exponents, between(-3, 3), np.rint(between(-30, 30))],
                ]
            case "hypot" | "arctan2":
                size = octaves(self.least + 3)
                return [
                    [between(-2, 2), octaves(), size],
                    [between(-2, 2), octaves(), size * between(0.2, 1) * self.signs()],
                ]
            case _:
                return [[between(-3, 3), octaves(-30, 60), octaves()]]

    def arguments(self, name):
        return [np.concatenate(parts).astype(self.kind) for parts in self.columns(name)]


def ulps(found, exact):
    info = np.finfo(found.dtype)
    beyond = mp.ldexp(1, info.maxexp)
    found, exact = (max(-beyond, min(x, beyond)) for x in (mp.mpf(float(found)), exact))
    exponent = max(mp.frexp(exact)[1] - 1, info.minexp) if exact else info.minexp
    return float(mp.ldexp(abs(found - exact), info.nmant - min(exponent, info.maxexp - 1)))


def worst_error(name, arguments, results):
    errors = []
    assert not np.isnan(results).any()
    with mp.workprec(100):
        for row, found in zip(np.transpose(arguments).tolist(), results.T, strict=True):
            exact = EXACT[name](*map(mp.mpf, row))
            parts = zip(found, exact if isinstance(exact, tuple) else [exact], strict=True)
            errors += [(ulps(*part), row) for part in parts]
    return max(errors)


def special_values(kind):
    info = np.finfo(kind)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, 2000, 2.0**62, info.max, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], kind)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", EXACT)
def test_within_two_ulp(evaluate, name, kind):
    arguments = Sampler(kind, SAMPLES).arguments(name)
    results = evaluate(REAL[name], *arguments)
    assert results.dtype == kind
    error, where = worst_error(name, arguments, results)
    assert error <= 2, where


def test_every_function_has_a_reference():
    assert set(REAL) == {*EXACT, *PREDICATES, "copysign"}


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", [name for name in REAL if name != "sincospi"])
def test_special_values(evaluate, name, kind):
    values = special_values(kind)
    arguments = np.array(list(itertools.product(values, repeat=1 + (name in BINARY)))).T.copy()
    (found,) = evaluate(REAL[name], *arguments)
    reference = getattr(np, name, None) or getattr(scipy.special, name)
    with np.errstate(all="ignore"):
        expected = reference(*arguments.astype(np.float64)).astype(found.dtype)
    if name in PREDICATES:
        assert found.dtype == bool
        np.testing.assert_array_equal(found, expected)
        return
    np.testing.assert_allclose(found, expected, rtol=3 * np.finfo(kind).eps, atol=0)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize("kind", TYPES)
def test_sincospi_is_exact_at_quarter_turns(evaluate, kind):
    odd = 2.0 ** np.finfo(kind).nmant + 1
    x = np.array([0, 0.5, 1, 1.5, 2, odd / 2, odd, np.finfo(kind).max], kind)
    sines, cosines = np.array([[0, 1, 0, -1, 0, 1, 0, 0], [1, 0, -1, 0, 1, 0, -1, 1]], kind)
    found = evaluate(REAL["sincospi"], np.concatenate([x, -x]))
    assert found.tobytes() == np.concatenate([sines, -sines, cosines, cosines]).tobytes()
    assert np.isnan(evaluate(REAL["sincospi"], np.array([np.inf, -np.inf, np.nan], kind))).all()


@pytest.mark.parametrize("kind", TYPES)
def test_results_that_are_whole_are_exact(evaluate, kind):
    n = np.arange(1, 11, dtype=kind)
    twos, tens = (np.cumprod(np.full(10, base, kind)) for base in (2, 10))
    for name, arguments, expected in [
        ("exp2", [n], twos),
        ("log2", [twos], n),
        ("log10", [tens], n),
        ("cbrt", [n * n * n], n),
        ("hypot", [3 * n, 4 * n], 5 * n),
        ("power", [np.full_like(n, 10), n], tens),
        ("power", [-n, np.full_like(n, 3)], -n * n * n),
        ("power", [n * n, np.full_like(n, 0.5)], n),
    ]:
        np.testing.assert_array_equal(evaluate(REAL[name], *arguments)[0], expected, name)
