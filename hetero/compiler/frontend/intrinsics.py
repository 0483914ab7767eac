"""The functions that the compiler implements itself."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from hetero.compiler.frontend import (
    arrays,
    calls,
    claims,
    combinatorics,
    derivatives,
    expansions,
    integers,
    iteration,
    marking,
    operators,
    recall,
    records,
    sharing,
)
from hetero.compiler.frontend.casts import cast, number, parts_as, truth
from hetero.compiler.frontend.templates import LIBRARY
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import (
    SYMBOLIC,
    Number,
    Refusal,
    is_member,
    is_number,
    kind_of,
    noun,
)
from hetero.language import atomic, primitives
from hetero.language.derivatives.duals import current_machine
from hetero.language.mathlib.floats import rarely
from hetero.language.promotion import COMPLEX, KINDS, REAL, Kind, common, rank
from hetero.language.trees import leaves

Implementation = Callable[..., Any]

_FLOAT_OPS = {getattr(np, op): op for op in ("sqrt", "floor", "ceil", "trunc", "rint", "fmod")}


def find(t: Tracer, callee: Any, arguments: Sequence[Any]) -> Implementation | None:
    """What to run, with the tracer and the arguments, in place of `callee`."""
    if callee in _FLOAT_OPS:
        kinds = {kind_of(argument) for argument in arguments}
        exact = len(arguments) == callee.nin and kinds in ({np.float32}, {np.float64})
        if not exact:
            return None
        return _fmod if callee is np.fmod else _float_op(_FLOAT_OPS[callee])
    if callee in LIBRARY and all(type(argument) in KINDS for argument in arguments):
        return _at_once(callee)
    if callee in t.native_math:
        return _float_op("native", t.native_math[callee])
    return _table().get(callee)


@cache
def _at_once(function: Callable[..., Any]) -> Implementation:
    """On constants the math library is simply called, which is far quicker than tracing it."""

    def apply(t: Tracer, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*arguments)

    return apply


@cache
def _float_op(op: str, name: str | None = None) -> Implementation:
    def apply(t: Tracer, *arguments: Any) -> Any:
        kind = kind_of(arguments[0])
        values = [parts_as(t, argument, kind)[0] for argument in arguments]
        return number(kind, t.ir.op(op, *values, detail=name))

    return apply


def _fmod(t: Tracer, a: Any, b: Any) -> Any:
    if type(a) in KINDS and type(b) in KINDS:
        return _at_once(np.fmod)(t, a, b)
    return calls.call(t, expansions.truncated_remainder, [a, b])


def _fma(t: Tracer, a: Any, b: Any, c: Any) -> Any:
    kind = common(*map(kind_of, (a, b, c)), float)
    if rank(kind) != REAL:
        raise Refusal("`fma` takes real numbers. Apply it to .real and .imag")
    return _float_op("fma")(t, *(cast(t, x, kind) for x in (a, b, c)))


def _cast(kind: Kind, t: Tracer, value: Any = 0, /) -> Any:
    return integers.to_int(t, value) if kind is int else cast(t, value, kind)


def _complex(kind: Kind, t: Tracer, real: Any = 0, imag: Any = None) -> Any:
    if imag is None:
        return cast(t, real, kind)
    return cast(t, number(complex, *parts_as(t, real, float), *parts_as(t, imag, float)), kind)


def _type(t: Tracer, value: Any, /) -> Any:
    if is_member(value):
        return records.class_of(value)
    if is_number(value):
        return kind_of(value)
    if isinstance(value, SYMBOLIC):
        raise Refusal(f"{noun(value)} has no `type` in a kernel. For arrays use .dtype")
    return type(value)


def _isinstance(t: Tracer, value: Any, classes: Any, /) -> Any:
    cls = np.ndarray if t.arrays.is_array(value) else _type(t, value)
    return calls.evaluate_static(issubclass, cls, classes)


def _collect(cls: type, t: Tracer, iterable: Any = (), /) -> Any:
    return cls(iteration.unrolled(t, iterable))


def _slice(t: Tracer, /, *bounds: Any) -> Any:
    return calls.evaluate_static(slice, *bounds)


def _rarely(t: Tracer, condition: Any) -> Any:
    t.rare.add(truth(t, condition))
    return condition


def _nothing(t: Tracer, /, *arguments: Any, **keywords: Any) -> None:
    pass


def _print(t: Tracer, /, *arguments: Any, **keywords: Any) -> None:
    """An interpreter prints, so it must have whole ints."""
    for value in leaves(arguments):
        if isinstance(value, Number):
            marking.needed(t, value.parts[0])


def _bounded(t: Tracer, value: Any, low: int, high: int) -> Any:
    marking.known(t, parts_as(t, value, int)[0], low, high)
    return value


def _update(op: str, t: Tracer, array: Any, index: Any, value: Any) -> Any:
    return arrays.atomic(op, t, array, index, value)


def _compare_and_swap(t: Tracer, array: Any, index: Any, expected: Any, value: Any) -> Any:
    return arrays.atomic("cas", t, array, index, expected, value)


@cache
def _table() -> dict[Any, Implementation]:
    return {
        **combinatorics.INTRINSICS,
        **records.INTRINSICS,
        **{
            alias: partial(_complex if rank(kind) == COMPLEX else _cast, kind)
            for alias, kind in KINDS.items()
        },
        **{getattr(atomic, op): partial(_update, op) for op in ("add", "min", "max", "exchange")},
        atomic.compare_and_swap: _compare_and_swap,
        primitives.claim: claims.claim,
        primitives.recall: recall.recall,
        primitives.fma: _fma,
        primitives.private: arrays.private,
        primitives.vouch: sharing.vouch,
        primitives.bounded: _bounded,
        rarely: _rarely,
        current_machine: derivatives.machine,
        abs: operators.absolute,
        breakpoint: _nothing,
        enumerate: iteration.make_enumerate,
        isinstance: _isinstance,
        len: iteration.length,
        list: partial(_collect, list),
        print: _print,
        range: iteration.make_range,
        reversed: iteration.make_reversed,
        slice: _slice,
        tuple: partial(_collect, tuple),
        type: _type,
        zip: iteration.make_zip,
    }
