"""The same elements in another arrangement."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from hetero.language.arrays.engine import Engine, UnsupportedError
from hetero.language.arrays.operands import (
    as_view,
    axis_number,
    axis_numbers,
    constant,
    fitted,
    kind_named,
    same_length,
    same_shape,
    stacked,
)
from hetero.language.arrays.views import Axis, Derived, Lengths, View, flat_position, index_at
from hetero.language.promotion import COMPLEX, Kind, common, component, rank
from hetero.language.trees import SEQUENCES, leaves

_OTHER_SIZE = "an array can't be reshaped to another size, and these are {value} and {limit}"


@dataclass(frozen=True, eq=False)
class _Flat(Derived):
    """The parent's elements in one row."""

    def load(self, index: Lengths) -> Any:
        return self.parent.at(index_at(index[0], self.parent.shape))

    def store(self, index: Lengths, value: Any) -> None:
        self.parent.put(index_at(index[0], self.parent.shape), value)


@dataclass(frozen=True, eq=False)
class _Part(Derived):
    """The real or the imaginary parts."""

    e: Engine
    which: int

    @property
    def kind(self) -> Kind:
        return component(self.parent.kind)

    def load(self, index: Lengths) -> Any:
        return self.e.apply(np.imag if self.which else np.real, self.parent.at(index))

    def store(self, index: Lengths, value: Any) -> None:
        e, old = self.e, self.parent.at(index)
        parts = [e.apply(np.real, old), e.apply(np.imag, old)]
        parts[self.which] = e.cast(value, self.kind)
        self.parent.put(index, e.cast(e.apply(complex, *parts), self.parent.kind))


def part(which: int, e: Engine, val: Any) -> View:
    """`real` and `imag`."""
    view = as_view(e, val)
    if rank(view.kind) == COMPLEX:
        return view.of(_Part(view, e, which), view.shape)
    return e.tabulate(view.shape, lambda index: view.kind(0)) if which else view


def copy(e: Engine, a: Any) -> View:
    view = as_view(e, a)
    return e.tabulate(view.shape, view.at)


def astype(e: Engine, x: Any, /, dtype: Any, *, copy: Any = True) -> View:
    view, kind = as_view(e, x), kind_named(dtype)
    if kind is view.kind and not constant(copy, "`copy`"):
        return view
    return e.tabulate(view.shape, lambda index: e.cast(view.at(index), kind))


def flat(e: Engine, a: Any) -> View:
    """A view with one axis, whatever the strides."""
    view = as_view(e, a)
    long = [axis for axis in view.axes if axis.length != 1] or [view.still()]
    return view.with_axes(long) if len(long) == 1 else view.of(_Flat(view), [view.size])


def flatten(e: Engine, a: Any) -> View:
    return copy(e, flat(e, a))


def ravel(e: Engine, a: Any) -> View:
    view = as_view(e, a)
    return e.view_or_copy(view.of(_Flat(view), [view.size]))


def reshape(e: Engine, a: Any, /, *lengths: Any, shape: Any = ()) -> View:
    view = as_view(e, a)
    new = [e.settled(e.length(x, "A length")) for x in leaves((lengths, shape))]
    if new.count(-1) > 1:
        raise UnsupportedError("Only one length of a shape can be -1")
    for length in new:
        e.require(length == -1 or e.settled(length >= 0), "a length is negative")
    if -1 in new:
        others = math.prod(x for x in new if x != -1)
        new[new.index(-1)] = e.settled(view.size // e.greatest(others, 1))
    same_length(e, math.prod(new), view.size, _OTHER_SIZE)
    row = flat(e, view)
    row = row if row.base is view.base else e.view_or_copy(row)
    strides = [math.prod(new[k + 1 :]) for k in range(len(new))]
    pairs = zip(new, strides, strict=True)
    return row.with_axes(row.part(0, 0, length, stride).axes[0] for length, stride in pairs)


def transpose(e: Engine, a: Any, *order: Any, axes: Any = None) -> View:
    view = e.view(a) if e.is_array(a) else as_view(e, a)
    given = [k for k in leaves((order, axes)) if k is not None]
    if given and len(given) != view.ndim:
        raise UnsupportedError("`transpose` needs each of the array's axes once")
    numbers = axis_numbers(given, view.ndim) if given else reversed(range(view.ndim))
    return view.with_axes(view.axes[k] for k in numbers)


def swapaxes(e: Engine, a: Any, axis1: Any, axis2: Any) -> View:
    view = as_view(e, a)
    axes, j, k = list(view.axes), axis_number(axis1, view.ndim), axis_number(axis2, view.ndim)
    axes[j], axes[k] = axes[k], axes[j]
    return view.with_axes(axes)


def moveaxis(e: Engine, a: Any, source: Any, destination: Any) -> View:
    view = as_view(e, a)
    axes = list(view.axes)
    axes.insert(axis_number(destination, view.ndim), axes.pop(axis_number(source, view.ndim)))
    return view.with_axes(axes)


def expand_dims(e: Engine, a: Any, axis: Any) -> View:
    view = as_view(e, a)
    k = axis_number(axis, view.ndim + 1)
    return view.with_axes([*view.axes[:k], view.still(), *view.axes[k:]])


def squeeze(e: Engine, a: Any, axis: Any = None) -> View:
    view = as_view(e, a)
    if axis is None:
        raise UnsupportedError("In a kernel, `squeeze` needs an `axis`")
    for k in sorted(axis_numbers(axis, view.ndim), reverse=True):
        e.require(e.equal(view.shape[k], 1), "an axis that is squeezed out must have length 1")
        view = view.fixed(k, 0)
    return view


def _spread(e: Engine, view: View, counts: Sequence[Any], *, outer: bool) -> View:
    """Each axis so many times over: whole if `outer`, and else element by element."""
    times = [e.settled(e.length(count, "A count")) for count in counts]
    e.require_bounded(tuple(times), "tile" if outer else "repeat")
    for count in times:
        e.require(e.settled(count >= 0), "negative dimensions are not allowed")

    def element(index: Lengths) -> Any:
        places = zip(index, view.shape, times, strict=True)
        return view.at(
            tuple(
                [index_at(k, (count, n) if outer else (n, count))[outer] for k, n, count in places]
            )
        )

    return e.tabulate(
        tuple([n * count for n, count in zip(view.shape, times, strict=True)]), element
    )


def tile(e: Engine, A: Any, reps: Any) -> View:
    view, counts = as_view(e, A), leaves(reps)
    view = view.with_axes([*[view.still()] * (len(counts) - view.ndim), *view.axes])
    return _spread(e, view, (1,) * (view.ndim - len(counts)) + counts, outer=True)


def repeat(e: Engine, a: Any, repeats: Any, axis: Any = None) -> View:
    view = flat(e, a) if axis is None else as_view(e, a)
    along = axis_number(axis or 0, view.ndim)
    return _spread(e, view, [repeats if k == along else 1 for k in range(view.ndim)], outer=False)


def broadcast_to(e: Engine, array: Any, shape: Any) -> View:
    lengths = tuple([e.settled(e.length(x, "A length")) for x in leaves(shape)])
    for length in lengths:
        e.require(e.settled(length >= 0), "a length is negative")
    return fitted(e, as_view(e, array), lengths)


def flip(e: Engine, m: Any, axis: Any = None) -> View:
    view = as_view(e, m)
    for k in axis_numbers(axis, view.ndim):
        view = view.part(k, view.shape[k] - 1, view.shape[k], -1)
    return view


def diagonal(e: Engine, a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> View:
    view = as_view(e, a)
    rows, columns = axis_numbers((axis1, axis2), view.ndim)
    shift = e.length(offset, "An offset")
    down, right = e.greatest(-1 * shift, 0), e.greatest(shift, 0)
    count = e.least(view.shape[rows] - down, view.shape[columns] - right)
    count = e.settled(e.greatest(count, 0))
    view = view.part(rows, down, count).part(columns, right, count)
    pairs = zip(view.axes[rows].steps, view.axes[columns].steps, strict=True)
    others = [axis for k, axis in enumerate(view.axes) if k not in (rows, columns)]
    return view.with_axes([*others, Axis(count, tuple([a + b for a, b in pairs]))])


def roll(e: Engine, a: Any, shift: Any, axis: Any = None) -> View:
    view = as_view(e, a)
    row = flat(e, view) if axis is None else view
    shifts, axes = leaves(shift), leaves(axis or 0)
    if len(shifts) != len(axes):
        raise UnsupportedError("In a kernel, `roll` needs one shift for each axis")
    moves = []
    for given, number in zip(shifts, axes, strict=True):
        k, by = axis_number(number, row.ndim), e.length(given, "A shift")
        length = e.greatest(row.shape[k], 1)
        by = e.select(by < 0, length - 1 - (-1 - by) % length, e.greatest(by, 0) % length)
        moves.append((k, by, length))

    def element(index: Lengths) -> Any:
        place = [flat_position(index, view.shape)] if axis is None else list(index)
        for k, by, length in moves:
            place[k] = e.select(place[k] < by, place[k] - by + length, place[k] - by)
        return row.at(tuple(place))

    return e.tabulate(view.shape, element)


def diff(
    e: Engine, a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None
) -> Any:
    view = as_view(e, a)
    k = axis_number(axis, view.ndim)
    if constant(n, "the `n` of `diff`") and not (prepend is None and append is None):
        edge = tuple([1 if j == k else e.number(x) for j, x in enumerate(view.shape)])
        pieces = [as_view(e, x) for x in (prepend, view, append) if x is not None]
        view = concatenate(e, [x if x.ndim else broadcast_to(e, x, edge) for x in pieces], k)
    for _ in range(constant(n, "the `n` of `diff`")):
        count = e.settled(e.greatest(view.shape[k] - 1, 0))
        function = np.logical_xor if view.kind is np.bool else np.subtract
        view = e.apply(function, view.part(k, 1, count), view.part(k, 0, count))
    return view


def _several(e: Engine, arrays: Any) -> list[View]:
    if not isinstance(arrays, SEQUENCES) or not arrays:
        raise UnsupportedError("Give the arrays to be joined as a tuple or a list")
    return [as_view(e, array) for array in arrays]


def stack(e: Engine, arrays: Any, axis: Any = 0) -> View:
    return moveaxis(e, stacked(e, _several(e, arrays)), 0, axis)


def concatenate(e: Engine, arrays: Any, /, axis: Any = 0) -> View:
    views = [flat(e, view) if axis is None else view for view in _several(e, arrays)]
    k, kind = axis_number(axis or 0, views[0].ndim), common(*[view.kind for view in views])
    shape = reduce(partial(same_shape, e), [(*x.shape[:k], 1, *x.shape[k + 1 :]) for x in views])

    def element(index: Lengths, rest: Sequence[View] = views) -> Any:
        if len(rest) == 1:
            return e.cast(rest[0].at(index), kind)
        length = rest[0].shape[k]
        later = partial(element, (*index[:k], index[k] - length, *index[k + 1 :]), rest[1:])
        return e.choose(index[k] < length, partial(element, index, rest[:1]), later)

    return e.tabulate((*shape[:k], sum(x.shape[k] for x in views), *shape[k + 1 :]), element)


def joined(ndim: int, axis: int, e: Engine, tup: Any) -> View:
    """`hstack` and `vstack`: the arrays get at least `ndim` axes, and are joined along `axis`."""
    views = [x.with_axes([*[x.still()] * (ndim - x.ndim), *x.axes]) for x in _several(e, tup)]
    return concatenate(e, views, min(axis, views[0].ndim - 1))


def column_stack(e: Engine, tup: Any) -> View:
    views = [x.with_axes([*x.axes, *[x.still()] * (2 - x.ndim)]) for x in _several(e, tup)]
    return concatenate(e, views, 1)
