"""Work-groups, as plain Python."""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from hetero.errors import InputError
from hetero.language.collectives import Collectives
from hetero.language.kernel import built_in
from hetero.language.types import Array, Index, Integer

built_in(globals(), plain=True)

Shape: TypeAlias = int | tuple[int, ...]

MAX_ITEMS = 1024
ITEM_BITS = 11
"""A fault in a group is filed under `group << ITEM_BITS | item`, with all ones for no item."""


@dataclass(frozen=True)
class Groups:
    """A space of work-groups; see `groups`."""

    count: Shape
    size: Shape


def groups(count: Shape, size: Shape) -> Groups:
    """A space of `count` groups of `size` items. Each is an int, or a tuple of up to three."""
    count, size = _shape("count", count, 0), _shape("size", size, 1)
    if math.prod(axes(size)) > MAX_ITEMS:
        raise InputError(
            f"A group has at most {MAX_ITEMS} items, and size {size} is more. "
            "Use more groups, of fewer items."
        )
    return Groups(count, size)


def axes(shape: Shape) -> tuple[int, ...]:
    """A shape as a tuple."""
    return tuple(shape) if isinstance(shape, tuple | list) else (shape,)


def _shape(name: str, shape: Any, least: int) -> Shape:
    try:
        lengths = tuple(map(operator.index, axes(shape)))
    except TypeError:
        lengths = ()
    if not 1 <= len(lengths) <= 3 or min(lengths) < least:
        raise InputError(
            f"The groups' {name} is {shape!r}. Give an int from {least} up, or up to three of them."
        )
    return lengths if isinstance(shape, tuple | list) else lengths[0]


class Group(Collectives):
    """What a kernel launched over `groups` gets in place of an index."""

    index: Index
    """Which group this is: an int, or a tuple if `count` is one."""
    count: Index
    """The number of groups, as given to `ht.groups`."""
    size: Index
    """The number of items in each, likewise."""

    def __init__(self, index: Index, count: Shape, size: Shape) -> None:
        self.index, self.count, self.size = index, count, size

    def items(self) -> Iterator[Index]:
        """The items of the group. A loop over them ends with a barrier."""
        if isinstance(self.size, tuple):
            return itertools.product(*map(range, self.size))
        return iter(range(self.size))

    def local(self, shape: Shape, dtype: DTypeLike, *, zeroed: bool = True) -> Array:
        """An array that the items share. It starts as zeros or, unless `zeroed`, undefined."""
        return np.zeros(shape, dtype)

    def private(self, shape: Any, dtype: DTypeLike | None = None) -> Array:
        """Zeros for each item, indexed by the item first. With one argument, that is the dtype."""
        if dtype is None:
            shape, dtype = (), shape
        return np.zeros((*axes(self.size), *axes(shape)), dtype)

    # The rest serves the runtime's own kernels, which wrap every user's kernel in a group.

    def _sweep(self, stop: Integer, barrier: bool = False) -> Iterable[Integer]:
        """The first items. Where one thread runs the group, `stop` may exceed its size.

        The size must then be a power of two, and `private` arrays take the item modulo that.
        """
        return range(stop)

    def _blame(self, key: Integer) -> None:
        """File the faults from here to the end of the sweep under `key`."""

    def _renumbered(self, number: Integer, index: Index, count: Shape) -> Self:
        """This group as its user sees it: number `number` of the space."""
        return type(self)(index, count, self.size)
