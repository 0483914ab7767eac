"""Conversions between kinds of number, and between numbers and IR values."""

from typing import Any

import numpy as np

from hetero.compiler.faults import overflow_site
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Number, Refusal, is_number, kind_of, machine_type, noun
from hetero.compiler.ir import BOOL, F64, I64, U64, Type, Value
from hetero.language.promotion import BOOLEAN, COMPLEX, INTEGER, Kind, concrete, describe, rank


def parts(t: Tracer, number: Any) -> tuple[Value, ...]:
    """The IR values of a number."""
    if type(number) is Number:
        return number.parts
    kind = kind_of(number)
    pieces = (number.real, number.imag) if rank(kind) == COMPLEX else (number,)
    return tuple(t.ir.constant(piece, machine_type(kind)) for piece in pieces)


def number(kind: Kind, *values: Value) -> Any:
    """The number made of some IR values: a plain one if they are constants."""
    if values[0].op != "constant" or values[-1].op != "constant":
        return Number(kind, values)
    if len(values) == 2:
        return kind(complex(values[0].detail, values[1].detail))
    return kind(values[0].detail)


def parts_as(t: Tracer, value: Any, kind: Kind) -> tuple[Value, ...]:
    """The IR values of a number after a cast to `kind`."""
    source, values = kind_of(value), parts(t, value)
    if source is kind:
        return values
    if rank(kind) == BOOLEAN:
        return (truth(t, value),)
    if rank(source) == COMPLEX > rank(kind):
        raise Refusal(f"A complex number can't become a {describe(kind)}. Take .real or abs()")
    target = machine_type(kind)
    if source is int and rank(kind) == INTEGER:
        _require_fit(t, values[0], kind)
    elif source is int:
        values = (t.ir.cast(values[0], F64),)  # as NumPy does, even on the way to float32
    if values[0].type.kind == "f" and rank(kind) == INTEGER:
        return (_saturate(t, values[0], target),)
    values = tuple(t.ir.cast(part, target) for part in values)
    return (*values, t.ir.constant(0, target)) if rank(source) < COMPLEX == rank(kind) else values


def cast(t: Tracer, value: Any, kind: Kind) -> Any:
    return number(kind, *parts_as(t, value, kind))


def integer(t: Tracer, value: Any, role: str) -> Value:
    """The int64 for something that must be an integer, such as a subscript."""
    if not is_number(value) or rank(kind_of(value)) != INTEGER:
        raise Refusal(f"{role} must be an integer, not {noun(value)}. Convert numbers with int()")
    return t.ir.cast(parts(t, value)[0], I64)


def truth(t: Tracer, value: Any) -> Value:
    """The bool that `if value:` tests."""
    if value is None or isinstance(value, tuple | list | str) or callable(value):
        return t.ir.constant(bool(value), BOOL)
    if not is_number(value):
        raise Refusal(f"{noun(value).capitalize()} is neither true nor false. Compare something")
    first, *others = (x if x.type == BOOL else t.ir.op("ne", x, 0) for x in parts(t, value))
    return t.ir.op("or", first, others[0]) if others else first


def _require_fit(t: Tracer, value: Value, kind: Kind) -> None:
    limits = np.iinfo(concrete(kind))
    low, high = int(limits.min), min(int(limits.max), 2**63 - 1)
    if value.op == "constant":
        if not low <= int(value.detail) <= high:
            raise Refusal(
                f"The Python int {value.detail} does not fit in {describe(kind)}. Use a wider type"
            )
    elif high - low < 2**64 - 1:
        site = overflow_site(kind)._replace(bias=low)
        t.check(t.ir.op("sub", value, low), t.ir.constant(high - low + 1, U64), site)


def _saturate(t: Tracer, x: Value, target: Type) -> Value:
    op, limits = t.ir.op, np.iinfo(target.dtype)
    low, beyond = float(limits.min), float(limits.max + 1)
    inside = op("and", op("lt", low, x), op("lt", x, beyond))
    result = t.ir.cast(op("select", inside, x, t.ir.constant(0, x.type)), target)
    result = op("select", op("le", x, low), limits.min, result)
    return op("select", op("le", beyond, x), limits.max, result)
