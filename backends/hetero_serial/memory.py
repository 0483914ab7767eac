"""The arrays and the group that an interpreted kernel sees."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hetero.compiler.faults import Fault, subscript_site
from hetero.language.groups import ITEM_BITS, Group, Shape
from hetero.language.trees import leaves
from hetero.language.types import Index, Integer
from hetero_serial.numbers import cast, wrapped


class FromEnd(int):
    """A negative subscript that was written as a literal."""


class CheckedArray:
    """An array that checks its subscripts and casts as the kernel language does."""

    def __init__(self, cells: NDArray[Any], slot: int | None = None) -> None:
        self._cells, self._slot = cells, slot
        self.shape, self.ndim, self.size, self.dtype = (
            cells.shape,
            cells.ndim,
            cells.size,
            cells.dtype,
        )

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Index) -> Any:
        found = self._cells[self._checked(index)]
        return CheckedArray(found, self._slot) if isinstance(found, np.ndarray) else found

    def __setitem__(self, index: Index, value: Any) -> None:
        position = self._checked(index)
        self._cells[position] = cast(self.dtype.type, value)

    def __repr__(self) -> str:
        return repr(self._cells)

    def _checked(self, index: Index) -> tuple[int, ...]:
        position = []
        for axis, subscript in enumerate(leaves(index)):
            length = self.shape[axis]
            place = operator.index(subscript) + (length if type(subscript) is FromEnd else 0)
            if not 0 <= place < length:
                raise Fault(subscript_site(axis, self._slot), value=wrapped(place), limit=length)
            position.append(place)
        return tuple(position)


def private(shape: Shape, dtype: DTypeLike) -> CheckedArray:
    return CheckedArray(np.zeros(shape, dtype))


@dataclass
class Running:
    """Which index, or which item of which group, is running."""

    key: int = 0


class SerialGroup(Group):
    def __init__(self, running: Running, index: Index, count: Any, size: Shape) -> None:
        super().__init__(index, count, size)
        self._running = running

    def items(self) -> Iterator[Index]:
        whole_group = self._running.key
        for number, item in enumerate(super().items()):
            self._running.key = whole_group >> ITEM_BITS << ITEM_BITS | number
            yield item
        self._running.key = whole_group

    def local(self, shape: Shape, dtype: DTypeLike) -> CheckedArray:
        return private(shape, dtype)

    def private(self, shape: Any, dtype: DTypeLike | None = None) -> CheckedArray:
        return CheckedArray(super().private(shape, dtype))

    def _blame(self, key: Integer) -> None:
        self._running.key = key

    def _renumbered(self, number: Integer, index: Index, count: Shape) -> Self:
        self._running.key = (number + 1 << ITEM_BITS) - 1
        return type(self)(self._running, index, count, self.size)
