"""Arguments as arrays, as axes and as types; and broadcasting."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from hetero.language import from_numba
from hetero.language.arrays.engine import Engine, UnsupportedError
from hetero.language.arrays.views import Axis, Length, Lengths, View
from hetero.language.promotion import KINDS, Kind, common, concrete
from hetero.language.trees import SEQUENCES, leaves

_NO_BROADCAST = (
    "operands could not be broadcast together, as an axis has length {value} in one and {limit} in "
    "the other. Make those equal, or one of them 1"
)
_NO_STORE = (
    "the value could not be broadcast into its target, as an axis has length {value} in one and "
    "{limit} in the other. Make those equal"
)
_RAGGED = "all the arrays must have the same shape, but an axis has lengths {value} and {limit}"


def is_array_like(e: Engine, value: Any) -> bool:
    return isinstance(value, SEQUENCES) or e.is_array(value)


def as_view(e: Engine, value: Any, kind: Kind | None = None) -> View:
    """An array itself, or a new one of a number or of nested sequences, which `kind` is for."""
    if e.is_array(value):
        view = e.view(value)
        return view.with_axes(Axis(e.settled(length), steps) for length, steps in view.axes)
    items = _items(value)
    if any(map(e.is_array, items)):
        return stacked(e, [as_view(e, item, kind) for item in value], kind)
    kind = kind or (common(*[concrete(e.kind(item)) for item in items]) if items else np.float64)
    return e.listed(_nested_shape(value), [e.cast(item, kind) for item in items], kind)


def _items(value: Any) -> list[Any]:
    return [x for item in value for x in _items(item)] if isinstance(value, SEQUENCES) else [value]


def _nested_shape(value: Any) -> tuple[int, ...]:
    if not isinstance(value, SEQUENCES):
        return ()
    first, *others = {_nested_shape(item) for item in value} or [()]
    if others:
        raise UnsupportedError("The rows of an array must have one length. Fill up the short ones")
    return len(value), *first


def stacked(e: Engine, views: Sequence[View], kind: Kind | None = None) -> View:
    """Arrays of one shape, along a new first axis."""
    kind = kind or common(*[view.kind for view in views])
    shape = reduce(partial(same_shape, e), [view.shape for view in views])

    def element(index: Lengths, low: int = 0, high: int = len(views)) -> Any:
        if high - low == 1:
            return e.cast(views[low].at(index[1:]), kind)
        middle = (low + high) // 2
        halves = partial(element, index, low, middle), partial(element, index, middle, high)
        return e.choose(index[0] < middle, *halves)

    return e.tabulate((len(views), *shape), element)


def same_shape(e: Engine, first: Lengths, second: Lengths) -> Lengths:
    if len(first) != len(second):
        raise UnsupportedError("All the arrays must have the same number of dimensions")
    return tuple([same_length(e, a, b, _RAGGED) for a, b in zip(first, second, strict=True)])


def same_length(e: Engine, a: Length, b: Length, problem: str) -> Length:
    """Require that two lengths are equal, and return the better known."""
    e.require(e.equal(a, b), problem, a, b)
    return b if type(b) is int else a


def broadcast(e: Engine, views: Sequence[View]) -> tuple[Lengths, list[View]]:
    """The shape that some arrays have together, and each of them stretched to it."""
    shape = common_shape(e, [view.shape for view in views])
    return shape, [stretched(e, view, shape) for view in views]


def common_shape(e: Engine, shapes: Sequence[Lengths]) -> Lengths:
    ndim = max(map(len, shapes))
    columns = zip(*[(1,) * (ndim - len(shape)) + shape for shape in shapes], strict=True)
    return tuple([reduce(partial(_common_length, e), column) for column in columns])


def _common_length(e: Engine, a: Length, b: Length) -> Length:
    if a == b or b == 1 or a == 1:
        return b if a == 1 else a
    a_is_one, b_is_one = _is_one(e, a), _is_one(e, b)
    e.require(e.equal(a, b) | a_is_one | b_is_one, _NO_BROADCAST, a, b)
    if b_is_one is False and (a_is_one is not False or type(b) is int):
        return b
    return e.select(a_is_one, b, a)


def _is_one(e: Engine, length: Length) -> Length:
    return e.settled(e.equal(length, 1))


def stretched(e: Engine, view: View, shape: Lengths) -> View:
    """A view at a shape that it is known to broadcast to."""
    added = len(shape) - view.ndim
    axes = [view.still(length) for length in shape[:added]]
    for (own, steps), length in zip(view.axes, shape[added:], strict=True):
        repeats = own != length and _is_one(e, own)
        axes.append(Axis(length, tuple([e.select(repeats, 0, step) for step in steps])))
    return view.with_axes(axes)


def fitted(e: Engine, view: View, shape: Lengths) -> View:
    """A view at the shape of an array that it is to be stored in."""
    extra = max(view.ndim - len(shape), 0)
    padded = (1,) * extra + shape
    for own, length in zip(reversed(view.shape), reversed(padded), strict=False):
        if own != length:
            e.require(e.equal(own, length) | _is_one(e, own), _NO_STORE, own, length)
    return stretched(e, view.with_axes(view.axes[extra:]), shape)


def result(view: View) -> Any:
    """As in NumPy, an operation gives a number in place of an array with no axes."""
    return view if view.axes else view.at(())


def constant(value: Any, role: str) -> int:
    if not isinstance(value, int | np.integer | np.bool):
        raise UnsupportedError(f"In a kernel, {role} must be a constant integer")
    return int(value)


def axis_number(axis: Any, ndim: int) -> int:
    number = constant(axis, "an axis")
    if not -ndim <= number < ndim:
        raise UnsupportedError(f"Axis {number} is out of bounds for an array of dimension {ndim}")
    return number % ndim


def axis_numbers(axes: Any, ndim: int) -> tuple[int, ...]:
    """None stands for all."""
    numbers = range(ndim) if axes is None else [axis_number(x, ndim) for x in leaves(axes)]
    if len(set(numbers)) < len(numbers):
        raise UnsupportedError("An axis is repeated. Name each once")
    return tuple(numbers)


def kind_named(dtype: Any, default: Kind = np.float64) -> Kind:
    if dtype is None:
        return default
    try:
        return KINDS[np.dtype(from_numba.plain(dtype)).type]
    except (TypeError, KeyError):
        raise UnsupportedError(
            "A `dtype` must be one of NumPy's number types, but float16"
        ) from None
