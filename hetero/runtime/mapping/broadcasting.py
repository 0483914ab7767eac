"""Finds a space with the fewest axes for some arrays that broadcast together."""

import functools
from typing import NamedTuple, TypeAlias

import numpy as np

from hetero.errors import InputError
from hetero.runtime.mapping.elements import LACKING, OWN, WHOLE

Shape: TypeAlias = tuple[int, ...]


Layout: TypeAlias = tuple[int, ...]
"""An array's shape and then its strides, in any unit."""


class Walk(NamedTuple):
    """A space, and how each array lies in it."""

    space: Shape
    views: tuple[tuple[Shape, Shape] | None, ...]
    """A shape and strides, without the axes that the array repeats along; None for its own."""
    pattern: str
    """As `elements.apply` takes it."""


@functools.lru_cache(256)
def common_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(
            f"The shapes {', '.join(map(str, shapes))} don't broadcast. Counting from the last "
            "axis, lengths must be equal or 1."
        ) from None


@functools.lru_cache(256)
def walk_of(operands: int, *layouts: Layout | None) -> Walk:
    """For some operands, with None for each that is no array, and then the arrays of the result.

    The last is walked in the order of its memory.
    """
    shape, strides = _halves(layouts[-1] or ())
    steps = [_steps(x or (), len(shape)) for x in layouts]
    lengths: list[int] = []
    columns: list[list[int | None]] = []
    for axis in sorted(range(len(shape)), key=lambda k: -abs(strides[k])):
        column, length = [x[axis] for x in steps], shape[axis]
        if columns and columns[-1] == [None if x is None else x * length for x in column]:
            lengths[-1], columns[-1] = lengths[-1] * length, column
        elif length != 1:
            lengths.append(length)
            columns.append(column)
    if not lengths:
        lengths, columns = [1], [[None] * len(layouts)]

    views, words = [], []
    for layout, row in zip(layouts, zip(*columns, strict=True), strict=True):
        own = [(n, x) for n, x in zip(lengths, row, strict=True) if x is not None] or [(1, 0)]
        view = tuple(n for n, _ in own), tuple(x for _, x in own)
        views.append(None if layout is None or view == _halves(layout) else view)
        words.append(
            WHOLE if layout is None else "".join(LACKING if x is None else OWN for x in row)
        )
    return Walk(tuple(lengths), tuple(views), " ".join(words[:operands]))


def _halves(layout: Layout) -> tuple[Shape, Shape]:
    return layout[: len(layout) // 2], layout[len(layout) // 2 :]


def _steps(layout: Layout, ndim: int) -> list[int | None]:
    own = [None if length == 1 else x for length, x in zip(*_halves(layout), strict=True)]
    return [None] * (ndim - len(own)) + own
