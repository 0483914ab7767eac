"""The operation of a reduction, for one type of result.

A result is held as a *record*: a row of uint64 words, each field starting a word of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hetero.compiler import signature
from hetero.errors import InputError, KernelError, KernelOverflowError, suggestion
from hetero.host.floats import standard_floats
from hetero.language import laws
from hetero.language.collectives import OPERATIONS, neutral
from hetero.language.promotion import KINDS, Kind, LargeInt, common, concrete
from hetero.language.trees import is_tree, leaves, shaped_like
from hetero.language.types import Function
from hetero.runtime.reductions import exact, harness
from hetero.runtime.reductions.array_results import in_arrays

Packed: TypeAlias = NDArray[np.uint64]
"""Any number of records, along the last axis."""


@dataclass(frozen=True)
class Reducer:
    op: str | Function
    """As the user gave it."""
    identity: Any
    """The result for no indices, in the result's shape and types."""
    combine: Function
    """The harness function that applies `function` to two results."""
    launch: Callable[..., Any] | None = field(default=None, compare=False)
    """Where to run a custom `op`."""
    exact: tuple[int, ...] = field(default=(), compare=False)
    """The fields that are sums of Python's ints."""

    @property
    def function(self) -> Function:
        return OPERATIONS[self.op] if isinstance(self.op, str) else self.op

    @cached_property
    def dtypes(self) -> tuple[np.dtype[Any], ...]:
        return tuple(leaf.dtype for leaf in leaves(self.identity))

    @cached_property
    def words(self) -> int:
        """The length of a record."""
        return sum(-(-dtype.itemsize // 8) for dtype in self.dtypes)

    @cached_property
    def _summed_type(self) -> np.dtype[Any] | None:
        """The one type of all the words, if records can simply be added as arrays of it."""
        first, is_plain_sum = self.dtypes[0], self.op == "sum" and not self.exact
        return (
            first if is_plain_sum and set(self.dtypes) == {first} and first.itemsize == 8 else None
        )

    def fields(self, records: Packed) -> list[NDArray[Any]]:
        """A view of each field of the records."""
        views, word = [], 0
        for dtype in self.dtypes:
            end = word + -(-dtype.itemsize // 8)
            views.append(records[..., word:end].view(dtype)[..., 0])
            word = end
        return views

    def value(self, record: Packed) -> Any:
        for view in map(self.fields(record).__getitem__, self.exact) if self.exact else ():
            self.require_no_overflow(view)
        if isinstance(self.identity, np.generic):
            return record.view(self.dtypes[0])[0]
        return in_arrays(shaped_like(self.identity, [view[()] for view in self.fields(record)]))

    @staticmethod
    def require_no_overflow(sums: NDArray[Any]) -> None:
        if (sums == exact.overflowed(sums.dtype.type)).any():
            raise KernelOverflowError(
                "The sum of the Python ints that the kernel returns overflows 64 bits. "
                "Return floats, or `np.int64` or `np.uint64` to let the sum wrap."
            )

    def merged(self, left: Packed, right: Packed) -> Packed:
        """The operation, on records in pairs, rounded as a device rounds it."""
        if (dtype := self._summed_type) is not None:
            with np.errstate(all="ignore"), standard_floats():
                total: NDArray[Any] = left.view(dtype) + right.view(dtype)
            return total.view(np.uint64)
        result = np.array(left, ndmin=2, order="C").reshape(-1, self.words)
        into, others = self.fields(result), self.fields(right.reshape(-1, self.words))
        if isinstance(self.op, str):
            with np.errstate(all="ignore"), standard_floats():
                for k, (a, b) in enumerate(zip(into, others, strict=True)):
                    (_add_exactly if k in self.exact else _MERGES[self.op])(a, b)
        else:
            assert self.launch
            columns = [np.array(view) for view in into], [np.array(view) for view in others]
            self.launch(
                harness.combine_pairs, len(result), self.combine, self.op, self.identity, *columns
            )
            for view, column in zip(into, columns[0], strict=True):
                view[...] = column
        return result.reshape(left.shape)


def _add(a: NDArray[Any], b: NDArray[Any]) -> None:
    a += b


def _add_exactly(a: NDArray[Any], b: NDArray[Any]) -> None:
    a[...] = exact.add(a, b)


def _lower(a: NDArray[Any], b: NDArray[Any]) -> None:
    np.copyto(a, b, where=(b < a) | (b != b) | ((b == a) & np.signbit(b)))


def _raise(a: NDArray[Any], b: NDArray[Any]) -> None:
    np.copyto(a, b, where=(b > a) | (b != b) | ((b == a) & np.signbit(a)))


_MERGES = {"sum": _add, "min": _lower, "max": _raise}


def check_operation(op: Any, identity: Any) -> None:
    if isinstance(op, str) and op not in OPERATIONS:
        raise InputError(f"Unknown op {op!r}. {suggestion(op, OPERATIONS)}")
    if isinstance(op, str) and identity is not None:
        raise InputError(f"The op {op!r} has its own identity. Leave out `identity=`.")
    numbers = all(type(leaf) in KINDS for leaf in leaves(identity))
    if not isinstance(op, str) and not (callable(op) and numbers):
        raise InputError(
            "`op` is 'sum', 'min', 'max', or a function of two results together with `identity=`, "
            "the number or tuple that it leaves any result unchanged by."
        )


def reducer_for(
    kernel: str, result: Any, op: Any, identity: Any, launch: Callable[..., Any]
) -> Reducer:
    """The reducer for a kernel that returns the form `result`."""
    shape = signature.build(result, lambda form: form)
    kinds = leaves(shape)
    if not kinds or not all(isinstance(kind, type) and kind in KINDS for kind in kinds):
        reason = getattr(result, "reason", "is not a number or a tuple of numbers")
        raise KernelError(f"The kernel `{kernel}` can't be reduced. Its result {reason}.")
    if isinstance(op, str):
        try:
            fields = [neutral(op, concrete(kind)) for kind in kinds]
        except TypeError as error:
            raise KernelError(f"The kernel `{kernel}` can't be reduced. {error}.") from None
        if op != "sum":
            laws.require_alike(kernel, op, kinds)
        elif any(ints := _python_ints(kinds)):
            places = tuple(k for k, kind in enumerate(ints) if kind)
            return Reducer(op, shaped_like(shape, fields), exact.summing(ints), exact=places)
        return Reducer(op, shaped_like(shape, fields), harness.field_by_field)

    whole = is_tree(type(identity))
    given = leaves(identity) if whole else (identity,) * len(kinds)
    try:
        kinds = tuple(common(kind, type(x)) for kind, x in zip(kinds, given, strict=True))
        fields = [concrete(kind)(x) for kind, x in zip(kinds, given, strict=True)]
    except (ValueError, OverflowError):
        raise InputError(
            f"The identity {identity!r} does not fit what `{kernel}` returns."
        ) from None
    combine: Function = harness.as_a_whole if whole else harness.field_by_field
    laws.require_lawful(partial(combine, op), shaped_like(shape, fields))
    if any(ints := _python_ints(kinds)):
        combine = exact.applying(ints, combine)
    return Reducer(op, shaped_like(shape, fields), combine, launch)


def _python_ints(kinds: tuple[Kind, ...]) -> tuple[Kind | None, ...]:
    return tuple(kind if kind in (int, LargeInt) else None for kind in kinds)
