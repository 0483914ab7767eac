"""Which operation each of NumPy's functions, methods and attributes stands for.

An operation takes an engine, and then the arguments that the kernel gave.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hetero.language import functions, primitives
from hetero.language.arrays import elementwise, folds, indexing, making, products, shaping
from hetero.language.arrays.engine import Engine, UnsupportedError
from hetero.language.arrays.operands import as_view, axis_number, is_array_like
from hetero.language.promotion import COMPLEX, CONCRETE, rank

Operation: TypeAlias = Callable[..., Any]


def _with_out(operation: Operation) -> Operation:
    def either(e: Engine, a: Any, b: Any, out: Any = None) -> Any:
        value = operation(e, a, b)
        return value if out is None else elementwise.store_result(e, out, value)

    return either


def _fill(e: Engine, a: Any, value: Any) -> None:
    indexing.select(e, a, [...]).write(value)


def _item(e: Engine, a: Any) -> Any:
    value = elementwise.only_element(e, a)
    return e.cast(value, (bool, int, float, complex)[rank(e.kind(value))])


def _require(e: Engine, condition: Any, problem: str) -> None:
    e.require(e.length(e.cast(e.cast(condition, bool), int), "") > 0, problem)


def _shape(e: Engine, a: Any) -> tuple[Any, ...]:
    return tuple(map(e.number, (e.view(a) if e.is_array(a) else as_view(e, a)).shape))


def _where(e: Engine, condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise UnsupportedError(
            "`where(mask)` makes an array whose size depends on the data. "
            "Use `np.where(mask, a, b)`, or a loop"
        )
    return elementwise.call(e, np.where, condition, *choices)


def _clip(e: Engine, a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    return elementwise.call(e, np.clip, a, min, max, out=out)


def _take(e: Engine, a: Any, indices: Any, axis: Any = None) -> Any:
    view = shaping.flat(e, a) if axis is None else as_view(e, a)
    before = [slice(None)] * axis_number(axis or 0, view.ndim)
    taken = indexing.select(e, view, [*before, indices]).read()
    return shaping.copy(e, taken) if e.is_array(taken) else taken


def _fill_diagonal(e: Engine, a: Any, val: Any) -> None:
    if not e.is_array(a) or e.view(a).ndim != 2:
        raise UnsupportedError("In a kernel, `fill_diagonal` takes a matrix")
    _fill(e, shaping.diagonal(e, a), val)


def _all_close(e: Engine, a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return e.cast(folds.logical("*", e, elementwise.call(e, np.isclose, a, b, rtol, atol)), bool)


def _outer(function: np.ufunc, e: Engine, a: Any, b: Any, /) -> Any:
    left, right = as_view(e, a), as_view(e, b)
    left = left.with_axes([*left.axes, *[left.still()] * right.ndim])
    return elementwise.call(e, function, left, right)


def _reduce(name: str, e: Engine, array: Any, axis: Any = 0, *, keepdims: Any = False) -> Any:
    return _FUNCTIONS_AND_METHODS[name](e, array, axis, keepdims=keepdims)


def _conjugate(e: Engine, a: Any) -> Any:
    return elementwise.call(e, np.conjugate, a) if rank(e.view(a).kind) == COMPLEX else a


_FUNCTIONS_AND_METHODS: dict[str, Operation] = {
    "all": partial(folds.logical, "*"),
    "any": partial(folds.logical, "+"),
    "argmax": partial(folds.where_extreme, "argmax"),
    "argmin": partial(folds.where_extreme, "argmin"),
    "astype": shaping.astype,
    "copy": shaping.copy,
    "cumprod": partial(folds.running, "*"),
    "cumsum": partial(folds.running, "+"),
    "diagonal": shaping.diagonal,
    "dot": _with_out(products.dot),
    "max": partial(folds.extreme, "max"),
    "mean": folds.mean,
    "min": partial(folds.extreme, "min"),
    "prod": partial(folds.accumulate, "*"),
    "ravel": shaping.ravel,
    "reshape": shaping.reshape,
    "repeat": shaping.repeat,
    "squeeze": shaping.squeeze,
    "std": partial(folds.spread, True),
    "sum": partial(folds.accumulate, "+"),
    "swapaxes": shaping.swapaxes,
    "take": _take,
    "trace": products.trace,
    "transpose": shaping.transpose,
    "var": partial(folds.spread, False),
}
_FOLDED = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
_UNIFORM = "zeros", "ones", "empty"

FUNCTIONS: dict[Any, Operation] = {
    **{getattr(np, name): operation for name, operation in _FUNCTIONS_AND_METHODS.items()},
    **{getattr(np, name): partial(making.uniform, name) for name in _UNIFORM},
    **{getattr(np, f"{name}_like"): partial(making.uniform_like, name) for name in _UNIFORM},
    **{
        f.outer: partial(_outer, f)
        for f in (np.add, np.subtract, np.multiply, np.minimum, np.maximum)
    },
    **{function.reduce: partial(_reduce, name) for name, function in _FOLDED.items()},
    np.allclose: _all_close,
    np.amax: _FUNCTIONS_AND_METHODS["max"],
    np.amin: _FUNCTIONS_AND_METHODS["min"],
    np.append: lambda e, arr, values, axis=None: shaping.concatenate(e, (arr, values), axis),
    np.arange: making.arange,
    np.array: making.array,
    np.ascontiguousarray: making.contiguous,
    np.asarray: making.asarray,
    np.broadcast_to: shaping.broadcast_to,
    np.column_stack: shaping.column_stack,
    np.concatenate: shaping.concatenate,
    np.count_nonzero: folds.count_nonzero,
    np.cross: products.cross,
    np.diag: making.diag,
    np.diff: shaping.diff,
    np.einsum: products.einsum,
    np.expand_dims: shaping.expand_dims,
    np.eye: making.eye,
    np.fill_diagonal: _fill_diagonal,
    np.flip: shaping.flip,
    np.full: making.full,
    np.full_like: making.full_like,
    np.hstack: partial(shaping.joined, 1, 1),
    np.identity: making.identity,
    np.inner: products.inner,
    np.linalg.norm: folds.norm,
    np.linspace: making.linspace,
    np.matmul: _with_out(products.matmul),
    np.moveaxis: shaping.moveaxis,
    np.ndim: lambda e, a: len(_shape(e, a)),
    np.outer: _with_out(products.outer),
    np.ptp: folds.peak_to_peak,
    np.roll: shaping.roll,
    np.shape: _shape,
    np.size: lambda e, a: e.number(as_view(e, a).size),
    np.stack: shaping.stack,
    np.tensordot: products.tensordot,
    np.tile: shaping.tile,
    np.tril: partial(making.triangle, False),
    np.triu: partial(making.triangle, True),
    np.vdot: products.vdot,
    np.vstack: partial(shaping.joined, 2, 0),
    primitives.each_element: elementwise.each_element,
    primitives.require: _require,
}

METHODS: dict[str, Operation] = _FUNCTIONS_AND_METHODS | {
    "argsort": lambda e, a, *given, **named: e.apply(np.argsort, a, *given, **named),
    "clip": _clip,
    "conj": _conjugate,
    "conjugate": _conjugate,
    "fill": _fill,
    "flatten": shaping.flatten,
    "item": _item,
    "round": lambda e, a, decimals=0: elementwise.call(e, np.round, a, decimals),
    "sort": lambda e, a, *given, **named: _fill(e, a, e.apply(np.sort, a, *given, **named)),
}

ATTRIBUTES: dict[str, Operation] = {
    "T": shaping.transpose,
    "dtype": lambda e, a: np.dtype(e.view(a).kind),
    "imag": partial(shaping.part, 1),
    "mT": lambda e, a: shaping.swapaxes(e, a, -1, -2),
    "ndim": lambda e, a: e.view(a).ndim,
    "real": partial(shaping.part, 0),
    "shape": _shape,
    "size": lambda e, a: e.number(e.view(a).size),
}

_LIKE_UFUNCS = (
    *(abs, operator.invert, functions.erf, functions.erfc),
    *(np.angle, np.around, np.clip, np.i0, np.isclose, np.nan_to_num, np.round, np.sinc),
)


def _each(function: Any) -> Operation:
    return lambda e, *operands, **named: elementwise.call(e, function, *operands, **named)


_ON_ARRAYS: dict[Any, Operation] = {
    **{function: _each(function) for function in _LIKE_UFUNCS},
    **{kind: partial(making.asarray, dtype=kind) for kind in CONCRETE},
    np.imag: ATTRIBUTES["imag"],
    np.real: ATTRIBUTES["real"],
    np.where: _where,
}


def takes_arrays(function: Any) -> bool:
    """Whether a function of numbers has an operation for arrays too."""
    return function in _ON_ARRAYS or isinstance(function, np.ufunc)


def operation_for(e: Engine, function: Any, arguments: Iterable[Any]) -> Operation | None:
    """What to run for a call; None if it is not about arrays."""
    if function in FUNCTIONS:
        return FUNCTIONS[function]
    if not takes_arrays(function):
        return None
    is_array = e.is_array if function is abs else partial(is_array_like, e)
    return (_ON_ARRAYS.get(function) or _each(function)) if any(map(is_array, arguments)) else None
