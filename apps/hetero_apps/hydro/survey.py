"""The reductions that watch over a run: how fast the gas is, and where it has gone wrong."""

import math

import hetero as ht
from hetero.language.types import Array, Index, Integer, Real
from hetero_apps.hydro.gas import Conserved, Floors, signal_speed

NOWHERE = 2**62
"""Above every cell's number, and every alarm."""


@ht.kernel
def speed_or_alarm(index: Index, state: Array, floors: Floors, alarm: Array) -> Real:
    """For `op="max"`. An alarm shows as an infinite speed, which saves a trip to the host."""
    return _speed(index, state, floors) + (math.inf if alarm[0] < NOWHERE else 0.0)


@ht.kernel
def alarm_of(index: Index, alarm: Array) -> Integer:
    """For `op="min"`, which gives the first alarm on any rank."""
    return alarm[0]


@ht.kernel
def number_if_as_fast(
    index: Index, state: Array, floors: Floors, fastest: Real, base: Integer, width: Integer
) -> Integer:
    """For `op="min"`, which gives the first cell whose speed is `fastest`, or a NaN."""
    speed = _speed(index, state, floors)
    return base + index[0] * width + index[1] if speed == fastest or speed != speed else NOWHERE


def _speed(index: Index, state: Array, floors: Floors) -> Real:
    return signal_speed(Conserved(*[state[field][index] for field in range(4)]), floors)
