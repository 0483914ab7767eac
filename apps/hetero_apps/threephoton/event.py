"""One event, from its random numbers to its weight, and the kernel that sums events."""

from collections.abc import Sequence
from typing import NamedTuple

import hetero as ht
from hetero.language.types import Bool, Integer, Real
from hetero_apps.threephoton.amplitudes import OTHERS, Terms, helicity_sums
from hetero_apps.threephoton.couplings import weight_factors
from hetero_apps.threephoton.fused import real_dot
from hetero_apps.threephoton.observables import coordinates
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.streams import Stream
from hetero_kernels.phase_space import Momentum, cross, dot


class Setup(NamedTuple):
    """The parameters as kernels take them: at run time, so that new values compile nothing."""

    energy: float
    beam_cut: float
    pair_cut: float
    min_energy: float
    plane_cut: float
    factors: Terms
    """Picobarns per unit of each helicity sum."""


class Event(NamedTuple):
    """The electron moves along −x. An event that fails the cuts has a weight of zero."""

    photons: Sequence[Momentum]
    selected: Bool
    terms: Terms
    """The helicity sums, times the weight of the sampling."""
    weight: Real
    """In pb: the cross-section is the mean weight."""


class Parts(NamedTuple):
    """A weight as a sum of three."""

    qed: Real
    beta_plus: Real
    """With its interference with QED."""
    beta_minus: Real


class Sums(NamedTuple):
    """What is added up over events."""

    selected: Integer
    terms: Terms
    squared_terms: Terms
    weight: Real
    squared_weight: Real


def setup_for(parameters: Parameters) -> Setup:
    """The kernels' view of `parameters`."""
    cuts = parameters.beam_cut, parameters.pair_cut, parameters.min_energy, parameters.plane_cut
    return Setup(parameters.energy, *cuts, weight_factors(parameters))


def passes_cuts(photons: Sequence[Momentum], setup: Setup) -> Bool:
    """Whether the detector would see three photons."""
    normal = cross(photons[0], photons[1])
    passes = normal.x * normal.x >= setup.plane_cut**2 * dot(normal, normal)
    for p in photons:
        passes &= (p.e >= setup.min_energy) & (abs(p.x) <= setup.beam_cut * p.e)
    for a, b in OTHERS:
        passes &= dot(photons[a], photons[b]) <= setup.pair_cut * photons[a].e * photons[b].e
    return passes


def generate_event(index: Integer, stream: Stream, setup: Setup) -> Event:
    """The event with this number."""
    photons, weight = stream.photons(index, setup.energy)
    selected = passes_cuts(photons, setup)
    terms = helicity_sums(photons, setup.energy) if selected else Terms(0.0, 0.0, 0.0, 0.0, 0.0)
    if weight is not None and selected:
        terms = Terms(*[weight * term for term in terms])
    return Event(photons, selected, terms, real_dot(setup.factors, terms))


def weight_parts(factors: Terms, terms: Terms) -> Parts:
    """The parts of the weight that these helicity sums give."""
    qed, plus, minus, real, imag = [a * b for a, b in zip(factors, terms, strict=True)]
    return Parts(qed, plus + real + imag, minus)


@ht.kernel
def integrand(
    index: Integer, stream: Stream, setup: Setup, histograms: ht.Filler | None = None
) -> Sums:
    """One event's share of the sums, and of the distributions."""
    photons, selected, terms, weight = generate_event(index, stream, setup)
    if histograms is not None and selected:
        histograms.fill(*coordinates(photons), weight=tuple(weight_parts(setup.factors, terms)))
    return Sums(selected, terms, Terms(*[m * m for m in terms]), weight, weight * weight)
