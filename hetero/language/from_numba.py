"""What numba's functions and types mean in a kernel. Nothing here imports numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

_SOURCES = {"Dispatcher": "py_func", "DUFunc": "__wrapped__", "CFunc": "__wrapped__"}
"""Where the classes of `@njit`, `@vectorize` and `@cfunc` keep the Python function."""


def _is_numbas(thing: Any) -> bool:
    """Whether a function or a class is defined by numba."""
    return f"{getattr(thing, '__module__', '')}.".startswith("numba.")


def plain(value: Any) -> Any:
    """The Python function, type or `range` that a value of numba's stands for; or the value."""
    if isinstance(value, type):
        return range if value.__name__ == "prange" and _is_numbas(value) else value
    if not _is_numbas(type(value)):
        return value
    for cls in type(value).__mro__:
        if cls.__name__ in _SOURCES:
            return getattr(value, _SOURCES[cls.__name__])
        if cls.__name__ in ("Number", "Boolean") and value.name in np.sctypeDict:
            return np.dtype(value.name).type
    return value


def as_called(value: Any, each_element: Callable[..., Any]) -> Any:
    """Like `plain`, but a `@vectorize` function takes arrays too, by way of `each_element`."""
    if type(value).__name__ == "DUFunc" and _is_numbas(type(value)):
        return partial(each_element, plain(value))
    return plain(value)
