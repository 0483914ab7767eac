"""What is histogrammed. Photons are numbered from 1, by falling energy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hetero import fma
from hetero.language.types import Real
from hetero_apps.threephoton.fused import reciprocals
from hetero_kernels.phase_space import Momentum, cross, dot


class Observables(NamedTuple):
    """A value for each observable."""

    energy_1: Real
    energy_2: Real
    energy_3: Real
    cos_12: Real
    cos_13: Real
    cos_23: Real
    cos_1e: Real
    """Between photon 1 and the electron."""
    cos_2e: Real
    cos_3e: Real
    cos_12_across: Real
    """Between photons 1 and 2, projected across the beam."""
    cos_n: Real
    """|cos| between the beam and the normal to the photons' plane."""


class Extent(NamedTuple):
    """An observable's range, and its symbol in TeX."""

    low: float
    high: float
    symbol: str
    unit: str = ""


PAIRS = (
    ("cos_1e", "energy_3"),
    ("energy_2", "energy_3"),
    ("cos_n", "energy_3"),
    ("cos_n", "energy_1"),
)
SHAPES = (*((name,) for name in Observables._fields), *PAIRS)
"""The observables along the axes of each distribution."""
_PAIR_FIELDS = [tuple(map(Observables._fields.index, pair)) for pair in PAIRS]


def histogram_name(shape: Sequence[str], part: str) -> str:
    """The name of a distribution, for one part of the weight."""
    return f"{'_vs_'.join(shape)}_{part}"


def extents(energy: float) -> dict[str, Extent]:
    """Each observable's extent at this √s."""
    return Observables(
        energy_1=Extent(energy / 3, energy / 2, "E_1", "GeV"),
        energy_2=Extent(energy / 4, energy / 2, "E_2", "GeV"),
        energy_3=Extent(0.0, energy / 3, "E_3", "GeV"),
        cos_12=Extent(-1.0, -0.5, r"\cos\theta_{12}"),
        cos_13=Extent(-1.0, 0.0, r"\cos\theta_{13}"),
        cos_23=Extent(-0.5, 1.0, r"\cos\theta_{23}"),
        cos_1e=Extent(-1.0, 1.0, r"\cos\theta_{1e}"),
        cos_2e=Extent(-1.0, 1.0, r"\cos\theta_{2e}"),
        cos_3e=Extent(-1.0, 1.0, r"\cos\theta_{3e}"),
        cos_12_across=Extent(-1.0, 1.0, r"\cos\phi_{12}"),
        cos_n=Extent(0.0, 1.0, r"|\cos\theta_n|"),
    )._asdict()


def by_falling_energy(photons: Sequence[Momentum]) -> tuple[Momentum, Momentum, Momentum]:
    """Three photons, the hardest first."""
    a, b, c = photons
    a, b = (a, b) if a.e >= b.e else (b, a)
    b, c = (b, c) if b.e >= c.e else (c, b)
    a, b = (a, b) if a.e >= b.e else (b, a)
    return a, b, c


def observe(photons: Sequence[Momentum]) -> Observables:
    """The observables of an event whose electron moves along −x."""
    a, b, c = by_falling_energy(photons)
    over_a, over_b, over_c = reciprocals(a.e, b.e, c.e)
    normal = cross(a, b)
    return Observables(
        energy_1=a.e,
        energy_2=b.e,
        energy_3=c.e,
        cos_12=dot(a, b) * over_a * over_b,
        cos_13=dot(a, c) * over_a * over_c,
        cos_23=dot(b, c) * over_b * over_c,
        cos_1e=-a.x * over_a,
        cos_2e=-b.x * over_b,
        cos_3e=-c.x * over_c,
        cos_12_across=_across(a, b) / math.sqrt(_across(a, a) * _across(b, b)),
        cos_n=abs(normal.x) / math.sqrt(dot(normal, normal)),
    )


def coordinates(photons: Sequence[Momentum]) -> list[Real]:
    """Where an event lies in each of `SHAPES`."""
    values = observe(photons)
    return [*values, *[(values[x], values[y]) for x, y in _PAIR_FIELDS]]


def _across(a: Momentum, b: Momentum) -> Real:
    """The scalar product of the parts across the beam."""
    return fma(a.y, b.y, a.z * b.z)
