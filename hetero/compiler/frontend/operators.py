"""Python's operators on numbers, as IR."""

from typing import Any

import numpy as np

from hetero.compiler import faults
from hetero.compiler.builder import Builder
from hetero.compiler.frontend import calls, expansions
from hetero.compiler.frontend.casts import cast, number, parts, parts_as
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Number, Refusal, kind_of
from hetero.compiler.ir import I64, U64, Type, Value
from hetero.compiler.notes import RESULT, Note
from hetero.compiler.source import position
from hetero.language import arithmetic, functions, promotion
from hetero.language.promotion import (
    BOOLEAN,
    COMPLEX,
    INTEGER,
    REAL,
    Kind,
    common,
    component,
    concrete,
    describe,
    operation,
    rank,
)

_PLAIN = {"+": "add", "-": "sub", "*": "mul", "/": "div", "&": "and", "|": "or", "^": "xor"}
_LOGICAL = _PLAIN | {"+": "or", "*": "and"}


def binary(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    """`left SYMBOL right`, for an arithmetic or bitwise operator."""
    left, right = _floated(left, right), _floated(right, left)
    if symbol == "**" and kind_of(left) in (int, bool) and type(right) is int and right < 0:
        left = cast(t, left, float)  # as in 2**-32; only a constant exponent can decide the type
        assert t.frame.node
        t.notes.append(Note(t.frame.path, (position(t.frame.node), "after"), RESULT, float))
    kind = calls.evaluate_static(operation, symbol, kind_of(left), kind_of(right))
    if symbol == "**":
        return _power(t, left, right, kind)
    if rank(kind) == COMPLEX:
        return _complex(t, symbol, left, right, kind)
    (a,), (b,) = parts_as(t, left, kind), parts_as(t, right, kind)
    if symbol in _PLAIN:
        return number(kind, t.ir.op((_LOGICAL if rank(kind) == BOOLEAN else _PLAIN)[symbol], a, b))
    if symbol in ("<<", ">>"):
        return number(kind, _shift(t.ir, symbol, a, b))
    if rank(kind) == INTEGER:
        return number(kind, _divide(t.ir, a, b)[symbol == "%"])
    expansion = expansions.float_remainder if symbol == "%" else expansions.float_quotient
    operands = [number(concrete(kind), x) for x in (a, b)]
    return cast(t, calls.call(t, expansion, operands), kind)


def unary(t: Tracer, symbol: str, operand: Any) -> Any:
    """`-x`, `+x` or `~x`."""
    kind = int if kind_of(operand) is bool else kind_of(operand)
    if (rank(kind) > INTEGER) if symbol == "~" else (kind is np.bool):
        raise Refusal(f"`{symbol}` is not defined for a {describe(kind)}. Cast it first")
    values = parts_as(t, operand, kind)
    if symbol != "+":
        values = tuple(t.ir.op("neg" if symbol == "-" else "not", x) for x in values)
    return number(kind, *values)


def absolute(t: Tracer, operand: Any) -> Any:
    kind = int if kind_of(operand) is bool else kind_of(operand)
    if rank(kind) == COMPLEX:
        return calls.call(t, functions.complex_magnitude, [operand])
    (x,) = parts_as(t, operand, kind)
    if x.type.kind == "i":
        x = t.ir.op("select", t.ir.op("lt", x, 0), t.ir.op("neg", x), x)
    return number(kind, t.ir.op("abs", x) if x.type.kind == "f" else x)


def comparison(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    """The same as `compare`, as the kind of bool that Python gives."""
    kinds = (int if type(side) is int else kind_of(side) for side in (left, right))
    return number(promotion.comparison(*kinds), compare(t, symbol, left, right))


def compare(t: Tracer, symbol: str, left: Any, right: Any) -> Value:
    """`left SYMBOL right`, for one of the six comparisons."""
    if symbol in (">", ">="):
        symbol, left, right = symbol.replace(">", "<"), right, left
    op = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le"}[symbol]
    left, right = _floated(left, right), _floated(right, left)
    kind = common(kind_of(left), kind_of(right))
    if max(rank(kind_of(left)), rank(kind_of(right))) <= INTEGER:
        return _compare_integers(t, op, left, right, kind)
    if rank(kind) == COMPLEX and op in ("lt", "le"):
        raise Refusal("Complex numbers have no order. Compare .real, .imag or abs()")
    pairs = zip(parts_as(t, left, kind), parts_as(t, right, kind), strict=True)
    first, *others = (t.ir.op(op, a, b) for a, b in pairs)
    return t.ir.op("and" if op == "eq" else "or", first, others[0]) if others else first


def _floated(value: Any, other: Any) -> Any:
    """A Python int too large for int64 is still weak beside a float."""
    large = type(value) is int and 63 < value.bit_length() < 1024
    return float(value) if large and rank(kind_of(other)) >= REAL else value


def _compare_integers(t: Tracer, op: str, left: Any, right: Any, kind: Kind) -> Value:
    """Integers compare by value, whether or not one fits the other's type."""
    emit = t.ir.op
    if kind is np.bool and op in ("eq", "ne"):
        different = emit("xor", *parts(t, left), *parts(t, right))
        return different if op == "ne" else emit("not", different)
    if rank(kind) == INTEGER and all(_fits(side, kind) for side in (left, right)):
        return emit(op, *parts_as(t, left, kind), *parts_as(t, right, kind))
    (a,), (b,) = parts(t, left), parts(t, right)
    if U64 not in (a.type, b.type):
        return emit(op, t.ir.cast(a, I64), t.ir.cast(b, I64))
    unsigned = emit(op, t.ir.cast(a, U64), t.ir.cast(b, U64))
    signed = b if a.type == U64 else a
    if_negative = op == "ne" or (op != "eq" and signed is a)
    return emit("select", emit("lt", signed, 0), if_negative, unsigned)


def _fits(value: Any, kind: Kind) -> bool:
    if kind_of(value) is not int or concrete(kind) is np.int64:
        return True
    return type(value) is int and np.iinfo(kind).min <= value <= np.iinfo(kind).max


def _complex(t: Tracer, symbol: str, left: Any, right: Any, kind: Kind) -> Any:
    op, name = t.ir.op, _PLAIN[symbol]
    z, w = (
        parts_as(t, side, kind if rank(kind_of(side)) == COMPLEX else component(kind))
        for side in (left, right)
    )
    if symbol == "/" and len(w) == 2:
        operands = [cast(t, cast(t, side, kind), concrete(kind)) for side in (left, right)]
        return cast(t, calls.call(t, arithmetic.divide_complex, operands), kind)
    match symbol, z, w:
        case "*", (a, b), (c, d):
            real = op("sub", op("mul", a, c), op("mul", b, d))
            return number(kind, real, op("add", op("mul", a, d), op("mul", b, c)))
        case "+" | "-", (a, b), (c,):
            return number(kind, op(name, a, c), b)
        case "+" | "-", (a,), (c, d):
            return number(kind, op(name, a, c), d if symbol == "+" else op("neg", d))
    return number(kind, op(name, z[0], w[0]), op(name, z[-1], w[-1]))


def _power(t: Tracer, base: Any, exponent: Any, kind: Kind) -> Any:
    if rank(kind) >= REAL:
        if rank(kind_of(exponent)) == BOOLEAN:
            exponent = cast(t, exponent, int)
        result = calls.call(t, arithmetic.power, [cast(t, base, concrete(kind)), exponent])
        return cast(t, result, kind)
    base, exponent = cast(t, base, kind), cast(t, exponent, kind)
    if isinstance(exponent, Number):
        t.require(compare(t, ">=", exponent, 0), faults.POWER_SITE)
        operands = [cast(t, side, concrete(kind)) for side in (base, exponent)]
        return cast(t, calls.call(t, expansions.integer_power, operands), kind)
    if exponent < 0:
        raise Refusal("An integer can't be raised to a negative power. Make the base a float")
    if type(base) is int and not -(2**63) <= base ** min(exponent, 65) <= 2**63:
        raise Refusal("This power does not fit in int64. Write the base as a float or a uint64")
    result = kind(1)
    for bit in format(exponent, "b"):
        result = binary(t, "*", result, result)
        result = binary(t, "*", result, base) if bit == "1" else result
    return result


def _shift(builder: Builder, symbol: str, x: Value, count: Value) -> Value:
    op, last = builder.op, x.type.bits - 1
    inside = op("le", builder.cast(count, Type("u", x.type.bits)), last)
    if symbol == ">>" and x.type.kind == "i":
        return op("shr", x, op("select", inside, count, builder.constant(last, x.type)))
    shifted = op("shl" if symbol == "<<" else "shr", x, op("and", count, last))
    return op("select", inside, shifted, builder.constant(0, x.type))


def _divide(builder: Builder, a: Value, b: Value) -> tuple[Value, Value]:
    """The floored quotient and the remainder; both are 0 for a divisor of 0."""
    op = builder.op
    if b.op == "constant" and b.detail > 0 and int(b.detail).bit_count() == 1:
        return op("shr", a, int(b.detail).bit_length() - 1), op("and", a, int(b.detail) - 1)
    by_zero = op("eq", b, 0)
    if a.type.kind == "u":
        divisor = op("select", by_zero, 1, b)
        return op("select", by_zero, 0, op("quot", a, divisor)), op("rem", a, divisor)
    by_minus_one = op("eq", b, -1)  # which would trap on the least integer
    divisor = op("select", op("or", by_zero, by_minus_one), 1, b)
    quotient, remainder = op("quot", a, divisor), op("rem", a, divisor)
    rounded_up = op("and", op("ne", remainder, 0), op("lt", op("xor", remainder, b), 0))
    quotient = op("sub", quotient, builder.cast(rounded_up, a.type))
    quotient = op("select", by_zero, 0, op("select", by_minus_one, op("neg", a), quotient))
    return quotient, op("select", rounded_up, op("add", remainder, b), remainder)
