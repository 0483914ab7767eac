"""Leaves the marks of `hetero.compiler.races`: who runs, and which arrays they share."""

from typing import Any

import numpy as np

from hetero.compiler.exactness.marks import place
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Array, Group, Number, Refusal, noun
from hetero.compiler.races import marks
from hetero.language.trees import leaves


def argument(t: Tracer, array: Array) -> None:
    place(t.ir, marks.Argument(array.memory, np.dtype(array.kind)), array.offset, *array.strides)


def local(t: Tracer, array: Array, *, zeroed: bool) -> None:
    shape = tuple(int(length.detail) for length in array.shape)
    place(t.ir, marks.Local(array.memory, np.dtype(array.kind), shape, zeroed))


def name_locals(t: Tracer) -> None:
    for name, value in (t.user_frame.variables if t.user_frame else {}).items():
        if isinstance(value, Array) and value.memory.space == "local":
            place(t.ir, marks.Name(value.memory, name))


def actor(t: Tracer, first: Any) -> None:
    """The user's kernel is called, with an index or a group as its `first` argument."""
    is_group = isinstance(first, Group)
    index = leaves(first.index if is_group else first)
    known = all(isinstance(x, Number) and x.kind is int for x in index)
    place(t.ir, marks.Actor(is_group), t.key, *(x.parts[0] for x in index if known))


def swapped(t: Tracer, array: Array) -> None:
    place(t.ir, marks.Swapped(array.memory))


def vouch(t: Tracer, *arrays: Any) -> None:
    """`ht.vouch`."""
    for array in leaves(arrays):
        if isinstance(array, Array):
            place(t.ir, marks.Vouched(array.memory))
        elif array is not None:
            raise Refusal(f"`ht.vouch` takes arrays, not {noun(array)}. Name the whole array")
