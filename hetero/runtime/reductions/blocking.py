"""How the space of a reduction is cut into blocks, and those are gathered into units."""

import functools
import math
from dataclasses import dataclass
from typing import Any

from hetero.compiler.signature import Parameter
from hetero.runtime.launching import spaces
from hetero.runtime.launching.arguments import flatten
from hetero.runtime.launching.harness import Axis
from hetero.runtime.reductions.harness import BLOCK, Blocks


@dataclass(frozen=True)
class Blocking:
    blocks: Blocks
    parameter: Parameter
    """The type of `blocks`, as a kernel's argument."""
    scalars: tuple[Any, ...]
    """Its values."""
    count: int
    """The number of indices."""
    unit: int
    """The number of indices in a whole unit."""
    units: range
    """The numbers of the units: absolute ones for blocks, and from 0 for rows."""
    blocks_per_unit: int


def blocking_of(space: tuple[range, ...]) -> Blocking:
    # Ranges are no keys, since some with different steps are equal.
    return _blocking(*[(axis.start, axis.stop, axis.step) for axis in space])


@functools.lru_cache(256)
def _blocking(*bounds: tuple[int, int, int]) -> Blocking:
    *leading, last = (range(*axis) for axis in bounds)
    # Blocks lie at absolute indices, unless the range skips or starts below zero.
    absolute = last.step == 1 and last.start >= 0
    start = last.start if absolute else 0
    stop = start + len(last)
    in_a_row = range(start // BLOCK, -(-stop // BLOCK))
    columns = Axis(0, None, stop) if absolute else spaces.axis_of(last)
    blocks = Blocks(tuple(map(spaces.axis_of, leading)), columns, start, stop, len(in_a_row))
    scalars: list[Any] = []
    (parameter,) = flatten([blocks], scalars, [])

    rows = math.prod(map(len, leading))
    count = rows * len(last)
    unit, units, per_unit = (
        (len(last), range(rows), len(in_a_row)) if leading else (BLOCK, in_a_row, 1)
    )
    return Blocking(
        blocks, parameter, (*scalars,), count, unit, units if count else range(0), per_unit
    )
