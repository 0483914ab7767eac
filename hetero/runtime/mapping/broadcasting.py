"""Finds a space with the fewest axes for some arrays that broadcast together."""

import functools
from typing import NamedTuple, TypeAlias

import numpy as np

from hetero.errors import InputError

Shape: TypeAlias = tuple[int, ...]


class Strided(NamedTuple):
    shape: Shape
    strides: Shape
    """In any unit."""


class Walk(NamedTuple):
    """A space, and how each array lies in it."""

    space: Shape
    views: tuple[Strided, ...]
    """With only the axes that the array does not repeat along, and one at least."""
    axes: tuple[tuple[str | None, ...], ...]
    """For each array, None for each axis of the space that its view lacks."""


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
def walk_of(*arrays: Strided) -> Walk:
    """The first array has the whole shape, and is walked in the order of its memory."""
    shape = arrays[0].shape
    steps = [_steps(x, len(shape)) for x in arrays]
    lengths: list[int] = []
    columns: list[list[int | None]] = []
    for axis in sorted(range(len(shape)), key=lambda k: -abs(arrays[0].strides[k])):
        column, length = [x[axis] for x in steps], shape[axis]
        if columns and columns[-1] == [None if x is None else x * length for x in column]:
            lengths[-1], columns[-1] = lengths[-1] * length, column
        elif length != 1:
            lengths.append(length)
            columns.append(column)
    if not lengths:
        lengths, columns = [1], [[None] * len(arrays)]

    views, axes = [], []
    for row in zip(*columns, strict=True):
        own = [(length, x) for length, x in zip(lengths, row, strict=True) if x is not None]
        views.append(Strided(*zip(*own or [(1, 0)], strict=True)))
        axes.append(tuple(None if x is None else "own" for x in row))
    return Walk(tuple(lengths), tuple(views), tuple(axes))


def _steps(array: Strided, ndim: int) -> list[int | None]:
    own = [None if length == 1 else x for length, x in zip(*array, strict=True)]
    return [None] * (ndim - len(own)) + own
