"""The interpreter's engine for `hetero.language.arrays`: every array is computed at once."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from types import MethodType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.compiler import faults
from hetero.interpreter.numbers import cast, compare, stored, wrapped
from hetero.language.arrays import elementwise, indexing, making, names
from hetero.language.arrays.engine import Element, Engine, Folding
from hetero.language.arrays.indexing import FromEnd, Selection
from hetero.language.arrays.views import Length, Lengths, View, flat_position
from hetero.language.derivatives.duals import plain
from hetero.language.kernel import built_in
from hetero.language.promotion import KINDS, Kind
from hetero.language.types import Function

built_in(globals(), plain=True)

_NOWHERE = (0, 0, 0, 0)
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})


class _Sampling(threading.local):
    """An empty array has a type too. That is found from an element whose loads all give 1."""

    is_on = False


_sampling = _Sampling()


class ArrayLike:
    """What every array of an interpreted kernel has."""

    def as_view(self) -> View:
        raise NotImplementedError

    def select(self, index: Any) -> Selection:
        items = index if isinstance(index, tuple) else (index,)
        return indexing.select(ENGINE, self, items)

    def __bool__(self) -> bool:
        return bool(plain(elementwise.only_element(ENGINE, self)))

    def __contains__(self, value: Any) -> bool:
        return bool(elementwise.contains(ENGINE, self, value))

    def __getattr__(self, name: str) -> Any:
        if name in names.METHODS:
            return MethodType(Bound(names.METHODS[name]), self)
        if name in names.ATTRIBUTES:
            return names.ATTRIBUTES[name](ENGINE, self)
        raise AttributeError(name)


@dataclass(frozen=True)
class Bound:
    """An operation on this engine, which is to be called as it is."""

    operation: names.Operation

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if arguments and type(first := arguments[0]) is range:
            arguments = making.arange(ENGINE, first.start, first.stop, first.step), *arguments[1:]
        return self.operation(ENGINE, *arguments, **keywords)


class EagerView(View, ArrayLike):
    def as_view(self) -> View:
        return self

    def atomically(self) -> EagerView:
        assert isinstance(self.base, Cells)
        return replace(self, base=replace(self.base, array=self.base.array.atomically()))

    def __len__(self) -> int:
        return int(self.axes[0].length)

    def __iter__(self) -> Iterator[Any]:
        return (indexing.row(self, k) for k in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is int and len(self.axes) == 1 and 0 <= index < len(self):
            return self.at((index,))
        return self.select(index).read()

    def __setitem__(self, index: Any, value: Any) -> None:
        self.select(index).write(value)

    def __repr__(self) -> str:
        elements = [plain(self.at(index)) for index in _indices(self.shape)]
        return repr(np.array(elements, self.kind).reshape(self.shape))


@dataclass(frozen=True, eq=False)
class Cells:
    """An argument, or an array of a group."""

    array: Any
    kind: Kind
    slot: int | None

    def load(self, index: Lengths) -> Any:
        return self.kind(1) if _sampling.is_on else self.array[index]

    def store(self, index: Lengths, value: Any) -> None:
        self.array[index] = value


@dataclass(frozen=True, eq=False)
class Listed:
    kind: Kind
    shape: tuple[int, ...]
    elements: Any

    def load(self, index: Lengths) -> Any:
        return self.kind(1) if _sampling.is_on else self.elements[flat_position(index, self.shape)]

    def store(self, index: Lengths, value: Any) -> None:
        self.elements[flat_position(index, self.shape)] = stored(self.kind, value)


def table(cells: NDArray[Any]) -> View:
    kind = KINDS[cells.dtype.type]
    return EagerView.of(Listed(kind, cells.shape, np.array(cells, kind).ravel()), cells.shape)


def is_cell_index(index: Any) -> bool:
    """Whether a subscript has nothing but integers."""
    if isinstance(index, tuple):
        return all(map(is_cell_index, index))
    return type(index) in KINDS or type(index) is FromEnd or isinstance(index, int)


def _indices(shape: Lengths) -> Iterable[Lengths]:
    return itertools.product(*map(range, shape))


class EagerEngine(Engine):
    context: Any = None
    """A `Context` with no notes. That module needs this one, and so provides it."""

    def is_array(self, value: Any) -> bool:
        return isinstance(value, ArrayLike | np.ndarray)

    def view(self, array: Any) -> View:
        return array.as_view() if isinstance(array, ArrayLike) else table(array)

    def kind(self, element: Any) -> Kind:
        return KINDS.get(type(plain(element)), int)  # the members of an `IntEnum` are ints

    def apply(self, function: Function, /, *elements: Any, **named: Any) -> Any:
        return self.context.callees[_NOWHERE, function](*elements, **named)

    def binary(self, symbol: str, a: Any, b: Any) -> Any:
        if symbol in _COMPARISONS:
            return compare(symbol, a, b)
        return self.context.binary(_NOWHERE, symbol, a, b)

    def choose(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        return then() if condition else otherwise()

    def length(self, number: Any, role: str) -> Length:
        return int(number) if isinstance(number, int) else cast(int, number)

    def number(self, length: Length) -> Any:
        return length

    def equal(self, a: Length, b: Length) -> Length:
        return a == b

    def select(self, condition: Length, a: Length, b: Length) -> Length:
        return a if condition else b

    def require(self, condition: Length, problem: str, a: Length = 0, b: Length = 0) -> None:
        if not (condition or _sampling.is_on):
            raise faults.Fault(faults.value_site(problem), value=max(a, b), limit=min(a, b))

    def check_subscript(self, view: View, axis: int, position: Length, length: Length) -> None:
        if not (0 <= position < length or _sampling.is_on):
            site = faults.subscript_site(axis, getattr(view.base, "slot", None))
            raise faults.Fault(site, value=wrapped(position), limit=length)

    def tabulate(self, shape: Lengths, element: Element, *, mutable: bool = False) -> View:
        elements = list(map(element, _indices(shape)))
        return self.listed(shape, elements, self.kind((elements or [_sample(shape, element)])[0]))

    def listed(self, shape: tuple[int, ...], elements: Sequence[Any], kind: Kind) -> View:
        return EagerView.of(Listed(kind, shape, list(elements)), shape)

    def fold(self, shape: Lengths, element: Element, folding: Folding) -> Any:
        return folding.of(map(element, _indices(shape)), math.prod(shape))

    def each(self, shape: Lengths, step: Callable[[Lengths], None]) -> None:
        for index in _indices(shape):
            step(index)


def _sample(shape: Lengths, element: Element) -> Any:
    before, _sampling.is_on = _sampling.is_on, True
    try:
        return element((0,) * len(shape))
    finally:
        _sampling.is_on = before


ENGINE = EagerEngine()


def for_arrays_too(function: Function, on_numbers: Function) -> Function:
    """What to call for a function of numbers that has an operation for arrays."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        if keywords or not KINDS.keys() >= {*map(type, arguments)}:
            given = *arguments, *keywords.values()
            if operation := names.operation_for(ENGINE, function, given):
                return operation(ENGINE, *arguments, **keywords)
        return on_numbers(*arguments, **keywords)

    return call
