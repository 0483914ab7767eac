"""The arrays and the group that an interpreted kernel sees."""

from __future__ import annotations

import copy
import operator
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hetero.compiler.faults import Fault, subscript_site
from hetero.compiler.races.claims import ATOMICALLY, READS, WRITES
from hetero.interpreter.arrays import ENGINE, ArrayLike, Cells, EagerView, is_cell_index
from hetero.interpreter.numbers import stored, wrapped
from hetero.interpreter.races import WATCHER, WHOLE_GROUP, Claimant, Watcher
from hetero.language.arrays.indexing import FromEnd
from hetero.language.arrays.views import View
from hetero.language.groups import ITEM_BITS, Group, Shape
from hetero.language.kernel import built_in
from hetero.language.promotion import KINDS
from hetero.language.trees import leaves
from hetero.language.types import Index, Integer

built_in(globals(), plain=True)

Cell = tuple[int, ...]


class CheckedArray(ArrayLike):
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
        if type(index) is not int and not is_cell_index(index):
            return self.select(index).read()
        cell = self._checked(index)
        if len(cell) == self._cells.ndim:
            return self._load(cell)
        row = copy.copy(self)
        row._row, row.shape = cell, self._cells.shape[len(cell) :]
        return row

    def __setitem__(self, index: Index, value: Any) -> None:
        is_number = type(value) in KINDS or isinstance(value, int)  # or a member of an `IntEnum`
        is_plain = is_number and (type(index) is int or is_cell_index(index))
        if is_plain and len(cell := self._checked(index)) == self._cells.ndim:
            self._store(cell, stored(self.dtype.type, value))
        else:
            self.select(index).write(value)

    def __repr__(self) -> str:
        return repr(self._cells[self._row])

    def as_view(self) -> View:
        return EagerView.of(Cells(self, KINDS[self.dtype.type], self._slot), self.shape)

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
    """An array whose accesses claim their cells."""

    def __init__(
        self, cells: NDArray[Any], slot: int | None, claimant: Claimant, offset: int
    ) -> None:
        """`offset` is that of the first element in its memory."""
        super().__init__(cells, slot)
        self._claimant, self._offset, self._atomic = claimant, offset, False

    def atomically(self) -> Self:
        view = copy.copy(self)
        view._atomic = True
        return view

    def _load(self, cell: Cell) -> Any:
        self._claim(READS, cell)
        return self._cells[cell]

    def _store(self, cell: Cell, value: Any) -> None:
        self._claim(WRITES, cell, value)
        self._cells[cell] = value

    def _claim(self, verb: str, cell: Cell, value: Any = None) -> None:
        steps = sum(map(operator.mul, cell, self._cells.strides)) // self._cells.itemsize
        self._claimant.claim(ATOMICALLY if self._atomic else verb, self._offset + steps, value)


def private(shape: Shape, dtype: DTypeLike) -> CheckedArray:
    """An array that the kernel makes. Outside an items loop, the items of a group share it."""
    ENGINE.require(min(leaves(shape)) >= 0, "negative dimensions are not allowed")
    cells, watcher = np.zeros(shape, dtype), WATCHER.get(None)
    claimant = watcher and watcher.local(cells.size)
    return SharedArray(cells, None, claimant, 0) if claimant else CheckedArray(cells)


class SerialGroup(Group):
    """A group as the runtime's own kernels see it."""

    def __init__(self, watcher: Watcher, index: Index, count: Any, size: Shape) -> None:
        super().__init__(index, count, size)
        self._watcher = watcher

    def local(self, shape: Shape, dtype: DTypeLike, *, zeroed: bool = True) -> CheckedArray:
        return private(shape, dtype)

    def private(self, shape: Any, dtype: DTypeLike | None = None) -> CheckedArray:
        return CheckedArray(super().private(shape, dtype))

    def _blame(self, key: Integer) -> None:
        self._watcher.key = int(key)

    def _renumbered(self, number: Integer, index: Index, count: Shape) -> Any:
        watcher = self._watcher
        watcher.key, watcher.phase, watcher.in_groups = number << ITEM_BITS | WHOLE_GROUP, 0, True
        return _UsersGroup(watcher, index, count, self.size)


class _UsersGroup(SerialGroup):
    def items(self) -> Iterator[Index]:
        whole_group = self._watcher.key
        for number, item in enumerate(super().items()):
            self._watcher.key = whole_group - WHOLE_GROUP + number
            yield item
        self._watcher.key = whole_group
        self._watcher.phase += 1
