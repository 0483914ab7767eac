"""Four-vectors against the package `vector`, and phase space against closed forms."""

import math

import numpy as np
import pytest
import vector
from scipy.integrate import quad

import hetero as ht
from hetero_kernels import random
from hetero_kernels.phase_space import Momentum, n_body, two_body, volume

pytestmark = pytest.mark.filterwarnings("error")

A, B = Momentum(9.0, 1.0, -2.0, 3.0), Momentum(7.0, -4.0, 0.5, -1.0)
PROPERTIES = (
    "E energy px py pz pt pt2 p p2 mass mass2 mt beta gamma phi theta costheta eta rapidity"
)
METHODS = "dot deltaphi deltaeta deltaR deltaRapidityPhi deltaangle"


def numbers(a, b, properties, methods):
    vectors = a + b, a - b, -a, 2 * a, np.float64(3) * a, a * 2, a / 4
    vectors += a.boost_p4(b), a.boostCM_of_p4(b), a.boostZ(0.6)
    return (
        *[getattr(a, name) for name in properties],
        *[getattr(a, name)(b) for name in methods],
        *[x for p in vectors for x in (p.E, p.px, p.py, p.pz)],
        a @ b,
    )


def test_members_mean_what_they_do_in_vector(hetero_device):
    names = tuple(PROPERTIES.split()), tuple(METHODS.split())
    expected = numbers(A.to_vector(), B.to_vector(), *names)
    assert numbers(A, B, *names) == pytest.approx(expected, rel=1e-13)
    found = hetero_device.reduce(lambda i, *x: numbers(*x), 1, A, B, *names)
    assert found == pytest.approx(expected, rel=1e-13)


def test_sums_and_arrays():
    assert sum([A, B]) == Momentum(16, -3, -1.5, 2)
    with pytest.raises(AssertionError, match="dot"):
        A * B
    both = Momentum(*np.transpose([A, B]))
    assert isinstance(both.to_vector(), vector.MomentumNumpy4D)
    assert both.mass == pytest.approx(both.to_vector().mass)


def pair_volume(mass, a, b):
    return math.sqrt((mass**2 - (a + b) ** 2) * (mass**2 - (a - b) ** 2)) / (8 * math.pi * mass**2)


def three_volume(mass, a, b, c):
    def split(s):
        return pair_volume(mass, a, math.sqrt(s)) * pair_volume(math.sqrt(s), b, c) / (2 * math.pi)

    return quad(split, (b + c) ** 2, (mass - a) ** 2)[0]


def decay(i, parent, masses):
    momenta, weight = n_body(parent, masses, random.stream(3, i).random(3 * len(masses) - 4))
    errors = [
        *(sum(momenta) - parent),
        *[p.mass2 - m * m for p, m in zip(momenta, masses, strict=True)],
    ]
    last = momenta[-1].boostCM_of_p4(parent).e
    return weight, weight**2, weight * last, weight > 0 and sum([abs(x) for x in errors]) > 1e-10


@pytest.mark.parametrize(
    ("masses", "expected"),
    [
        ((1.0, 0.0, 3.0), three_volume(A.mass, 1, 0, 3)),
        ((1.0, 5.0, 3.0), 0),
        ((0.0,) * 5, volume(A.mass, 5)),
    ],
)
def test_phase_space_has_its_volume(masses, expected):
    count = 10**5
    total, squares, energies, wrong = ht.device("numba").reduce(decay, count, A, masses)
    assert abs(total / count - expected) <= 4 * math.sqrt(squares) / count <= 0.05 * expected
    assert not wrong
    if not any(masses):
        assert energies / total == pytest.approx(A.mass / 5, rel=0.02)


def test_a_two_body_decay():
    (first, second), weight = two_body(A, (1.0, 2.0), (0.9, 0.125))
    at_rest = first.boostCM_of_p4(A)
    assert (at_rest.costheta, at_rest.phi, second.mass) == pytest.approx((0.8, math.pi / 4, 2))
    assert weight == pytest.approx(pair_volume(A.mass, 1, 2))
