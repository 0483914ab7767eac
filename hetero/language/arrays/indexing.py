"""Subscripts: integers, slices, `None`, `...`, arrays of integers, and masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hetero.language.arrays import elementwise
from hetero.language.arrays.engine import Element, Engine, UnsupportedError
from hetero.language.arrays.operands import (
    as_view,
    broadcast,
    fitted,
    is_array_like,
    result,
    same_length,
    stretched,
)
from hetero.language.arrays.views import Derived, Length, Lengths, View
from hetero.language.promotion import BOOLEAN, INTEGER, rank

_NO_MASK = (
    "Subscripting by a mask makes an array whose size depends on the data. Use "
    "`np.where(mask, a, b)`, or store one number through the mask"
)
_MASK_SHAPE = "the mask does not match the array, as an axis has lengths {value} and {limit}"


class FromEnd(int):
    """A negative subscript that was written as a literal."""


class Selection(NamedTuple):
    """What a subscript selects, to be read, written or updated."""

    e: Engine
    view: View
    is_cell: bool = False
    mask: View | None = None

    def read(self) -> Any:
        if self.mask is not None:
            raise UnsupportedError(_NO_MASK)
        if isinstance(self.view.base, _Gathered):
            return result(self.e.tabulate(self.view.shape, self.view.at))
        return self.view.at(()) if self.is_cell else self.view

    def write(self, value: Any) -> None:
        e, view = self.e, self.view
        if not is_array_like(e, value):
            self._fill(lambda index: value)
        elif self.mask is None:
            target = as_view(e, view)
            source = fitted(e, as_view(e, value, view.kind), target.shape)
            e.assign(target, lambda index: e.cast(source.at(index), view.kind))
        else:
            raise UnsupportedError(_NO_MASK)

    def update_masked(self, symbol: str, operand: Any) -> None:
        """`a[mask] += operand` and its like."""
        if is_array_like(self.e, operand):
            raise UnsupportedError(_NO_MASK)
        self._fill(lambda index: elementwise.updated(self.e, symbol, self.view.at(index), operand))

    def _fill(self, element: Element) -> None:
        """For an element that reads no cell but its own."""
        e, view = self.e, self.view

        def store(index: Lengths) -> None:
            view.put(index, element(index))

        if not view.axes:
            store(())
        elif (mask := self.mask) is None:
            e.each_cell(view, store)
        else:
            e.each_cell(view, lambda k: e.choose(mask.at(k), lambda: store(k), lambda: None))


@dataclass(frozen=True, eq=False)
class _Gathered(Derived):
    """The parent, with some axes replaced by those of arrays of subscripts."""

    e: Engine
    subscripts: dict[int, View]
    first: int
    count: int
    """Where the axes of the subscripts stand among the others, and how many they are."""

    def load(self, index: Lengths) -> Any:
        return self.parent.at(self._place(index))

    def store(self, index: Lengths, value: Any) -> None:
        self.parent.put(self._place(index), value)

    def _place(self, index: Lengths) -> Lengths:
        end = self.first + self.count
        place = [*index[: self.first], *index[end:]]
        for axis, subscripts in self.subscripts.items():
            position = self.e.length(subscripts.at(index[self.first : end]), "A subscript")
            self.e.check_subscript(self.parent, axis, position, self.parent.shape[axis])
            place.insert(axis, position)
        return tuple(place)


def select(e: Engine, array: Any, subscripts: Sequence[Any]) -> Selection:
    view = whole = e.view(array)
    items = [_subscript(e, item) for item in subscripts]
    is_cell = not any(x is ... for x in items)
    arrays: dict[int, View] = {}
    advanced: list[tuple[int, int]] = []
    """Of each integer and array: its place among the subscripts, and among the axes."""
    axis = original = 0
    for place, item in enumerate(items if not is_cell else [*items, ...]):
        if item is None:
            view = view.with_axes([*view.axes[:axis], view.still(), *view.axes[axis:]])
            axis += 1
            continue
        taken = _left_over(items, whole.ndim) if item is ... else _axes_taken(item)
        if original + taken > whole.ndim:
            raise _too_many(whole.ndim)
        if isinstance(item, slice):
            view = sliced(e, view, axis, item)
        elif isinstance(item, View):
            arrays[axis] = item
            advanced.append((place, axis))
        elif item is not ...:
            length, position = view.shape[axis], e.length(item, "A subscript")
            position = position + length if type(item) is FromEnd else position
            e.check_subscript(whole, original, position, length)
            view = view.fixed(axis, position)
            advanced.append((place, axis))
            axis -= 1
        axis, original = axis + taken, original + taken
    if not arrays:
        return Selection(e, view, is_cell and not view.axes)
    if any(rank(x.kind) == BOOLEAN for x in arrays.values()):
        return _masked(e, as_view(e, view), arrays)
    together = advanced[-1][0] - advanced[0][0] == len(advanced) - 1
    return Selection(e, _gathered(e, view, arrays, advanced[0][1] if together else 0))


def _subscript(e: Engine, item: Any) -> Any:
    if not is_array_like(e, item):
        return item
    view = as_view(e, item)
    if rank(view.kind) > INTEGER:
        raise UnsupportedError("An array of subscripts must hold integers. Use `.astype(int)`")
    return e.tabulate(view.shape, view.at) if view.axes else view.at(())


def _axes_taken(item: Any) -> int:
    if isinstance(item, View) and rank(item.kind) == BOOLEAN:
        return item.ndim
    return int(item is not None and item is not ...)


def _left_over(items: Sequence[Any], ndim: int) -> int:
    if sum(item is ... for item in items) > 1:
        raise UnsupportedError("A subscript can have one `...` only")
    if (count := ndim - sum(map(_axes_taken, items))) < 0:
        raise _too_many(ndim)
    return count


def _too_many(ndim: int) -> UnsupportedError:
    return UnsupportedError(
        f"There are more subscripts than the array's {ndim}-dimensional shape takes"
    )


def sliced(e: Engine, view: View, axis: int, bounds: slice) -> View:
    start, stop, step = (
        None if x is None else e.length(x, "A slice's bound")
        for x in (bounds.start, bounds.stop, bounds.step)
    )
    length, step = view.shape[axis], 1 if step is None else step
    if start is None and stop is None and step == 1:
        return view
    e.require((step < 0) | (step > 0), "a slice's step can't be zero")
    back = step < 0
    low, high = e.select(back, -1, 0), e.select(back, length - 1, length)

    def clamped(bound: Length, default: Length) -> Length:
        if bound is None:
            return default
        return e.select(bound < 0, e.greatest(bound + length, low), e.least(bound, high))

    first, last = (
        clamped(start, e.select(back, high, low)),
        clamped(stop, e.select(back, low, high)),
    )
    count = range_length(e, first, last, step)
    if count != length:
        e.note_ceiling(count, e.greatest(length, 0))  # that of a new array may have no known sign
    if start is not None and stop is not None and type(step) is int:
        e.note_ceiling(count, start - stop if back else stop - start)
    if type(start) is int and start >= 0 and back is False:
        first = start  # it differs only if the slice is empty
    return view.part(axis, first, count, step)


def range_length(e: Engine, start: Length, stop: Length, step: Length) -> Length:
    back = step < 0
    distance, stride = e.select(back, start - stop, stop - start), e.select(back, -1 * step, step)
    stride = stride if stride != 0 else 1  # which has been reported
    if stride == 1:
        return e.greatest(distance, 0)
    return e.select(distance > 0, (e.greatest(distance, 1) - 1) // stride + 1, 0)


def _gathered(e: Engine, view: View, arrays: dict[int, View], first: int) -> View:
    shape, subscripts = broadcast(e, list(arrays.values()))
    others = [e.settled(length) for axis, length in enumerate(view.shape) if axis not in arrays]
    base = _Gathered(view, e, dict(zip(arrays, subscripts, strict=True)), first, len(shape))
    return view.of(base, [*others[:first], *shape, *others[first:]])


def _masked(e: Engine, view: View, arrays: dict[int, View]) -> Selection:
    (first, mask), *others = arrays.items()
    if others:
        raise UnsupportedError("A mask can't be used with another array of subscripts")
    for own, length in zip(mask.shape, view.shape[first:], strict=False):
        same_length(e, own, length, _MASK_SHAPE)
    mask = e.tabulate(mask.shape, mask.at)  # it may be a view of what is to be written
    mask = mask.with_axes([*mask.axes, *[mask.still()] * (view.ndim - first - mask.ndim)])
    return Selection(e, view, mask=stretched(e, mask, view.shape))


def row(view: View, position: Length) -> Any:
    """One of the things that iterating over an array gives."""
    return result(view.fixed(0, position))
