"""Index spaces, and how each is cut into groups for a device."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hetero.compiler.faults import MAX_KEY
from hetero.compiler.target import Target
from hetero.errors import InputError
from hetero.language.groups import ITEM_BITS, Groups, Shape, axes
from hetero.runtime.launching import harness
from hetero.runtime.launching.harness import Axis, Tiling

Space: TypeAlias = int | range | tuple[int | range, ...] | Groups

_PIECES = 256
"""Where one thread runs a group, the number of groups that lets threads finish together."""
_WIDEST = 16384
_THREADS = 1 << 22
_MOST_TURNS = 4
"""Threads take several indices each, if that leaves enough of them to fill a GPU many times."""


class Cover(NamedTuple):
    """A space as groups: `harness(group, first, *geometry, kernel, arguments)` runs each."""

    harness: Callable[..., None]
    geometry: tuple[Any, ...]
    groups: int
    group_size: Shape


def ranges(space: Any) -> tuple[range, ...]:
    """The axes of a space that is not one of groups."""
    if type(space) is int and 0 <= space <= MAX_KEY:
        return (range(space),)
    found = tuple(map(_range, space)) if isinstance(space, tuple | list) else (_range(space),)
    if not 1 <= len(found) <= 6:
        raise InputError(f"A space has one to six axes, and {space!r} has {len(found)}.")
    too_far = any(abs(end) > 2**62 for axis in found for end in (axis.start, axis.stop, axis.step))
    if too_far or math.prod(map(len, found)) > MAX_KEY:
        raise InputError(f"The space {space!r} is too large: the limit is 2**47 indices. Split it.")
    return found


def actors(space: Any) -> tuple[range, ...]:
    """The axes of a space's indices, or of its groups."""
    return tuple(map(range, axes(space.count))) if isinstance(space, Groups) else ranges(space)


def _range(axis: Any) -> range:
    if isinstance(axis, range):
        return axis
    if axis is None:
        raise InputError("Only a host task needs no space. Give a count, a range or a shape.")
    try:
        length = (
            int(axis) if isinstance(axis, float) and axis.is_integer() else operator.index(axis)
        )
    except TypeError:
        length = -1
    if length < 0:
        raise InputError(
            f"{axis!r} is not a space. Give a count from 0 up, a range, a shape or `ht.groups(…)`."
        )
    return range(length)


def axis_of(indices: range) -> Axis:
    return Axis(indices.start, None if indices.step == 1 else indices.step, len(indices))


def cover(space: Any, target: Target, narrowest: int) -> Cover:
    """Cut a space into groups. On a CPU, none has fewer than `narrowest` indices, a power of 2."""
    if isinstance(space, Groups):
        count = math.prod(axes(space.count))
        if count << ITEM_BITS > MAX_KEY:
            raise InputError(f"{count} groups are too many: the limit is 2**36. Split the launch.")
        return Cover(harness.work_groups, (space.count,), count, space.size)

    *leading, last = map(axis_of, ranges(space))
    rows = math.prod(axis.length for axis in leading)
    if target.work_items:
        return _for_threads(tuple(leading), last, rows, target)
    cells = min(_WIDEST, max(narrowest, _power_of_two(rows * last.length // _PIECES)))
    if not leading:
        return Cover(harness.line, (last, cells), -(-last.length // cells), 1)
    width = min(cells, _power_of_two(last.length))
    tiling, count = _tiling(tuple(leading), last, rows, cells // width, width)
    return Cover(harness.tiles_by_row, (tiling,), count, 1)


def _for_threads(leading: tuple[Axis, ...], last: Axis, rows: int, target: Target) -> Cover:
    size, turns = target.group_size, min(max(rows * last.length // _THREADS, 1), _MOST_TURNS)
    if not leading:
        return Cover(harness.line_in_turns, (last, turns), -(-last.length // (size * turns)), size)
    # A tile that is a few rows high shares more of a stencil's cells, if there are the rows.
    widest = max(target.group_width, size // _power_of_two(rows))
    width = min(size & -size, _power_of_two(last.length), _power_of_two(widest))
    tiling, count = _tiling(
        leading, last, rows, size // width, width * turns if width == size else width
    )
    return Cover(harness.tiles_at_once, (tiling, width.bit_length() - 1), count, size)


def _tiling(
    leading: tuple[Axis, ...], last: Axis, rows: int, height: int, width: int
) -> tuple[Tiling, int]:
    """A tiling, and its number of tiles."""
    across = -(-last.length // width)
    return Tiling(leading, last, rows, height, width, across), -(-rows // height) * across


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def describe_key(space: Any, key: int) -> str:
    """Which index, or group and item, a fault was filed under."""
    if not isinstance(space, Groups):
        found = ranges(space)
        positions = np.unravel_index(key, [len(axis) for axis in found])
        index = tuple(axis[position] for axis, position in zip(found, positions, strict=True))
        return f"index {index if len(index) > 1 else index[0]}"

    def unravel(number: int, shape: Shape) -> Any:
        return (
            tuple(map(int, np.unravel_index(number, shape))) if isinstance(shape, tuple) else number
        )

    group, item = divmod(key, 2**ITEM_BITS)
    text = f"group {unravel(group, space.count)}"
    return text if item == 2**ITEM_BITS - 1 else f"{text}, item {unravel(item, space.size)}"
