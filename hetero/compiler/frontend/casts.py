"""Conversions between kinds of number, and between numbers and IR values."""

from contextlib import suppress
from typing import Any

import numpy as np

from hetero.compiler.faults import overflow_site
from hetero.compiler.frontend import marking
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import (
    Array,
    Member,
    Number,
    Refusal,
    is_number,
    kind_of,
    machine_type,
    noun,
)
from hetero.compiler.ir import BOOL, F64, I64, U64, Value
from hetero.language import enums
from hetero.language.arrays.elementwise import only_element
from hetero.language.arrays.views import View
from hetero.language.derivatives.duals import plain
from hetero.language.promotion import (
    BOOLEAN,
    COMPLEX,
    INTEGER,
    REAL,
    WEAK,
    Kind,
    LargeInt,
    concrete,
    describe,
    rank,
)
from hetero.language.python_ints import limits
from hetero.language.trees import is_frozen


def parts(t: Tracer, number: Any) -> tuple[Value, ...]:
    """The IR values of a number."""
    if type(number) is Number or (type(number) is Member and is_number(number)):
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


def code_value(t: Tracer, member: Any) -> Value:
    """The int64 that stands for a member of an enum."""
    return member.parts[0] if type(member) is Member else t.ir.constant(enums.code(member))


def member_with(enum: Any, code: Value) -> Any:
    """The inverse of `code_value`."""
    if code.op == "constant":
        with suppress(ValueError, IndexError):  # or else the check before it will fail
            return enums.member(enum, int(code.detail))
    return Member(int, (code,), enum=enum)


def parts_as(t: Tracer, value: Any, kind: Kind) -> tuple[Value, ...]:
    """The IR values of a number after a cast to `kind`."""
    if type(value) in (int, float) and kind in (float, np.float64) and abs(value) < 2**63:
        return (t.ir.constant(value, F64),)  # the commonest case, spared the folding
    if type(value) is int and 64 <= value.bit_length() < 1024 and rank(kind) >= REAL:
        value = float(value)
    source, values = kind_of(value), parts(t, value)
    if source is kind:
        return values
    if rank(kind) == BOOLEAN:
        return (truth(t, value),)
    if rank(source) == COMPLEX > rank(kind):
        raise Refusal(f"A complex number can't become a {describe(kind)}. Take .real or abs()")
    target = machine_type(kind)
    if rank(source) == REAL and rank(kind) == INTEGER:
        return (_truncated(t, values[0], kind),)
    if rank(source) == rank(kind) == INTEGER and (source in WEAK or kind in WEAK):
        require_fit(t, values[0], source, kind)
    elif source in (int, LargeInt):
        values = (t.ir.cast(values[0], F64),)  # as NumPy does, even on the way to float32
    values = tuple(t.ir.cast(part, target) for part in values)
    return (*values, t.ir.constant(0, target)) if rank(source) < COMPLEX == rank(kind) else values


def cast(t: Tracer, value: Any, kind: Kind) -> Any:
    return number(kind, *parts_as(t, value, kind))


def integer(t: Tracer, value: Any, role: str, *, exact: bool = True) -> Value:
    """The int64 for something that must be an integer. Unless `exact`, a uint64 wraps."""
    if not is_number(value) or rank(kind_of(value)) != INTEGER:
        raise Refusal(f"{role} must be an integer, not {noun(value)}. Convert numbers with int()")
    if exact and machine_type(source := kind_of(value)) == U64:
        marking.within(t, parts(t, value)[0], 0, 2**63 - 1, overflow_site(int, source))
    return t.ir.cast(parts(t, value)[0], I64)


def truth(t: Tracer, value: Any) -> Value:
    """The bool that `if value:` tests."""
    value = plain(only_element(t.arrays, value) if isinstance(value, Array | View) else value)
    if is_frozen(type(value)) or (isinstance(value, tuple) and hasattr(value, "__bool__")):
        raise Refusal(f"Here {noun(value)} is neither true nor false. Put `bool(…)` around it")
    if value is None or isinstance(value, tuple | list | str) or callable(value):
        return t.ir.constant(bool(value), BOOL)
    if not is_number(value):
        raise Refusal(f"{noun(value)} is neither true nor false. Compare something")
    first, *others = (x if x.type == BOOL else t.ir.op("ne", x, 0) for x in parts(t, value))
    return t.ir.op("or", first, others[0]) if others else first


def require_fit(t: Tracer, value: Value, source: Kind, kind: Kind) -> None:
    """Stop the index unless an integer of the kind `source` is one that `kind` holds."""
    (least, most), (low, high) = limits(source), limits(kind)
    if source in WEAK:
        marking.needed(t, value)
        if value.op == "constant" and not low <= int(value.detail) <= high:
            name = describe(concrete(kind))
            raise Refusal(f"The Python int {value.detail} does not fit in {name}. Use a wider type")
    if least < low or high < most:
        marking.within(t, value, max(low, least), min(high, most), overflow_site(kind, source))


def stored(t: Tracer, value: Any, kind: Kind) -> tuple[Value, ...]:
    """The parts of a number in a cell. NumPy wraps its own integers into unsigned cells only."""
    source = kind_of(value) if is_number(value) else float
    if issubclass(source, np.integer) and issubclass(kind, np.signedinteger):
        require_fit(t, parts(t, value)[0], source, kind)
    return parts_as(t, value, kind)


def _truncated(t: Tracer, x: Value, kind: Kind) -> Value:
    op, (least, most) = t.ir.op, limits(kind)
    below, beyond = (t.ir.constant(float(end), x.type) for end in (least - 1, most + 1))
    above_least = op("lt" if int(below.detail) < least else "le", below, x)
    inside = op("and", above_least, op("lt", x, beyond))
    marking.holds(t, inside, overflow_site(kind, float))
    result = t.ir.cast(op("select", inside, x, t.ir.constant(0, x.type)), machine_type(kind))
    if marking.is_checked(t):
        return result
    result = op("select", op("le", x, below), least, result)
    return op("select", op("le", beyond, x), most, result)
