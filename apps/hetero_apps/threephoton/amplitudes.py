"""The squared helicity amplitudes of e⁺e⁻ → γγγ, in closed form.

docs/threephoton.md gives the amplitudes. A massless momentum has the spinor (λ, f), and two have
the product s_ab = f_a λ_b − f_b λ_a. The spinors' axis is ours to choose, and we take the beam's:

    λ² = p⁺ = p⁰ + p_x,    |f|² = p⁻ = p⁰ − p_x,    λf = p⊥ = p_y + i p_z.

The electron e is then (0, √E) and the positron ē is (√E, 0), so that

    s_eē = E,    s_ek = √E λ_k,    s_ēk = −√E f_k.

Every amplitude is even in each photon's spinor, so no square root need be taken. Below, photon k
has the helicity that the other two, a and b, lack.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hetero import fma
from hetero.language.types import Complex, Real
from hetero_apps.threephoton.fused import real_dot, times
from hetero_kernels.phase_space import Momentum

OTHERS = (1, 2), (2, 0), (0, 1)
"""For each photon, the other two."""


class Terms(NamedTuple):
    """One number for each term of the squared amplitude."""

    qed: Real
    beta_plus: Real
    beta_minus: Real
    interference_real: Real
    interference_imag: Real


class LightCone(NamedTuple):
    """A photon's momentum, along and across the beam."""

    plus: Real
    minus: Real
    across: Complex
    across2: Real
    """|p⊥|², which is also p⁺p⁻."""


class Pair(NamedTuple):
    """What two photons give to the amplitudes."""

    mass2: Real
    """|s_ab|²"""
    mixed: Complex
    """s_ab² p⊥a* p⊥b*"""


def light_cone(p: Momentum) -> LightCone:
    return LightCone(p.e + p.x, p.e - p.x, complex(p.y, p.z), fma(p.y, p.y, p.z * p.z))


def pair_of(a: LightCone, b: LightCone) -> Pair:
    forward, backward = a.plus * b.minus, a.minus * b.plus
    overlap = times(a.across, b.across.conjugate())
    # mixed = overlap · backward + overlap* · forward − 2 forward · backward
    real = fma(overlap.real, forward + backward, -2.0 * (forward * backward))
    mass2 = fma(-2.0, overlap.real, forward + backward)
    return Pair(mass2, complex(real, overlap.imag * (backward - forward)))


def closed_triangle(sides2: Sequence[Real]) -> Real:
    """½|Σz²|² for three complex numbers that add up to zero, from each one's |z|²."""
    differences = [sides2[a] - sides2[b] for a, b in OTHERS]
    return real_dot(differences, differences)


def helicity_sums(photons: Sequence[Momentum], energy: Real) -> Terms:
    """The squared amplitudes, and the interference of the two that share their helicities."""
    cones = [light_cone(p) for p in photons]
    pairs = [pair_of(cones[a], cones[b]) for a, b in OTHERS]
    # Photon k gives p⁺² with negative helicity, and p⁻² with positive.
    even = [fma(k.plus, k.plus, k.minus * k.minus) for k in cones]
    odd = [4.0 * p.e * p.x for p in photons]

    # QED has the poles 1/(p⊥a p⊥b), whose squares we bring over one denominator.
    poles = 1.0 / (cones[0].across2 * cones[1].across2 * cones[2].across2)
    qed_even, qed_odd = (
        [k.across2 * x for k, x in zip(cones, xs, strict=True)] for xs in (even, odd)
    )

    # β₋ is Σ(s_ab λ_k)² or Σ(s_ab f_k)², and by Schouten's identity either's roots add up to zero.
    all_negative = closed_triangle([ab.mass2 * k.plus for ab, k in zip(pairs, cones, strict=True)])
    all_positive = closed_triangle([ab.mass2 * k.minus for ab, k in zip(pairs, cones, strict=True)])

    interference = -16 * energy**2 * poles
    return Terms(
        qed=8 * poles * (qed_even[0] + qed_even[1] + qed_even[2]),
        beta_plus=8 * energy**4 * real_dot([ab.mass2 * ab.mass2 for ab in pairs], even),
        beta_minus=16 * energy**4 * (all_negative + all_positive),
        interference_real=interference * real_dot([ab.mixed.real for ab in pairs], qed_even),
        interference_imag=interference * real_dot([ab.mixed.imag for ab in pairs], qed_odd),
    )
