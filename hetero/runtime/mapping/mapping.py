"""`map`, which a device and a pool have in common. It is one launch."""

from collections.abc import Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hetero.compiler import signature
from hetero.compiler.frontend import Call
from hetero.compiler.identity.account import all_hold
from hetero.compiler.results import guarded_result_of
from hetero.compiler.signature import Constant, TupleType
from hetero.errors import InputError, KernelError
from hetero.language.arrays.engine import MAX_AXES
from hetero.language.kernel import Kernel
from hetero.language.promotion import KINDS, concrete
from hetero.language.trees import leaves, shaped_like
from hetero.language.types import Function
from hetero.runtime.launching.arguments import flatten
from hetero.runtime.launching.evidence import oracle_for
from hetero.runtime.launching.variants import remember
from hetero.runtime.mapping import elements
from hetero.runtime.mapping.broadcasting import Layout, common_shape, walk_of
from hetero.runtime.memory import exchange
from hetero.runtime.memory.buffer import (
    Buffer,
    Home,
    as_array,
    checked_dtype,
    require_unmasked,
)
from hetero.runtime.memory.outputs import checked_out

_MOST_KNOWN = 256
_ARRAYS = (Buffer, np.ndarray)


class _Mapped:
    """A function's own kernel, which bears its name and holds what is compiled for it."""

    def __init__(self, function: Function) -> None:
        name = str(getattr(function, "__name__", "map"))
        self.kernel = FunctionType(elements.apply.__code__, vars(elements), name)
        self.function = function
        self._results: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Some picklers take a function's attributes along."""
        return dict, ()

    def dtypes(self, operands: Sequence[Any]) -> Any:
        """Those of the result, in its form."""
        scalars: list[Any] = []
        buffers: list[Buffer] = []
        types = tuple(
            [
                KINDS[x.dtype.type] if isinstance(x, _ARRAYS) else flatten([x], scalars, buffers)[0]
                for x in operands
            ]
        )
        dtypes, guards = self._results.get(types, (None, ()))
        if dtypes is None or not all_hold(guards):
            parameters = Constant(self.function), TupleType(tuple, types)
            call = Call(elements.sample, parameters, 1, self.kernel)
            result, guards = guarded_result_of(call, oracle_for(buffers, scalars))
            kinds = leaves(form := signature.build(result, lambda kind: kind))
            if not kinds or not all(isinstance(x, type) and x in KINDS for x in kinds):
                reason = getattr(result, "reason", "is not a number or a tuple of numbers")
                raise KernelError(f"`{self.kernel.__name__}` can't be mapped. Its result {reason}.")
            dtypes = shaped_like(form, [np.dtype(concrete(x)) for x in kinds])
            remember(self._results, types, (dtypes, guards), _MOST_KNOWN)
        return dtypes


_known: dict[Function, _Mapped] = {}


def _mapped(function: Function) -> _Mapped:
    """A Python function holds its own, so that both are freed together."""
    is_holder = isinstance(function, FunctionType | partial)
    table: dict[Any, Any] = vars(function) if is_holder else _known
    key: Any = "hetero_mapped" if is_holder else function
    found = table.get(key)
    if type(found) is not _Mapped or found.function != function:  # `wraps` copies attributes
        remember(table, key, found := _Mapped(function), _MOST_KNOWN)
    return found


class Mapping(Home):
    def map(self, function: Function, *operands: Any, out: Any = None) -> Any:
        """`function(*elements)` for the elements of some arrays, which broadcast as in NumPy.

        The result is a buffer, which is not waited for, if any operand is one; else it is NumPy's.
        A function that returns a tuple gives a tuple of those. With `out` it goes there instead.
        """
        if not callable(function) or function.__hash__ is None:
            raise InputError(f"`map` takes a function and then arrays, not {function!r:.60}.")
        function = function.function if isinstance(function, Kernel) else function
        mapped = _mapped(function)
        given = [x if type(x) is Buffer or type(x) in KINDS else self._operand(x) for x in operands]
        arrays = [x for x in given if isinstance(x, _ARRAYS)]
        shape, form = common_shape(*[x.shape for x in arrays]), mapped.dtypes(given)
        dtypes = leaves(form)
        if out is None:
            fields = [self._new(shape, dtype, arrays) for dtype in dtypes]
        elif len(fields := [*leaves(out)]) != len(dtypes):
            raise InputError(f"The result has {len(dtypes)} fields, and `out` has {len(fields)}.")
        else:
            shape = _widened(shape, getattr(fields[0], "shape", shape))
            fields = [checked_out(x, shape, y) for x, y in zip(fields, dtypes, strict=True)]
            given = [x.copy() if _is_overwritten(x, fields) else x for x in given]
        if all(shape):
            self._launch_over(mapped.kernel, function, fields, given)
        if out is not None:
            return out
        return shaped_like(form, [x if shape or type(x) is Buffer else x[()] for x in fields])

    def _operand(self, x: Any) -> Any:
        if type(x) in (list, tuple, range):
            x = as_array(x)
        elif not isinstance(x, np.ndarray) and exchange.is_foreign(x):
            x = self.from_dlpack(x) if exchange.is_on_card(x) else exchange.from_host(x)
        if isinstance(x, np.ndarray):
            require_unmasked(x)
            checked_dtype(x.dtype)
            return x if x.ndim else x[()]
        tables = [self.array(y) if isinstance(y, np.ndarray) else y for y in leaves(x)]
        return shaped_like(x, tables)

    def _new(self, shape: tuple[int, ...], dtype: np.dtype[Any], arrays: Sequence[Any]) -> Any:
        if any(type(x) is Buffer for x in arrays):
            return self.empty(shape, dtype)
        model = next((x for x in arrays if x.shape == shape), None)
        return np.empty(shape, dtype) if model is None else np.empty_like(model, dtype, subok=False)

    def _launch_over(
        self, kernel: Function, function: Function, out: list[Any], operands: list[Any]
    ) -> None:
        views = [*operands, *out]
        space, changes, pattern = walk_of(len(operands), *map(_layout, views))
        for k, change in enumerate(changes):
            if change:
                x = views[k]
                views[k] = x.restrided(*change) if type(x) is Buffer else as_strided(x, *change)
        if len(space) <= MAX_AXES:
            self.launch(kernel, space, function, pattern, *views)
            return
        for k in range(space[0]):  # only NumPy's arrays can have so many axes
            layer = [_layer(x, word, k) for x, word in zip(views, pattern.split(), strict=False)]
            self._launch_over(kernel, function, [x[k] for x in views[len(layer) :]], layer)


def _widened(shape: tuple[int, ...], wider: tuple[int, ...]) -> tuple[int, ...]:
    """As in NumPy, the operands broadcast to the shape of `out` if they can."""
    if shape == wider:
        return shape
    pairs = zip(reversed(shape), reversed(wider), strict=False)
    return wider if len(shape) <= len(wider) and all(a in (1, b) for a, b in pairs) else shape


def _is_overwritten(operand: Any, out: Sequence[Any]) -> bool:
    """Whether one index may write a cell of an operand that another has yet to read."""
    for field in out:
        if type(operand) is type(field) is Buffer:
            own, other = operand.allocation, field.allocation
            overlap = own is other or (own.heap and own.low < other.high and other.low < own.high)
            if overlap and (own is not other or operand.extents != field.extents):
                return True
        elif isinstance(operand, np.ndarray) and isinstance(field, np.ndarray):
            is_same = operand is field or operand.__array_interface__ == field.__array_interface__
            if not is_same and np.may_share_memory(operand, field):
                return True
    return False


def _layout(x: Any) -> Layout | None:
    if type(x) is Buffer:
        return x.extents[1:]
    return x.shape + x.strides if isinstance(x, np.ndarray) else None


def _layer(view: Any, word: str, k: int) -> Any:
    """One index of the first axis of a view, with all of the others."""
    if word == elements.WHOLE:
        return view
    lengths = iter(view.shape)
    whole = np.asarray(view).reshape([next(lengths) if x == elements.OWN else 1 for x in word])
    return whole[k if word[0] == elements.OWN else 0]
