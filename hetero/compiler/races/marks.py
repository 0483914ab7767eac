"""What the front end tells the search for races, in statements that do nothing.

A mark is a `Value` that nothing uses, with one of these classes as its detail, so the removal of
dead code takes it out.
"""

from typing import Any, NamedTuple

import numpy as np

from hetero.compiler import ir


class Argument(NamedTuple):
    """One of the kernel's own arrays. The operands are its offset and its strides."""

    memory: ir.Memory
    dtype: np.dtype[Any]


class Local(NamedTuple):
    """An array that the items of a group share begins here."""

    memory: ir.Memory
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    zeroed: bool


class Name(NamedTuple):
    """What the kernel calls a `Local`."""

    memory: ir.Memory
    name: str


class Actor(NamedTuple):
    """The kernel runs from here on. The operands are a key and the index, or the group's."""

    is_group: bool


class Vouched(NamedTuple):
    """The user says that nothing races for this memory."""

    memory: ir.Memory


class Swapped(NamedTuple):
    """An atomic exchanges a cell of this memory, as in an algorithm that needs no locks."""

    memory: ir.Memory
