"""Structured arrays as kernels see them: one plain array for each field."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hetero.language.kernel import built_in, static
from hetero.language.trees import kernel_value
from hetero.language.types import Array, Integer

built_in(globals())


class _FromEnd(NamedTuple):
    negative: int


@kernel_value
@dataclass(frozen=True, eq=False)
class Structured:
    dtype: np.dtype[Any]
    columns: tuple[Array, ...]
    """Each has the axes of the whole, and then those of its field."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.columns[0].shape
        return shape[: len(shape) - _axes_of_first_field(self.dtype)]

    @property
    def size(self) -> int:
        size = 1
        for length in self.shape:
            size *= length
        return size

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self.columns[_position(self.dtype, key)]
        parts = key if type(key) is tuple else (key,)
        _require_leading(parts, self.ndim)
        index = tuple(
            [
                length + part.negative if isinstance(part, _FromEnd) else part
                for part, length in zip(parts, self.shape, strict=False)
            ]
        )
        if len(index) == self.ndim and all(isinstance(x, (int, np.integer)) for x in index):
            return Element(self.dtype, self.columns, index)
        return Structured(self.dtype, tuple([column[index] for column in self.columns]))

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, str):
            self[key][...] = value
        else:
            self[key].assign(value)

    def assign(self, value: Any) -> None:
        for column, field in zip(self.columns, _fields(value, self.dtype), strict=True):
            column[:] = field


@kernel_value
@dataclass(frozen=True, eq=False)
class Element:
    """One element of a structured array. As in NumPy it is a view, through which one can store."""

    dtype: np.dtype[Any]
    columns: tuple[Array, ...]
    index: tuple[Integer, ...]

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: str | int) -> Any:
        return self.columns[_position(self.dtype, key)][self.index]

    def __setitem__(self, key: str | int, value: Any) -> None:
        self.columns[_position(self.dtype, key)][self.index] = value

    def assign(self, value: Any) -> None:
        for column, field in zip(self.columns, _fields(value, self.dtype), strict=True):
            column[self.index] = field


def _fields(value: Any, dtype: np.dtype[Any]) -> Any:
    """What to store in each field. NumPy matches fields by position, and spreads a number."""
    if isinstance(value, Structured):
        return value.columns
    return tuple(value) if isinstance(value, (tuple, Element)) else (value,) * _count(dtype)


def by_fields(value: Any) -> Any:
    """One of NumPy's structured arrays, or an element of one, as views of its fields.

    Anything else stays as it is.
    """
    if not (isinstance(value, np.ndarray | np.void) and value.dtype.names):
        return value
    if not value.ndim:
        return by_fields(np.asarray(value)[None])[0]
    return Structured(value.dtype, tuple(by_fields(value[name]) for name in value.dtype.names))


def counted_from_end(owner: Any, negative: int) -> Any:
    """The key that stands for a negative literal among the subscripts of `owner`."""
    return _FromEnd(negative) if isinstance(owner, Structured) else negative


@static
def _count(dtype: np.dtype[Any]) -> int:
    return len(dtype.names or ())


@static
def _axes_of_first_field(dtype: np.dtype[Any]) -> int:
    return dtype[0].ndim


@static
def _position(dtype: np.dtype[Any], key: Any) -> Any:
    if not isinstance(key, str):
        return key
    if key not in (names := dtype.names or ()):
        raise ValueError(f"There is no field {key!r}. The fields are {', '.join(names)}")
    return names.index(key)


@static
def _require_leading(parts: tuple[Any, ...], ndim: int) -> None:
    if len(parts) > ndim or any(x is None or x is ... or isinstance(x, list) for x in parts):
        raise TypeError(
            f"This structured array takes a field's name, or up to {ndim} integers or slices"
        )
