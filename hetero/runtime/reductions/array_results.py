"""Small arrays among a kernel's results, which are reduced element by element, as tuples are."""

from typing import Any

import numpy as np

from hetero.language.arrays.engine import SHORT
from hetero.language.kernel import built_in, static
from hetero.language.trees import ArrayRows, branches, is_tree, leaves, remake, shaped_like

built_in(globals())


def in_rows(result: Any) -> Any:
    """Kernel code: a result, with the `ArrayRows` of each array in its place."""
    return shaped_like(
        result, [_rows(x) if isinstance(x, np.ndarray) else x for x in leaves(result)]
    )


def _rows(array: Any) -> Any:
    _require_constant(np.asarray(array).shape)
    return _rows_of(tuple([in_rows(row) for row in array]))


@static
def _require_constant(shape: tuple[Any, ...]) -> None:
    if not all(type(length) is int for length in shape):
        raise TypeError(
            f"An array that is reduced needs a constant shape, or an argument's with axes of up to "
            f"{SHORT}. Return a tuple, or reduce over one more axis with `axis=`"
        )


@static
def _rows_of(rows: tuple[Any, ...]) -> ArrayRows:
    return ArrayRows(rows)


def in_arrays(value: Any) -> Any:
    """The inverse of `in_rows`, on the host."""
    if type(value) is ArrayRows:
        return np.array(value)
    return remake(type(value), map(in_arrays, branches(value))) if is_tree(type(value)) else value
