"""The Riemann problem at a face, in the two-shock approximation."""

import math
from typing import NamedTuple

from hetero import fma
from hetero.language.types import Integer, Real
from hetero_apps.hydro.gas import GAMMA, Floors, Primitive

_TOLERANCE = 1e-6
"""Newton's method stops at this relative step. The value is part of the benchmark's answer."""


class Shock(NamedTuple):
    """The wave that takes one side's gas to a trial pressure."""

    impedance: Real
    """W, the mass that crosses it per area and time."""
    admittance: Real
    """1/W"""


def face_state(left: Primitive, right: Primitive, floors: Floors, iterations: Integer) -> Primitive:
    """The state that stays at the face between two others."""
    left, right = _floored(left, floors), _floored(right, floors)
    p = _star_pressure(left, right, floors, iterations)
    to_left, to_right = _shocks(left, right, p)
    kick = (left.p - p) * to_left.admittance - (right.p - p) * to_right.admittance
    u = 0.5 * ((left.u + right.u) + kick)
    upwind, shock, sign = (left, to_left, 1.0) if u > 0 else (right, to_right, -1.0)
    return _sample(upwind, shock, sign, u, p, floors)


def _floored(state: Primitive, floors: Floors) -> Primitive:
    rho = max(state.rho, floors.rho)
    return state._replace(rho=rho, p=max(state.p, floors.pressure(rho)))


def _stiffness(side: Primitive) -> Real:
    """(ρc)², which is W² for a weak wave."""
    return GAMMA * side.p * side.rho


def _shocks(left: Primitive, right: Primitive, p: Real) -> tuple[Shock, Shock]:
    w_left, w_right = [
        math.sqrt(side.rho * fma((GAMMA + 1) / 2, p, (GAMMA - 1) / 2 * side.p))
        for side in (left, right)
    ]
    shared = 1 / (w_left * w_right)
    return Shock(w_left, w_right * shared), Shock(w_right, w_left * shared)


def _star_pressure(left: Primitive, right: Primitive, floors: Floors, iterations: Integer) -> Real:
    """The pressure at which both sides move at one speed."""
    closing = left.u - right.u
    w_left, w_right = math.sqrt(_stiffness(left)), math.sqrt(_stiffness(right))
    acoustic = fma(w_left * w_right, closing, w_right * left.p + w_left * right.p)
    p = max(acoustic / (w_left + w_right), 0.0)
    for _ in range(iterations):
        sides = list(zip((left, right), _shocks(left, right, p), strict=True))
        slowing = [(p - side.p) * shock.admittance for side, shock in sides]
        slopes = [a * fma(_stiffness(side), a * a, 1.0) for side, (_, a) in sides]
        step = max(2 * (closing - (slowing[0] + slowing[1])) / (slopes[0] + slopes[1]), -p)
        p += step
        if abs(step) <= _TOLERANCE * (p + floors.pressure(floors.rho)):
            break
    return p


def _sample(
    outer: Primitive, shock: Shock, sign: Real, u: Real, p: Real, floors: Floors
) -> Primitive:
    """What the upwind wave leaves at the face. Its speeds count away from the face, upwind."""
    volume = 1 / outer.rho
    squeezed = fma((outer.p - p) * shock.admittance, shock.admittance, volume)
    star = Primitive(max(1 / squeezed, floors.rho), u, outer.v, p)
    if p >= outer.p:
        head = tail = shock.impedance * volume - sign * outer.u
    else:
        head = max(math.sqrt(_stiffness(outer)) * volume, floors.c) - sign * outer.u
        tail = max(math.sqrt(GAMMA * p / star.rho), floors.c) - sign * u
    if (head < 0) | (tail > 0):
        return outer if head < 0 else star
    inside = 0.5 * (1 + (head + tail) / max(head - tail, floors.c + abs(head + tail)))
    inside = min(max(inside, 0.0), 1.0)
    return Primitive(*[fma(inside, a - b, b) for a, b in zip(star, outer, strict=True)])
