"""Four-momenta, and flat phase space for massless particles.

The method is RAMBO (Kleiss, Stirling and Ellis, Comput. Phys. Commun. 40 (1986) 359).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import hetero as ht
from hetero.language.types import Real

__all__ = ["Momentum", "Vector", "cross", "dot", "rambo", "volume"]

_SMALLEST_NORMAL = 2.0**-1022


class Vector(NamedTuple):
    """A three-vector."""

    x: Real
    y: Real
    z: Real


class Momentum(NamedTuple):
    """A four-momentum, energy first."""

    e: Real
    x: Real
    y: Real
    z: Real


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

    `uniforms` has four numbers in [0, 1) for each of two or more particles.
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


def _isotropic(u0: Real, u1: Real, u2: Real, u3: Real) -> Momentum:
    """A massless momentum in any direction, whose energy has the density E·exp(−E)."""
    polar = ht.fma(2.0, u0, -1.0)
    sine, cosine = ht.sincospi(2.0 * u1)
    energy = -math.log(ht.fma(u2, u3, _SMALLEST_NORMAL))
    across = energy * math.sqrt(ht.fma(-polar, polar, 1.0))
    return Momentum(energy, across * sine, across * cosine, energy * polar)
