"""Complex functions: close to mpmath in norm, with NumPy's branch cuts and special values."""

import itertools

import mpmath as mp
import numpy as np
import pytest

from hetero.language.mathlib import COMPLEX

SAMPLES = 40
TYPES = [np.complex64, np.complex128]
GROWING = ["exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
INVERSE = ["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]
EXACT = {
    "absolute": abs,
    "angle": mp.arg,
    **{name: getattr(mp, name) for name in ["sqrt", "log", "log10", *GROWING]},
    **{name: getattr(mp, name.replace("arc", "a")) for name in INVERSE},
}


def from_parts(parts, kind):
    return np.array([complex(*pair) for pair in parts], kind)


def samples(name, kind, count):
    random, info = np.random.default_rng(3), np.finfo(kind)

    def around(sizes):
        return sizes * np.exp(1j * random.uniform(-np.pi, np.pi, count))

    def octaves(low, high):
        return around(np.exp2(random.uniform(low, high, count)))

    parts = [octaves(-2, 3), octaves(-30, 0), around(1), 1 + octaves(-20, 0), 1j + octaves(-20, 0)]
    if name in GROWING:
        # Out to where eˣ overflows, though neither part of the result does.
        edge = np.log(float(info.max)) + 0.2 + np.pi / 4 * 1j
        parts += [octaves(3, 6), [edge, edge * 1j if name != "exp" else 0.5]]
    else:
        parts += [octaves(0, 60), octaves(info.maxexp - 8, info.maxexp - 0.01)]
        parts += [octaves(info.minexp - 8, info.minexp + 8)]
    return np.concatenate(parts).astype(kind)


def error_in_eps(found, exact):
    info = np.finfo(found.dtype)
    return float(abs(complex(found) - exact) / max(abs(exact), float(info.tiny)) / float(info.eps))


def worst_error(name, z, results):
    errors = []
    assert np.isfinite(results).all()
    for x, found in zip(z.tolist(), results, strict=True):
        # mpmath's inverse functions cancel as many bits as the exponent is large.
        with mp.workprec(100 + 2 * abs(mp.mag(x)) * (name in INVERSE)):
            errors.append((error_in_eps(found, EXACT[name](mp.mpc(x))), str(x)))
    return max(errors)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", EXACT)
def test_within_four_epsilon(evaluate, name, kind):
    z = samples(name, kind, SAMPLES)
    (results,) = evaluate(COMPLEX[name], z)
    assert results.dtype == (z.real.dtype if name in ("absolute", "angle") else kind)
    error, where = worst_error(name, z, results)
    assert error <= 4, where


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", [name for name in COMPLEX if name != "power"])
def test_branch_cuts_and_special_values(evaluate, name, kind):
    sizes = [0.0, 0.5, 1, 2, 2000, np.inf]
    z = from_parts(itertools.product([*sizes, *np.negative(sizes), np.nan], repeat=2), kind)
    (found,) = evaluate(COMPLEX[name], z)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(z)
    assert found.dtype == expected.dtype
    # C leaves some signs open where a part is infinite or NaN.
    signed = np.isfinite(z) & ~np.isnan(expected)
    for part in (np.real, np.imag):
        ours, theirs = part(found), part(expected)
        np.testing.assert_allclose(abs(ours), abs(theirs), rtol=8 * np.finfo(kind).eps)
        np.testing.assert_array_equal(np.signbit(ours[signed]), np.signbit(theirs[signed]))


@pytest.mark.parametrize("kind", TYPES)
def test_power_errs_in_proportion_to_its_exponent(evaluate, kind):
    z, w = np.random.default_rng(4).uniform(-4, 4, (2, 200, 2)).view(complex)[..., 0].astype(kind)
    (results,) = evaluate(COMPLEX["power"], z, w)
    with mp.workprec(100):
        for base, exponent, found in zip(z.tolist(), w.tolist(), results, strict=True):
            bound = 2 + 2 * abs(exponent * mp.log(base))
            assert error_in_eps(found, mp.power(base, exponent)) <= bound


@pytest.mark.parametrize("kind", TYPES)
def test_whole_powers_and_powers_of_zero(evaluate, kind):
    z = np.array([1j, 1 + 2j, -2, np.nan, 0, 0, 0, 0], kind)
    w = np.array([2, 5, 21, 0, 0, 3, 0.5 + 1j, -1], kind)
    expected = [-1, 41 - 38j, -(2**21), 1, 1, 0, 0, np.nan]
    np.testing.assert_array_equal(evaluate(COMPLEX["power"], z, w)[0], expected)
