"""The helicity amplitudes of e⁺e⁻ → γγγ. docs/threephoton.md gives the formulas.

A massless momentum has the spinor (λ, f), and two have the product s_ij = f_i λ_j − f_j λ_i. The
spinors' axis is ours to choose, and we take the beam's: λ² = p⁰ + p_x and λf = p_y + i p_z. The
electron e is then (0, √E) and the positron ē is (√E, 0), so that

    s_eē = E,    s_ek = √E λ_k,    s_ēk = −√E f_k.

Every amplitude is even in each photon's spinor, so no square root need be taken. A photon has
λ = 0 only along the electron, where the QED amplitude has its pole.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hetero.language.types import Complex, Real
from hetero_apps.threephoton.fused import complex_dot, conj, inverse, norm2, reciprocals, times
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


class Spinor(NamedTuple):
    """A photon's spinor (λ, f), by its products of even degree."""

    ll: Real
    """λ², which is s_ek²/E."""
    lf: Complex
    """λf, which is −s_ek s_ēk/E."""
    ff: Complex
    """f², which is s_ēk²/E."""
    slope: Complex
    """f/λ"""


class Amplitudes(NamedTuple):
    """The amplitudes that are not zero: QED's over −√8, and the others over −√8 E²."""

    qed: Sequence[Complex]
    """Photon 0, 1 or 2 alone has negative helicity; then, alone has positive helicity."""
    beta_plus: Sequence[Complex]
    """The same six helicities."""
    beta_minus: Sequence[Complex]
    """All are positive; all are negative."""


def spinors(photons: Sequence[Momentum]) -> list[Spinor]:
    """The three photons' spinors."""
    ll = [p.e + p.x for p in photons]
    lf = [complex(p.y, p.z) for p in photons]
    slope = [across * factor for across, factor in zip(lf, reciprocals(*ll), strict=True)]
    return [Spinor(ll[k], lf[k], times(lf[k], slope[k]), slope[k]) for k in range(3)]


def product_squared(a: Spinor, b: Spinor) -> Complex:
    """s_ab²"""
    difference = a.slope - b.slope
    return times(difference, difference) * (a.ll * b.ll)


def amplitudes(photons: Sequence[Momentum]) -> Amplitudes:
    """The helicity amplitudes of one event."""
    s = spinors(photons)
    pair = [product_squared(s[a], s[b]) for a, b in OTHERS]
    all_poles = inverse(times(times(s[0].lf, s[1].lf), s[2].lf))
    poles = [times(s[k].lf, all_poles) for k in range(3)]  # E²/(s_ea s_ēa s_eb s_ēb)

    qed_negative = [s[k].ll * poles[k] for k in range(3)]
    qed_positive = [-conj(times(s[k].ff, poles[k])) for k in range(3)]
    plus_negative = [-conj(pair[k] * s[k].ll) for k in range(3)]
    plus_positive = [times(pair[k], conj(s[k].ff)) for k in range(3)]
    all_positive = conj(complex_dot(pair, [photon.ff for photon in s]))
    all_negative = -(pair[0] * s[0].ll + pair[1] * s[1].ll + pair[2] * s[2].ll)
    return Amplitudes(
        qed=qed_negative + qed_positive,
        beta_plus=plus_negative + plus_positive,
        beta_minus=[all_positive, all_negative],
    )


def helicity_sums(photons: Sequence[Momentum], energy: Real) -> Terms:
    """The squared amplitudes, and the interference of the two that share their helicities."""
    qed, beta_plus, beta_minus = amplitudes(photons)
    interference = 16 * energy**2 * complex_dot(qed, [conj(z) for z in beta_plus])
    return Terms(
        qed=8 * norm2(qed),
        beta_plus=8 * energy**4 * norm2(beta_plus),
        beta_minus=8 * energy**4 * norm2(beta_minus),
        interference_real=interference.real,
        interference_imag=interference.imag,
    )
