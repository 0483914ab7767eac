"""The kernel of `map`. It is not built in, so that its stores are checked."""

from typing import Any

from hetero.language.trees import leaves
from hetero.language.types import Function, Index


def apply(index: Index, function: Function, out: Any, operands: Any, axes: Any) -> None:
    """For each operand `axes` has None, or a tuple with None for each axis that it lacks."""
    values = [
        x if own is None else x[_along(index, own)] for x, own in zip(operands, axes, strict=True)
    ]
    for field, value in zip(out, leaves(function(*values)), strict=True):
        field[index] = value


def sample(group: Any, function: Function, operands: Any) -> Any:
    """Never run: the compiler is asked what type it returns."""
    return function(*operands)


def _along(index: Index, axes: Any) -> Index:
    positions = [x for x, axis in zip(leaves(index), axes, strict=True) if axis is not None]
    return tuple(positions) if len(positions) else 0
