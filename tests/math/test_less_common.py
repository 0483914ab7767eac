"""The rest of `math`, `round` and `pow`, and SciPy's names: each against the function itself."""

import math
import random

import numpy as np
import pytest
import scipy.special

import hetero as ht
from hetero.language.scientific import SCIPY_SPECIAL
from hetero.testing import assert_same_bits

RANDOM = np.random.default_rng(5)
EDGES = [0.0, -0.0, 5e-324, 2.5e-308, -1.0, 0.5, 2.5, -3.5, 6.0, 2.675, 1.005, 0.125, 1e22, 1.7e308]
FLOATS = np.array([*EDGES, *RANDOM.normal(size=40) * 10.0 ** RANDOM.integers(-8, 18, 40)])
INTEGERS = np.array([0, 1, -1, 2, 15, 25, -35, 250, 2**31, 2**62 + 1, -(2**62), 3037000499**2 - 1])


@pytest.fixture(scope="module", params=["serial", "numba"])
def device(request):
    return ht.device(request.param)


@ht.kernel
def tabulate(i, function, columns, results):
    for result, value in zip(results, function(*[x[i] for x in columns]), strict=True):
        result[i] = value


def check(device, function, *columns):
    """`function` returns a tuple. Its items must have the bits that plain Python gives them."""
    with np.errstate(all="ignore"):
        rows = [function(*row) for row in zip(*columns, strict=True)]
    expected = tuple(np.array(column) for column in zip(*rows, strict=True))
    results = tuple(map(np.zeros_like, expected))
    device.launch(tabulate, len(rows), function, columns, results)
    assert_same_bits(results, expected)


def all_pairs(values):
    return tuple(np.reshape(np.meshgrid(values, values), (2, -1)))


def test_floats_taken_apart(device):
    def formulas(x, y):
        return (
            *math.frexp(x),
            *math.modf(x),
            math.ldexp(x, -1030),
            math.nextafter(x, y),
            math.ulp(x),
            math.remainder(x, y if y != 0 else np.float64(1)),
            math.isclose(x, y, rel_tol=0.5),
            np.isclose(x, y, atol=0.5),
            np.spacing(abs(x)),
            np.heaviside(x, y),
            np.nan_to_num(x / y, posinf=7.0),
        )

    check(device, formulas, *all_pairs(FLOATS[:20]))


def test_round_is_decimal_for_pythons_numbers_and_scaled_for_numpys(device):
    def formulas(x, n, digits):
        small = np.int32(n % 1000)
        return (
            round(float(x), digits),
            round(x, digits),
            np.round(np.float32(x), 2),
            np.round(complex(x, 1.25), 1),
            round(int(n), digits),
            np.round(small, -1),
            np.round(small),
        )

    x, digits = np.reshape(np.meshgrid(FLOATS, [-3, -1, 0, 1, 2, 7, 15]), (2, -1))
    check(device, formulas, x, np.resize(INTEGERS, len(x)), digits.astype(int))


def test_number_theory(device):
    def formulas(a, b):
        a, b = int(a), int(b)
        n, k = a % 63, b % 40
        return (
            math.gcd(a, b, 30),
            math.lcm(a % 10**9, -k),
            np.gcd(a, b),
            np.lcm(np.int16(n), -k),
            math.isqrt(abs(a)),
            math.comb(n, k),
            math.perm(n % 21, k % 9),
            math.factorial(n % 21),
            pow(a, abs(b), 1000),
            pow(a, k, b or 1),
            pow(a or 1, -1 - k, 2**61 - 1),
        )

    check(device, formulas, *all_pairs(INTEGERS))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda n: (math.factorial(n + 18), math.isqrt(n), pow(n, -1, 2)), "does not fit"),
        (lambda n: (pow(n + 1, -1, 6),), "no inverse"),
    ],
)
def test_no_int64_holds_the_answer(device, function, message):
    results = tuple(np.zeros(1, int) for _ in function(3 if "fit" in message else 4))
    with pytest.raises(ht.LaunchError, match=message):
        device.launch(tabulate, 1, function, (np.array([3]),), results)


def test_fsum_is_exact(device):
    choose = random.Random(1).choice
    rows = [[choose(FLOATS[:13]) * choose([1, -1]) for _ in range(6)] for _ in range(12)]
    rows += [[1, 2.0**-53, sign * 5e-324, 1e300, -1e300, 0] for sign in (1, -1, 0)]
    rows += [[-0.1] * 6, [np.inf, 1, 2, 3, 4, 5], [5e-324, 5e-324, 1, -1, 0, 0]]
    check(device, lambda row: (math.fsum(row),), np.array(rows))


def test_limits_of_types_and_open_ended_clips(device):
    def formulas(x, byte):
        return (
            np.finfo(np.float32).eps * x,
            np.finfo(x.dtype).tiny,
            np.iinfo(byte.dtype).max - byte,
            min(x, float("inf")),
            np.clip(x, 0.25, None),
            np.clip(x, max=3),
            np.clip(byte, -5, 300),
            np.float32(np.sqrt(byte)),
        )

    check(device, formulas, np.linspace(-5, 5, 256), np.arange(256, dtype=np.uint8))


def test_those_that_round_are_close(device):
    def formulas(x):
        return (
            math.gamma(x),
            math.lgamma(x),
            math.dist((x, 1), (2, x)),
            np.sinc(x),
            np.logaddexp(x, 2),
            np.float_power(np.float32(x), 3),
        )

    x, results = np.linspace(-2.7, 9.1, 23), tuple(np.zeros((6, 23)))
    device.launch(tabulate, len(x), formulas, (x,), results)
    np.testing.assert_allclose(results, np.transpose([formulas(each) for each in x]), rtol=1e-13)


def test_scipys_functions_are_known_by_their_names():
    functions = [getattr(scipy.special, name) for name in SCIPY_SPECIAL]

    def formulas(x):
        return [f(*[x] * f.nin) for f in functions]

    x, results = np.array([0.25, 0.75], np.float32), tuple(np.zeros((len(functions), 2)))
    ht.device("serial").launch(tabulate, len(x), formulas, (x,), results)
    np.testing.assert_allclose(results, formulas(x), rtol=1e-6)
    assert (np.float32(results) == results).all()
