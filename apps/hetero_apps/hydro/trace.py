"""From cell averages to the states at a cell's two faces, half a step later."""

import math
from typing import NamedTuple

from hetero import fma
from hetero.language.types import Real
from hetero_apps.hydro.gas import GAMMA, Primitive

SCHEMES = {"muscl": (100.0, 1.0), "plmde": (0.0, 1.0), "collela": (0.0, 0.0)}
"""Each one's `Tracing.cutoff` and `Tracing.untraced`."""


class Tracing(NamedTuple):
    ratio: Real
    """Δt/dx"""
    steepness: Real
    """The limiter's θ: 0 is first order, 1 minmod and 2 monotonised central."""
    cutoff: Real
    """A wave that leaves a face at this many cells a step, or more, is not traced to it…"""
    untraced: Real
    """…and has this weight there."""


def slope(before: Real, here: Real, after: Real, steepness: Real) -> Real:
    """The central difference, kept within θ times each one-sided one; zero at an extremum."""
    a, b = steepness * (here - before), steepness * (after - here)
    lowest, highest = min(max(a, b), 0.0), max(min(a, b), 0.0)
    return min(max(0.5 * (after - before), lowest), highest)


def face_states(
    before: Primitive, here: Primitive, after: Primitive, tracing: Tracing
) -> tuple[Primitive, Primitive]:
    """The states at the low face and at the high face."""
    rho, u, v, p = here
    delta = Primitive(
        *[slope(*q, tracing.steepness) for q in zip(before, here, after, strict=True)]
    )

    # One root and one division give the sound speed c and all the ratios of it that are needed.
    stiffness = GAMMA * p
    admittance = 1 / math.sqrt(stiffness * rho)  # 1/(ρc)
    c, slowness = stiffness * admittance, rho * admittance
    per_c2 = slowness * slowness

    # The sound waves' strengths, as jumps in pressure, and that of the entropy wave.
    push = delta.u * (rho * c)
    forward, backward = 0.5 * (delta.p + push), 0.5 * (delta.p - push)
    entropy = fma(-delta.p, per_c2, delta.rho)

    def at_face(side: int) -> Primitive:
        def share(speed: Real) -> Real:
            approach = side * speed * tracing.ratio
            weight = tracing.untraced if approach <= -tracing.cutoff else 1 - approach
            return 0.5 * side * weight

        plus, minus, carried = share(u + c) * forward, share(u - c) * backward, share(u)
        return Primitive(
            rho + fma(plus + minus, per_c2, carried * entropy),
            fma(plus - minus, admittance, u),
            fma(carried, delta.v, v),
            p + (plus + minus),
        )

    return at_face(-1), at_face(1)
