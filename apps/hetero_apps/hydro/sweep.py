"""The kernel that advances the gas along one axis.

A work-group takes a tile through the four stages of a sweep, so that each cell is traced once,
each face's Riemann problem is solved once, and nothing but the new state goes back to memory. Tiles
overlap by the stencil's reach.
"""

import math
from enum import Enum, IntEnum
from typing import Any, NamedTuple

import numpy as np

import hetero as ht
from hetero.language.types import Array, Bool, Index, Integer
from hetero_apps.hydro.gas import Conserved, Floors, Primitive, flux, primitive
from hetero_apps.hydro.riemann import face_state
from hetero_apps.hydro.trace import Tracing, face_states

REACH = 2
"""A cell's update depends on this many cells to either side."""


class Axis(Enum):
    """Arrays are indexed [field, y, x]."""

    Y = 0
    X = 1


class Boundary(IntEnum):
    """Numbered as in the input file."""

    WALL = 1
    OUTFLOW = 2
    PERIODIC = 3
    """The cells beyond are in the grid's halo."""


class Line(NamedTuple):
    """The mesh's first and last cells along the axis, and the `Boundary` beyond each.

    Like all indices here, they count from the start of this rank's arrays.
    """

    first: Integer
    last: Integer
    low: Integer
    high: Integer


class Window(NamedTuple):
    """The cells to update."""

    start: Index
    stop: Index


class Method(NamedTuple):
    tracing: Tracing
    floors: Floors
    iterations: Integer


class Alarm(NamedTuple):
    """`lowest[0]` keeps the lowest `base + y * width + x` among the cells that turn non-finite."""

    lowest: Array
    base: Integer
    width: Integer


def tiles(axis: Axis, window: Window, device: ht.Device) -> Any:
    """The space over which `sweep` covers a window. The tiles' shape never shows in a result."""
    # A CPU's prefetcher wants long rows; any GPU takes 256 items, and their 24 kB of local arrays.
    wide = device.kind == "cpu" and window.stop[1] - window.start[1] >= 256
    size = (1, 256) if axis is Axis.X else (16, 64 if wide else 16)
    spans = zip(*window, _moved(size, axis, -2 * REACH), strict=True)
    return ht.groups(tuple(-((start - stop) // step) for start, stop, step in spans), size)


@ht.kernel
def sweep(
    group: ht.Group,
    axis: Axis,
    window: Window,
    line: Line,
    method: Method,
    old: Array,
    new: Array,
    alarm: Alarm,
) -> None:
    along, across = axis.value, 1 - axis.value
    # Unlike Python's ints, NumPy's are not checked for overflow, which no mesh comes near.
    corner, line = [np.int64(k) for k in window.start], Line(*[np.int64(k) for k in line])
    origins = zip(corner, group.index, _moved(group.size, axis, -2 * REACH), strict=True)
    top, left = _moved([start + tile * step for start, tile, step in origins], axis, -REACH)
    room = window.stop[0] - top, window.stop[1] - left
    length = np.minimum(group.size[along], room[along] + REACH)

    def within(item: Index, before: int, after: int) -> Bool:
        """Whether the tile has so many cells before and after an item's."""
        return (
            (item[along] >= before) & (item[along] < length - after) & (item[across] < room[across])
        )

    cells, lows, highs = [[group.local(group.size, np.float64) for _ in range(4)] for _ in range(3)]
    fluxes = cells  # which are spent by then

    for item in group.items():
        if within(item, 0, 0):
            cell = _cell_or_ghost(old, (top + item[0], left + item[1]), axis, line)
            _put(cells, item, primitive(cell, method.floors)[0])
    for item in group.items():
        if within(item, 1, 1):
            before, here, after = [_get(cells, _moved(item, axis, by)) for by in (-1, 0, 1)]
            low, high = face_states(
                Primitive(*before), Primitive(*here), Primitive(*after), method.tracing
            )
            _put(lows, item, low)
            _put(highs, item, high)
    for item in group.items():
        if within(item, 2, 1):
            sides = Primitive(*_get(highs, _moved(item, axis, -1))), Primitive(*_get(lows, item))
            _put(fluxes, item, flux(face_state(*sides, method.floors, method.iterations)))
    for item in group.items():
        if within(item, 2, 2):
            y, x = top + item[0], left + item[1]
            entering, leaving = _get(fluxes, item), _get(fluxes, _moved(item, axis, 1))
            terms = zip(entering, leaving, _get(_fields(old, axis), (y, x)), strict=True)
            updated = [ht.fma(a - b, method.tracing.ratio, amount) for a, b, amount in terms]
            _put(_fields(new, axis), (y, x), updated)
            if not math.isfinite(sum(updated)):
                ht.atomic.min(alarm.lowest, 0, alarm.base + y * alarm.width + x)


def _cell_or_ghost(state: Array, index: Index, axis: Axis, line: Line) -> Conserved:
    position = index[axis.value]
    if (position >= line.first) & (position <= line.last):
        return Conserved(*_get(_fields(state, axis), index))
    boundary, mirror = (
        (line.low, 2 * line.first - 1) if position < line.first else (line.high, 2 * line.last + 1)
    )
    source = mirror - position if boundary == Boundary.WALL.value else position
    if boundary != Boundary.PERIODIC.value:
        source = min(max(source, line.first), line.last)
    ghost = Conserved(*_get(_fields(state, axis), _moved(index, axis, source - position)))
    return ghost._replace(along=-ghost.along) if boundary == Boundary.WALL.value else ghost


def _fields(state: Array, axis: Axis) -> list[Array]:
    """The state's arrays, in the order of `Conserved`."""
    return [state[field] for field in ((0, 1, 2, 3) if axis is Axis.X else (0, 2, 1, 3))]


def _moved(index: Index, axis: Axis, by: Integer) -> Index:
    return (index[0], index[1] + by) if axis is Axis.X else (index[0] + by, index[1])


def _get(arrays: list[Array], index: Index) -> list[Any]:
    return [array[index] for array in arrays]


def _put(arrays: list[Array], index: Index, values: Any) -> None:
    for array, value in zip(arrays, values, strict=True):
        array[index] = value
