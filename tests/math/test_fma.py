"""`ht.fma` rounds once, in the type of `a * b + c`."""

from fractions import Fraction

import numpy as np
import pytest

import hetero as ht


@pytest.mark.parametrize("kind", [float, np.float32, np.float64])
def test_it_recovers_the_rounding_error_of_a_product(kind):
    for a, b in np.random.default_rng(1).uniform(0.5, 2, (200, 2)):
        a, b = kind(a), kind(b)
        error = ht.fma(a, b, -(a * b))
        assert type(error) is kind
        exact = Fraction(float(a)) * Fraction(float(b))
        assert Fraction(float(error)) == exact - Fraction(float(a * b))


def test_float32_is_not_rounded_twice():
    # The product is 2⁻²⁴ − 2⁻⁷⁰: in float64 the sum would become a tie, and round up to even.
    a, b, c = np.float32([2**-24 * (1 + 2**-23), 1 - 2**-23, 1 + 2**-23])
    assert ht.fma(a, b, c) == c


def test_python_numbers_are_weak():
    assert type(ht.fma(np.float32(1), 0.1, 3)) is np.float32
    assert type(ht.fma(np.float32(1), np.int32(2), 3)) is np.float64
