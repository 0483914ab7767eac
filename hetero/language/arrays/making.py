"""New arrays."""

import math
from typing import Any

import numpy as np

from hetero.language.arrays import indexing, shaping
from hetero.language.arrays.engine import Engine, UnsupportedError
from hetero.language.arrays.operands import as_view, constant, fitted, is_array_like, kind_named
from hetero.language.arrays.views import Lengths, View
from hetero.language.promotion import INTEGER, REAL, Kind, common, concrete, rank
from hetero.language.trees import leaves


def array(e: Engine, object: Any, dtype: Any = None, *, copy: Any = True) -> View:
    if not (e.is_array(object) and constant(copy or False, "`copy`")):
        return asarray(e, object, dtype)
    return shaping.astype(e, object, kind_named(dtype, e.view(object).kind))


def asarray(e: Engine, a: Any, dtype: Any = None) -> View:
    view = as_view(e, a, kind_named(dtype, None))
    return view if kind_named(dtype, view.kind) is view.kind else shaping.astype(e, view, dtype)


def contiguous(e: Engine, a: Any, dtype: Any = None) -> View:
    view = asarray(e, a, dtype)
    return shaping.reshape(e, shaping.ravel(e, view), tuple(map(e.number, view.shape or (1,))))


def _shape(e: Engine, shape: Any, name: str) -> Lengths:
    lengths = tuple([e.settled(e.length(x, "A length")) for x in leaves(shape)])
    e.require_bounded(lengths, name)
    for length in lengths:
        e.require(e.settled(length >= 0), "negative dimensions are not allowed")
    return lengths


def _filled(e: Engine, shape: Lengths, value: Any, kind: Kind, *, mutable: bool = False) -> View:
    if not is_array_like(e, value):
        value = e.cast(value, kind)
        return e.tabulate(shape, lambda index: value, mutable=mutable)
    source = fitted(e, as_view(e, value), shape)
    return e.tabulate(shape, lambda index: e.cast(source.at(index), kind))


def uniform(name: str, e: Engine, shape: Any, dtype: Any = None) -> View:
    """`zeros`, `ones` and `empty`, which is zeros too: no result may depend on the device."""
    kind = kind_named(dtype)
    return _filled(e, _shape(e, shape, name), kind(name == "ones"), kind, mutable=name == "empty")


def uniform_like(name: str, e: Engine, a: Any, dtype: Any = None, *, shape: Any = None) -> View:
    kind = kind_named(dtype, as_view(e, a).kind)
    lengths = as_view(e, a).shape if shape is None else _shape(e, shape, f"{name}_like")
    return _filled(e, lengths, kind(name == "ones"), kind, mutable=name == "empty")


def full(e: Engine, shape: Any, fill_value: Any, dtype: Any = None) -> View:
    kind = kind_named(dtype, as_view(e, fill_value).kind)
    return _filled(e, _shape(e, shape, "full"), fill_value, kind)


def full_like(e: Engine, a: Any, fill_value: Any, dtype: Any = None) -> View:
    view = as_view(e, a)
    return _filled(e, view.shape, fill_value, kind_named(dtype, view.kind))


def private(e: Engine, shape: Any, dtype: Any) -> View:
    if not leaves(shape) or dtype is None:
        raise UnsupportedError("A private array needs a type and at least one axis")
    kind = kind_named(dtype)
    return _filled(e, _shape(e, shape, "private"), kind(0), kind, mutable=True)


def eye(e: Engine, N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> View:
    shape, kind = _shape(e, (N, N if M is None else M), "eye"), kind_named(dtype)
    shift = e.length(k, "An offset")

    def element(index: Lengths) -> Any:
        return e.choose(e.equal(index[0] + shift, index[1]), lambda: kind(1), lambda: kind(0))

    return e.tabulate(shape, element)


def identity(e: Engine, n: Any, dtype: Any = None) -> View:
    return eye(e, n, dtype=dtype)


def diag(e: Engine, v: Any, k: Any = 0) -> View:
    view, shift = as_view(e, v), constant(k, "the `k` of `diag`")
    if view.ndim == 2:
        return shaping.diagonal(e, view, shift)
    if view.ndim != 1:
        raise UnsupportedError("`diag` takes a vector or a matrix")

    def element(index: Lengths) -> Any:
        on_it, position = e.equal(index[0] + shift, index[1]), index[shift < 0]
        return e.choose(on_it, lambda: view.at((position,)), lambda: view.kind(0))

    return e.tabulate((view.shape[0] + abs(shift),) * 2, element)


def triangle(upper: bool, e: Engine, m: Any, k: Any = 0) -> View:
    """`triu` and `tril`."""
    view, shift = as_view(e, m), e.length(k, "An offset")
    if view.ndim < 2:
        raise UnsupportedError("In a kernel, `triu` and `tril` take matrices")

    def element(index: Lengths) -> Any:
        edge, column = index[-2] + shift, index[-1]
        inside = edge <= column if upper else column <= edge
        return e.choose(inside, lambda: view.at(index), lambda: view.kind(0))

    return e.tabulate(view.shape, element)


def arange(e: Engine, start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> View:
    start, stop = (0, start) if stop is None else (start, stop)
    kind = kind_named(dtype, common(np.int64, *[concrete(e.kind(x)) for x in (start, stop, step)]))
    if all(rank(e.kind(x)) <= INTEGER for x in (start, stop, step)):
        first, last, by = (e.length(x, "A bound") for x in (start, stop, step))
        e.require((by < 0) | (by > 0), "the step of `arange` can't be zero")
        count = e.settled(indexing.range_length(e, first, last, by))
        e.require_bounded((count,), "arange")
        return e.tabulate((count,), lambda k: e.cast(e.number(first + k[0] * by), kind))
    if not all(isinstance(x, int | float | np.integer | np.floating) for x in (start, stop, step)):
        raise UnsupportedError(
            "In a kernel, `arange` takes floats only as constants, as they decide its size. "
            "Write `start + step * np.arange(count)`"
        )
    is_finite = bool(step) and math.isfinite((stop - start) / step)
    e.require(is_finite, "the step of `arange` can't be zero, nor a bound infinite")
    first, by = e.cast(start, kind), e.cast(start + step, kind) - e.cast(start, kind)
    count = max(0, math.ceil((stop - start) / step)) if is_finite else 0
    return e.tabulate((count,), lambda k: e.binary("+", first, e.binary("*", e.number(k[0]), by)))


def linspace(e: Engine, start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> View:
    (count,) = _shape(e, num, "linspace")
    kind = concrete(common(e.kind(start), e.kind(stop), float))
    kind = kind if rank(common(e.kind(start), e.kind(stop))) >= REAL else np.float64
    first, last, closed = e.cast(start, kind), e.cast(stop, kind), constant(endpoint, "`endpoint`")
    steps = e.greatest(count - closed, 1)
    step = e.binary("/", e.binary("-", last, first), e.number(steps))

    def element(index: Lengths) -> Any:
        inner = e.binary("+", e.binary("*", e.number(index[0]), step), first)
        return e.choose(index[0] < steps, lambda: inner, lambda: last)

    return e.tabulate((count,), element)
