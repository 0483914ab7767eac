"""An ideal gas in a cell. Velocities are along and across the line that is being swept."""

import math
from typing import NamedTuple

from hetero import fma
from hetero.language.types import Real

GAMMA = 1.4


class Conserved(NamedTuple):
    """Amounts per volume, or their fluxes."""

    mass: Real
    along: Real
    across: Real
    energy: Real


class Primitive(NamedTuple):
    rho: Real
    u: Real
    v: Real
    p: Real


class Floors(NamedTuple):
    """The least density and sound speed that a state is taken to have."""

    rho: Real
    c: Real

    def pressure(self, rho: Real) -> Real:
        return rho * (self.c * self.c * (1 / GAMMA))


def primitive(cell: Conserved, floors: Floors) -> tuple[Primitive, Real]:
    """A cell's primitive variables, and its volume per mass."""
    rho = max(cell.mass, floors.rho)
    volume = 1 / rho
    u, v = cell.along * volume, cell.across * volume
    heat = fma(-0.5, fma(u, cell.along, v * cell.across), cell.energy)
    return Primitive(rho, u, v, max((GAMMA - 1) * heat, floors.pressure(rho))), volume


def signal_speed(cell: Conserved, floors: Floors) -> Real:
    """The speed of the fastest wave along either axis."""
    state, volume = primitive(cell, floors)
    return math.sqrt(GAMMA * state.p * volume) + max(abs(state.u), abs(state.v))


def flux(state: Primitive) -> Conserved:
    rho, u, v, p = state
    mass = rho * u
    enthalpy = fma(0.5 * rho, fma(u, u, v * v), p * (GAMMA / (GAMMA - 1)))
    return Conserved(mass, fma(mass, u, p), mass * v, u * enthalpy)
