"""Structured arrays on a device, where each field has a buffer of its own."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hetero.errors import InputError
from hetero.language.groups import axes
from hetero.language.structures import Structured
from hetero.language.trees import kernel_value
from hetero.runtime.memory.buffer import as_array, contents_html

_F = TypeVar("_F", bound=Callable[..., Any])


@kernel_value
@dataclass(frozen=True, eq=False)
class StructuredBuffer(Structured):
    """What `array`, `zeros` and `empty` give for a structured dtype. A name selects a `Buffer`."""

    def numpy(self) -> NDArray[Any]:
        host = np.zeros(self.shape, self.dtype)
        for name, column in zip(_names(self.dtype), self.columns, strict=True):
            host[name] = column.numpy()
        return host

    def write(self, values: ArrayLike) -> None:
        host = as_array(values, self.dtype)
        for name, column in zip(_names(self.dtype), self.columns, strict=True):
            column.write(host[name])

    def copy(self) -> "StructuredBuffer":
        return StructuredBuffer(self.dtype, tuple(column.copy() for column in self.columns))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in _names(self.dtype):
                raise InputError(f"There is no field {key!r} in {self.dtype}.")
            return super().__getitem__(key)
        keys = key if isinstance(key, tuple) else (key,)
        if not np.broadcast_to(0, self.shape)[keys].ndim:
            raise InputError("A view needs an axis. For one element, slice it and call `.numpy()`.")
        return StructuredBuffer(self.dtype, self._views(keys))

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        if isinstance(key, str):
            self[key].write(values)
            return
        host, keys = as_array(values, self.dtype), key if isinstance(key, tuple) else (key,)
        for k, name in enumerate(_names(self.dtype)):
            self.columns[k][self._within(keys, k)] = host[name]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("A structured buffer's fields lie apart, so only a copy is an array.")
        return np.asarray(self.numpy(), dtype)

    def _repr_html_(self) -> str:
        return contents_html(self, f"Buffer of shape {self.shape} with the fields {self.dtype}")

    def _views(self, keys: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(column[self._within(keys, k)] for k, column in enumerate(self.columns))

    def _within(self, keys: tuple[Any, ...], field: int) -> tuple[Any, ...]:
        """The subscripts for a field's buffer, whose own axes they must not reach."""
        return (*keys, *[slice(None)] * self.dtype[field].ndim)


def allocating_fields(allocate: _F) -> _F:
    """Let a device's `empty` or `zeros` take a structured dtype."""

    @functools.wraps(allocate)
    def either(home: Any, shape: Any, dtype: DTypeLike = "float64") -> Any:
        if not (whole := _structured(dtype)):
            return allocate(home, shape, dtype)
        fields = [whole[name] for name in _names(whole)]
        columns = (either(home, (*axes(shape), *field.shape), field.base) for field in fields)
        return StructuredBuffer(whole, tuple(columns))

    return cast(_F, either)


def copying_fields(array: _F) -> _F:
    """Let a device's `array` take a structured array."""

    @functools.wraps(array)
    def either(home: Any, values: Any, dtype: DTypeLike | None = None) -> Any:
        if not _structured(getattr(values, "dtype", None) if dtype is None else dtype):
            return array(home, values, dtype)
        host = as_array(values, dtype)
        return StructuredBuffer(
            host.dtype, tuple(either(home, host[x]) for x in _names(host.dtype))
        )

    return cast(_F, either)


def _structured(dtype: Any) -> np.dtype[Any] | None:
    """The dtype, if it has fields."""
    try:
        found: np.dtype[Any] = np.dtype(dtype)
    except (TypeError, ValueError):  # for the device to word
        return None
    return found if found.names else None


def _names(dtype: np.dtype[Any]) -> tuple[str, ...]:
    return dtype.names or ()
