"""The arrays and the group that an interpreted kernel sees."""

from __future__ import annotations

import copy
import operator
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hetero.compiler.faults import Fault, subscript_site
from hetero.interpreter import races
from hetero.interpreter.numbers import stored, wrapped
from hetero.interpreter.races import ATOMIC, READ, WRITE, Actor, Watch
from hetero.language.groups import ITEM_BITS, Group, Shape
from hetero.language.kernel import built_in
from hetero.language.trees import leaves
from hetero.language.types import Index, Integer

built_in(globals(), plain=True)

Cell = tuple[int, ...]


class FromEnd(int):
    """A negative subscript that was written as a literal."""


class CheckedArray:
    """An array, or a row of one, that checks its subscripts and casts as the language does."""

    def __init__(self, cells: NDArray[Any], slot: int | None = None) -> None:
        self._cells, self._slot = cells, slot
        self._row: Cell = ()
        """The leading subscripts that are already given."""
        self.shape, self.dtype = cells.shape, cells.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(self._cells[self._row].size)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Index) -> Any:
        cell = self._checked(index)
        if len(cell) == self._cells.ndim:
            return self._load(cell)
        row = copy.copy(self)
        row._row, row.shape = cell, self._cells.shape[len(cell) :]
        return row

    def __setitem__(self, index: Index, value: Any) -> None:
        self._store(self._checked(index), stored(self.dtype.type, value))

    def __repr__(self) -> str:
        return repr(self._cells[self._row])

    def atomically(self) -> Self:
        """This array, for the accesses that make up an atomic update."""
        return self

    def _load(self, cell: Cell) -> Any:
        return self._cells[cell]

    def _store(self, cell: Cell, value: Any) -> None:
        self._cells[cell] = value

    def _checked(self, index: Index) -> Cell:
        if type(index) is int and 0 <= index < self.shape[0]:
            return (*self._row, index)
        cell = self._row
        for axis, subscript in enumerate(leaves(index)):
            length = self.shape[axis]
            place = operator.index(subscript) + (length if type(subscript) is FromEnd else 0)
            if not 0 <= place < length:
                raise Fault(subscript_site(axis, self._slot), value=wrapped(place), limit=length)
            cell += (place,)
        return cell


class SharedArray(CheckedArray):
    """An array that some index may write while another uses it."""

    def __init__(self, cells: NDArray[Any], slot: int | None, watch: Watch) -> None:
        super().__init__(cells, slot)
        self._watch, self._start, self._atomic = watch, cells.ctypes.data, False

    def atomically(self) -> Self:
        view = copy.copy(self)
        view._atomic = True
        return view

    def _load(self, cell: Cell) -> Any:
        self._note(READ, cell)
        return self._cells[cell]

    def _store(self, cell: Cell, value: Any) -> None:
        old = self._cells[cell]
        self._note(WRITE, cell, (old == value or old != old) and old.tobytes() == value.tobytes())
        self._cells[cell] = value

    def _note(self, access: str, cell: Cell, unchanged: bool = False) -> None:
        address = self._start + sum(map(operator.mul, cell, self._cells.strides))
        access = ATOMIC if self._atomic else access
        if rival := self._watch.rival(access, address, unchanged):
            raise races.race(access, str(list(cell)), self._slot, *rival)


class LocalArray(SharedArray):
    """A `group.local` array, whose cells must be written before they are read."""

    def __init__(self, shape: Shape, dtype: DTypeLike, watch: Watch) -> None:
        super().__init__(np.zeros(shape, dtype), None, watch)
        self._start = watch.reserve(self._cells.nbytes)
        self._written: set[Cell] = set()

    def _load(self, cell: Cell) -> Any:
        if cell not in self._written:
            raise races.unwritten(str(list(cell)))
        return super()._load(cell)

    def _store(self, cell: Cell, value: Any) -> None:
        self._written.add(cell)
        super()._store(cell, value)


def private(shape: Shape, dtype: DTypeLike) -> CheckedArray:
    return CheckedArray(np.zeros(shape, dtype))


class SerialGroup(Group):
    """A group as the runtime's own kernels see it. Their arrays are not watched."""

    def __init__(self, watch: Watch, index: Index, count: Any, size: Shape) -> None:
        super().__init__(index, count, size)
        self._watch = watch

    def local(self, shape: Shape, dtype: DTypeLike) -> CheckedArray:
        return private(shape, dtype)

    def private(self, shape: Any, dtype: DTypeLike | None = None) -> CheckedArray:
        return CheckedArray(super().private(shape, dtype))

    def _blame(self, key: Integer) -> None:
        self._watch.actor = Actor(key, key)

    def _renumbered(self, number: Integer, index: Index, count: Shape) -> Any:
        self._watch.actor = Actor((number + 1 << ITEM_BITS) - 1, number)
        return _UsersGroup(self._watch, index, count, self.size)


class _UsersGroup(SerialGroup):
    def items(self) -> Iterator[Index]:
        whole_group = self._watch.actor.key
        for number, item in enumerate(super().items()):
            key = whole_group >> ITEM_BITS << ITEM_BITS | number
            self._watch.become(key, after_barrier=number == 0)
            yield item
        self._watch.become(whole_group, after_barrier=True)

    def local(self, shape: Shape, dtype: DTypeLike) -> CheckedArray:
        watched = self._watch.enabled
        return LocalArray(shape, dtype, self._watch) if watched else private(shape, dtype)
