"""The factored amplitudes against the formulas as docs/threephoton.md writes them."""

import math

import numpy as np
import pytest

from hetero_apps.threephoton import Parameters
from hetero_apps.threephoton.amplitudes import helicity_sums
from hetero_apps.threephoton.event import generate_event, setup_for
from hetero_apps.threephoton.streams import Philox
from hetero_kernels.phase_space import Momentum, rambo

ENERGY = 89.0
ELECTRON = Momentum(ENERGY / 2, -ENERGY / 2, 0.0, 0.0)
POSITRON = Momentum(ENERGY / 2, ENERGY / 2, 0.0, 0.0)
EVENTS = [rambo(ENERGY, uniforms) for uniforms in np.random.default_rng(5).random((100, 3, 4))]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def literal_sums(photons):
    """With spinors about the z axis, and nothing factored."""
    particles = [*photons, ELECTRON, POSITRON]
    root = np.array([math.sqrt(p.e + p.z) for p in particles])
    f = np.array(
        [
            complex(p.x, p.y) / r if r else math.sqrt(2 * p.e)
            for p, r in zip(particles, root, strict=True)
        ]
    )
    s = np.outer(f, root) - np.outer(root, f)
    t = -s.conj()
    c, e, p = -math.sqrt(8), 3, 4
    qed, plus, minus = [], [], np.zeros(2, complex)
    for k, a, b in (0, 1, 2), (1, 0, 2), (2, 0, 1):
        qed.append(c * s[e, p] * s[e, k] ** 2 / (s[e, a] * s[e, b] * s[p, a] * s[p, b]))
        qed.append(c * t[e, p] * t[p, k] ** 2 / (t[e, a] * t[e, b] * t[p, a] * t[p, b]))
        plus.append(c * t[e, p] * (t[a, b] * s[k, e]) ** 2)
        plus.append(c * s[e, p] * (s[a, b] * t[k, p]) ** 2)
        minus += c * s[e, p] * (t[a, b] * t[k, p]) ** 2, c * t[e, p] * (s[a, b] * s[k, e]) ** 2
    mixed = 2 * np.vdot(plus, qed)
    return *(np.vdot(x, x).real for x in (qed, plus, minus)), mixed.real, mixed.imag


def assert_literal(photons):
    got, expected = helicity_sums(photons, ENERGY), literal_sums(photons)
    assert got[:3] == pytest.approx(expected[:3], rel=1e-11)
    assert complex(*got[3:]) == pytest.approx(complex(*expected[3:]), rel=1e-11)


def test_literal_formulas():
    for photons in EVENTS:
        assert_literal(photons)


@pytest.mark.parametrize("place", range(3))
def test_a_photon_along_minus_z_whose_literal_spinor_is_a_special_case(place):
    photons = [Momentum(24, 0, 0, -24), Momentum(37, 21, 28, 12), Momentum(37, -21, -28, 12)]
    scaled = [Momentum(*np.multiply(p, ENERGY / 98)) for p in photons]
    assert_literal(scaled[place:] + scaled[:place])


def test_qed_closed_form():
    for photons in EVENTS:
        a, b = (np.array([n.e * p.e - n.x * p.x for p in photons]) for n in (ELECTRON, POSITRON))
        expected = 2 * ENERGY**2 * np.sum(a * b * (a**2 + b**2)) / np.prod(a * b)
        assert helicity_sums(photons, ENERGY).qed == pytest.approx(expected, rel=1e-11)


def test_first_event():
    event = generate_event(0, Philox(1), setup_for(Parameters()))
    squares = 0.34719220043722043, 9.656526813751540e18, 8.150491833825281e18
    interference = 2.2318195586975784e9, 2.817387270848521e8
    assert event.terms == pytest.approx(squares + interference, rel=1e-13)
