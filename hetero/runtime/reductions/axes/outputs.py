"""The arrays that a reduction along axes leaves."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.runtime.memory.outputs import checked_out
from hetero.runtime.reductions.reducers import Reducer


def arrays_for(out: Any, reducer: Reducer, shape: tuple[int, ...]) -> list[Any]:
    """The array of `out` for each field of the result, if they all suit it."""
    arrays = (out,) if hasattr(out, "shape") else leaves(out)
    if len(arrays) != len(reducer.dtypes):
        raise InputError(
            f"The result has {len(reducer.dtypes)} fields, and `out` has {len(arrays)}. "
            "Give a buffer for each."
        )
    return [checked_out(x, shape, dtype) for x, dtype in zip(arrays, reducer.dtypes, strict=True)]


def require_exact(reducer: Reducer, fields: Sequence[NDArray[Any]]) -> None:
    for k in reducer.exact:
        reducer.require_no_overflow(fields[k])
