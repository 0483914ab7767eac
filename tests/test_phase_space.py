"""RAMBO against conservation laws and the closed forms of flat phase space."""

import math

import numpy as np
import pytest
from scipy import stats

import hetero as ht
from hetero_kernels import random
from hetero_kernels.phase_space import Vector, cross, dot, rambo, volume

ENERGY = 91.187
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def sample(device, events, particles):
    @ht.kernel
    def fill(i, out):
        momenta = rambo(ENERGY, [random.uniform4(1, i, k) for k in range(particles)])
        for k, momentum in enumerate(momenta):
            out[i, k, 0], out[i, k, 1], out[i, k, 2], out[i, k, 3] = momentum

    out = np.empty((events, particles, 4))
    device.launch(fill, events, out)
    return out


@pytest.mark.parametrize("particles", [2, 3, 6])
def test_momenta_are_massless_conserved_and_flat(particles):
    p = sample(ht.device("numba"), 20_000, particles)
    assert np.abs(p.sum(axis=1) - [ENERGY, 0, 0, 0]).max() < 1e-8
    assert np.abs(np.linalg.norm(p[..., 1:], axis=-1) - p[..., 0]).max() < 1e-8
    for axis in (1, 2, 3):
        assert stats.kstest(p[:, -1, axis] / p[:, -1, 0], stats.uniform(-1, 2).cdf).pvalue > 1e-3
    if particles > 2:  # the density of x = 2E/√s is proportional to x(1 − x)ⁿ⁻³
        assert stats.kstest(2 * p[:, 0, 0] / ENERGY, stats.beta(2, particles - 2).cdf).pvalue > 1e-3


def test_first_event(hetero_device):
    energies = [10.892800385946352, 41.47324882839591, 38.820950785657736]
    assert sample(hetero_device, 1, 3)[0, :, 0] == pytest.approx(energies, rel=1e-14)


def test_a_uniform_of_zero_gives_finite_momenta():
    momenta = rambo(1.0, [(0.0, 0.0, 0.0, 0.0), (0.3, 0.6, 0.2, 0.9)])
    assert [p.e for p in momenta] == pytest.approx([0.5, 0.5], rel=1e-12)


def test_one_particle_is_refused():
    with pytest.raises(AssertionError, match="two particles or more"):
        rambo(1.0, [(0.1, 0.2, 0.3, 0.4)])


def test_volume():
    assert volume(ENERGY, 2) == pytest.approx(1 / (8 * math.pi))
    assert volume(ENERGY, 3) == pytest.approx(ENERGY**2 / (256 * math.pi**3))


def test_products():
    a, b = Vector(1.0, -2.0, 3.0), Vector(5.0, 7.0, -11.0)
    assert dot(a, b) == np.dot(a, b)
    assert cross(a, b) == tuple(np.cross(a, b))
