"""Four-momenta, and phase space: the measure dΦ = (2π)⁴ δ⁴(P − Σp) Π d³p/((2π)³ 2E)."""

import math
from collections.abc import Sequence

import numpy as np

import hetero as ht
from hetero.language.types import Real
from hetero_kernels.vectors import Momentum, Vector, boosted

__all__ = ["Momentum", "Vector", "cross", "dot", "n_body", "rambo", "two_body", "volume"]

_SMALLEST_NORMAL = 2.0**-1022


def dot(a: Vector | Momentum, b: Vector | Momentum) -> Real:
    """The scalar product of the spatial parts."""
    return ht.fma(a.x, b.x, ht.fma(a.y, b.y, a.z * b.z))


def cross(a: Vector | Momentum, b: Vector | Momentum) -> Vector:
    """The vector product of the spatial parts."""
    return Vector(
        ht.fma(a.y, b.z, -(a.z * b.y)),
        ht.fma(a.z, b.x, -(a.x * b.z)),
        ht.fma(a.x, b.y, -(a.y * b.x)),
    )


def rambo(energy: Real, uniforms: Sequence[Sequence[Real]]) -> tuple[Momentum, ...]:
    """Massless momenta that sum to (energy, 0, 0, 0), spread evenly over phase space.

    `uniforms` has four numbers in [0, 1) for each of two or more particles. The method is RAMBO
    (Kleiss, Stirling and Ellis, Comput. Phys. Commun. 40 (1986) 359).
    """
    assert len(uniforms) >= 2, "phase space needs two particles or more"
    free = [_isotropic(*four) for four in uniforms]
    total = Momentum(*[sum(parts[1:], parts[0]) for parts in zip(*free, strict=True)])
    mass2 = ht.fma(total.e, total.e, -dot(total, total))
    mass = math.sqrt(mass2)
    shared = 1.0 / (mass2 * (mass + total.e))  # one division serves for both reciprocals
    scale, boost = energy * (shared * (mass + total.e)), shared * mass2

    def to_rest_frame(q: Momentum) -> Momentum:
        overlap = dot(total, q)
        keep, shift = scale * mass, scale * ht.fma(boost, overlap, -q.e)
        return Momentum(
            scale * ht.fma(total.e, q.e, -overlap),
            ht.fma(keep, q.x, shift * total.x),
            ht.fma(keep, q.y, shift * total.y),
            ht.fma(keep, q.z, shift * total.z),
        )

    return tuple([to_rest_frame(q) for q in free])


def volume(energy: float, particles: int) -> float:
    """∫ (2π)⁴ δ⁴(P − Σp) Π d³p/((2π)³ 2E), which is the weight of each of `rambo`'s points."""
    return (
        (2 * math.pi) ** (4 - 3 * particles)
        * (math.pi / 2) ** (particles - 1)
        * energy ** (2 * particles - 4)
        / (math.factorial(particles - 1) * math.factorial(particles - 2))
    )


def two_body(
    parent: Momentum, masses: Sequence[Real], uniforms: Sequence[Real]
) -> tuple[tuple[Momentum, ...], Real]:
    """An isotropic decay, from two numbers in [0, 1), and its weight ∫dΦ; 0 if it can't happen.

    In the parent's rest frame, the first product has cos θ = 2u₀ − 1 and φ = 2πu₁.
    """
    assert len(masses) == 2, "a two-body decay takes two masses"
    return n_body(parent, masses, uniforms)


def n_body(
    parent: Momentum, masses: Sequence[Real], uniforms: Sequence[Real]
) -> tuple[tuple[Momentum, ...], Real]:
    """Momenta of these masses that sum to `parent`, and a weight whose mean is ∫dΦ.

    It takes 3n − 4 numbers in [0, 1), the fewest possible. One particle after another splits off
    from the rest. Below the threshold the weight is 0, and the momenta mean nothing.
    """
    assert len(masses) >= 2, "phase space needs two particles or more"
    assert len(uniforms) == 3 * len(masses) - 4, "n particles take 3n - 4 uniform numbers"
    spare = np.float64(parent.mass) - sum(masses)
    weight = np.float64(1.0 if spare > 0 else 0.0)
    spare = spare if spare > 0 else np.float64(0.0)
    rest, rest_mass = Momentum(*[np.float64(x) for x in parent]), sum(masses) + spare
    momenta: tuple[Momentum, ...] = ()
    for k, mass in enumerate(masses[:-1]):
        others, left = len(masses) - k - 1, np.float64(0.0)
        if others > 1:
            # With these powers, the weights of massless particles vary only by their thresholds.
            share = np.power(np.float64(uniforms[3 * k + 2]), 0.5 / (others - 1))
            left = spare * share
            slope = spare / max((others - 1) * share ** (2 * others - 3), _SMALLEST_NORMAL**0.5)
            weight *= (sum(masses[k + 1 :]) + left) * slope / (2 * math.pi)
        next_mass = sum(masses[k + 1 :]) + left
        rest_mass = max(rest_mass, _SMALLEST_NORMAL**0.25)
        free, gap = spare - left, mass - next_mass
        kallen = free * (rest_mass + mass + next_mass) * (rest_mass - gap) * (rest_mass + gap)
        size = np.sqrt(max(kallen, 0.0)) / (2 * rest_mass)
        x, y, z = _direction(uniforms[3 * k], uniforms[3 * k + 1]) * size
        own = Momentum(np.sqrt(size * size + mass * mass), x, y, z)
        recoil = Momentum(np.sqrt(size * size + next_mass * next_mass), -x, -y, -z)
        momenta = (*momenta, boosted(own, rest, rest_mass))
        weight *= size / (4 * math.pi * rest_mass)
        rest, rest_mass, spare = boosted(recoil, rest, rest_mass), next_mass, left
    return (*momenta, rest), weight


def _direction(u: Real, v: Real) -> Vector:
    sine, cosine = ht.sincospi(2 * np.float64(v))
    across = 2 * np.sqrt(np.float64(u) * (1 - u))
    return Vector(across * cosine, across * sine, 2 * np.float64(u) - 1)


def _isotropic(u0: Real, u1: Real, u2: Real, u3: Real) -> Momentum:
    """A massless momentum in any direction, whose energy has the density E·exp(−E)."""
    polar = ht.fma(2.0, u0, -1.0)
    sine, cosine = ht.sincospi(2.0 * u1)
    energy = -math.log(ht.fma(u2, u3, _SMALLEST_NORMAL))
    across = energy * math.sqrt(ht.fma(-polar, polar, 1.0))
    return Momentum(energy, across * sine, across * cosine, energy * polar)
