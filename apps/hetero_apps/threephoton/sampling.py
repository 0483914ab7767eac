"""Adapted sampling: a mixture of flat phase space and a channel that follows the QED term's peaks.

The QED term is Σ (p⁺² + p⁻²)_c / (p⊥a² p⊥b²), over which photon is c. The channel draws a with the
density dE/E dy dφ, gives b a direction with the density dy dφ, and leaves the rest to momentum
conservation. Summed over the photons' orders, its density is ∝ Σ E_c / (p⊥a² p⊥b²), so weights are
bounded. Only its ranges adapt, to the cuts: there is nothing to train or to store.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import hetero as ht
from hetero.language.types import Real
from hetero_apps.threephoton.parameters import Parameters
from hetero_kernels.channels import Mixture, PowerLaw, mixture
from hetero_kernels.phase_space import Momentum, dot, rambo

FLAT_SHARE = 1 / 3
"""For the anomalous terms, which have no peaks."""


class Flat(NamedTuple):
    """Densities are relative to this one."""

    energy: float

    @property
    def dimension(self) -> int:
        return 12

    def point(self, uniforms: Sequence[Real]) -> tuple[Sequence[Momentum], Real]:
        return rambo(self.energy, [uniforms[k : k + 4] for k in (0, 4, 8)]), 1.0

    def density(self, photons: Sequence[Momentum]) -> Real:
        return 1.0


class Peaks(NamedTuple):
    """Its density is right for events that pass the cuts; the others have no weight."""

    energy: float
    least_energy: float
    least_sine2: float
    """Of a photon's angle to the beam."""

    @property
    def dimension(self) -> int:
        return 12

    def point(self, uniforms: Sequence[Real]) -> tuple[Sequence[Momentum], Real]:
        first, second = self._direction(*uniforms[:2]), self._direction(*uniforms[2:4])
        a = first * PowerLaw(1, self.least_energy, self.energy / 2).point(uniforms[4])[0]
        recoil = self.energy - a.e * (1 - dot(first, second))
        b = second * (self.energy * (self.energy / 2 - a.e) / recoil)
        c = Momentum(self.energy, 0.0, 0.0, 0.0) - a - b
        a, b = (a, b) if uniforms[5] < 1 / 2 else (b, a)
        photons = (
            (a, b, c) if uniforms[6] < 1 / 3 else (b, c, a) if uniforms[6] < 2 / 3 else (c, a, b)
        )
        return photons, 1 / self.density(photons)

    def density(self, photons: Sequence[Momentum]) -> Real:
        across2 = [p.y * p.y + p.z * p.z for p in photons]
        poles = sum([p.e * x for p, x in zip(photons, across2, strict=True)]) / math.prod(across2)
        return poles * (self.energy**3 / (96 * self.logarithms()))

    def logarithms(self) -> Real:
        """The range of log E, times the square of the largest rapidity."""
        return np.log(self.energy / (2 * self.least_energy)) * self._rapidity() ** 2

    def _rapidity(self) -> Real:
        return np.log((1 + np.sqrt(1 - self.least_sine2)) / np.sqrt(self.least_sine2))

    def _direction(self, u: Real, v: Real) -> Momentum:
        """With an energy of 1."""
        growth, (sine, cosine) = np.exp(self._rapidity() * (2 * u - 1)), ht.sincospi(2 * v)
        across = 2 * growth / (growth * growth + 1)
        return Momentum(np.float64(1), across * growth - 1, across * sine, across * cosine)


def peaks_for(p: Parameters) -> Peaks:
    # Ranges wider than the cuts do no harm, and these keep them from being empty.
    return Peaks(p.energy, min(p.min_energy, p.energy / 3), min(p.least_sine2, 0.99))


def channels_for(parameters: Parameters) -> Mixture:
    channels = Flat(parameters.energy), peaks_for(parameters)
    return mixture(*channels, shares=(FLAT_SHARE, 1 - FLAT_SHARE))


def largest_qed_sum(p: Parameters) -> float:
    """About the most that the QED term's helicity sum can be, with an event's weight."""
    if p.sampled == "flat":  # a soft photon at the beam cut, and two hard ones there too
        apart = max(-p.pair_cut, 0.0)  # photons so far apart can't be soft
        softest = max(p.min_energy, p.energy * apart / (1 + apart)) * p.least_sine2
        return 64 / (softest * softest) if softest * softest else math.inf
    # This one is a bound. As a power of two, it is the same whatever a host's logarithm rounds to.
    bound = 1536 * peaks_for(p).logarithms() / ((1 - FLAT_SHARE) * p.energy * p.energy)
    return math.ldexp(1.0, math.frexp(1.01 * bound)[1])
