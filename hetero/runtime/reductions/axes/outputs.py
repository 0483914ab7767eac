"""The arrays that a reduction along axes leaves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.outputs import checked_out
from hetero.runtime.reductions.array_results import in_arrays
from hetero.runtime.reductions.reducers import Reducer


def arrays_for(out: Any, reducer: Reducer, shape: tuple[int, ...]) -> list[Any]:
    """The array of `out` for each field of the result, if they all suit it."""
    if type(out) is Buffer and isinstance(reducer.identity, np.generic):
        return [checked_out(out, shape, reducer.dtypes[0])]
    models, arrays = leaves(in_arrays(reducer.identity)), leaves(out)
    if len(arrays) != len(models):
        raise InputError(
            f"The result has {len(models)} fields, and `out` has {len(arrays)}. "
            "Give a buffer for each."
        )
    for array, model in zip(arrays, models, strict=True):
        checked_out(array, model.shape + shape, model.dtype)
    return [
        x[k] if k else x for x, y in zip(arrays, models, strict=True) for k in np.ndindex(y.shape)
    ]


def require_exact(reducer: Reducer, fields: Sequence[NDArray[Any]]) -> None:
    for k in reducer.exact:
        reducer.require_no_overflow(fields[k])
