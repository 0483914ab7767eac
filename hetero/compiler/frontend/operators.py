"""Python's operators on numbers, as IR."""

from typing import Any

import numpy as np

from hetero.compiler import faults
from hetero.compiler.frontend import calls, expansions, integers, looseness, marking
from hetero.compiler.frontend.casts import cast, number, parts, parts_as
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Number, Refusal, kind_of
from hetero.compiler.ir import I64, U64, Value
from hetero.compiler.notes import RESULT, Note
from hetero.compiler.source import position
from hetero.language import arithmetic, functions, promotion
from hetero.language.promotion import (
    BOOLEAN,
    COMPLEX,
    INTEGER,
    REAL,
    WEAK,
    Kind,
    LargeInt,
    common,
    component,
    concrete,
    describe,
    operation,
    rank,
)
from hetero.language.python_ints import limits

_EXACT_FLOATS = 2**53
_PLAIN = {"+": "add", "-": "sub", "*": "mul", "/": "div", "&": "and", "|": "or", "^": "xor"}
_LOGICAL = _PLAIN | {"+": "or", "*": "and"}


def binary(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    """`left SYMBOL right`, for an arithmetic or bitwise operator."""
    if (constant := integers.folded(t, symbol, left, right)) is not None:
        return constant
    left, right = _floated(left, right, symbol), _floated(right, left, symbol)
    kinds = integers.operand_kind(left), integers.operand_kind(right)
    if symbol == "**" and kinds[0] in (int, bool) and type(right) is int and right < 0:
        left = cast(t, left, float)  # as in 2**-32; only a constant exponent can decide the type
        assert t.frame.node
        t.notes.append(Note(t.frame.path, (position(t.frame.node), "after"), RESULT, float))
        kinds = float, int
    if symbol == "%" and type(right) is int and right == 2**64 and kinds[0] in (int, LargeInt):
        return binary(t, "&", left, right - 1)
    kind = calls.evaluate_static(operation, symbol, *kinds)
    level = looseness.level_of(kind, left, right)
    if level and kind is np.bool and symbol == "+":
        raise _ambiguous("+", "Convert them with int(), or use `or`")
    if symbol == "**":
        result = _power(t, left, right, kind)
    elif rank(kind) == INTEGER and (level or kind in WEAK):
        result = integers.exact(t, symbol, left, right, kind)
    else:
        result = _numpys(t, symbol, left, right, kind)
    return looseness.with_level(t, result, level)


def _numpys(t: Tracer, symbol: str, left: Any, right: Any, kind: Kind) -> Any:
    if rank(kind) == COMPLEX:
        return _complex(t, symbol, left, right, kind)
    (a,), (b,) = parts_as(t, left, kind), parts_as(t, right, kind)
    if rank(kind) == INTEGER:
        return number(kind, integers.wrapping(t.ir, symbol, a, b))
    if symbol in _PLAIN:
        return number(kind, t.ir.op((_LOGICAL if rank(kind) == BOOLEAN else _PLAIN)[symbol], a, b))
    expansion = expansions.float_remainder if symbol == "%" else expansions.float_quotient
    operands = [number(concrete(kind), x) for x in (a, b)]
    return cast(t, calls.call(t, expansion, operands), kind)


def _ambiguous(symbol: str, remedy: str) -> Refusal:
    return Refusal(
        f"A bool here is Python's on one path and NumPy's on another, and `{symbol}` means "
        f"something else for each. {remedy}"
    )


def unary(t: Tracer, symbol: str, operand: Any) -> Any:
    """`-x`, `+x` or `~x`."""
    kind = integers.operand_kind(operand)
    kind, level = int if kind is bool else kind, looseness.level_of(kind, operand)
    if (rank(kind) > INTEGER) if symbol == "~" else (kind is np.bool):
        raise Refusal(f"`{symbol}` is not defined for a {describe(kind)}. Cast it first")
    if level and kind is np.bool:
        raise _ambiguous("~", "Use `not`")
    if symbol == "+":
        result = cast(t, operand, kind)
    elif rank(kind) == INTEGER and (level or kind in WEAK):
        result = integers.negated(t, symbol, operand, kind)
    else:
        name = "neg" if symbol == "-" else "not"
        result = number(kind, *(t.ir.op(name, x) for x in parts_as(t, operand, kind)))
    return looseness.with_level(t, result, level)


def absolute(t: Tracer, operand: Any) -> Any:
    kind = int if kind_of(operand) is bool else kind_of(operand)
    if rank(kind) == COMPLEX:
        return calls.call(t, functions.complex_magnitude, [operand])
    (x,) = parts_as(t, operand, kind)
    if kind is int:
        marking.within(t, x, 1 - 2**63, 2**63 - 1, faults.inexact_site(int))
    if x.type.kind == "i":
        x = t.ir.op("select", t.ir.op("lt", x, 0), t.ir.op("neg", x), x)
    result = number(kind, t.ir.op("abs", x) if x.type.kind == "f" else x)
    return looseness.with_level(t, result, looseness.level_of(kind, operand))


def comparison(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    """The same as `compare`, as the kind of bool that Python gives."""
    kind = promotion.comparison(*map(integers.operand_kind, (left, right)))
    result = number(kind, compare(t, symbol, left, right))
    return looseness.with_level(t, result, looseness.level_of(kind, left, right))


def compare(t: Tracer, symbol: str, left: Any, right: Any) -> Value:
    """`left SYMBOL right`, for one of the six comparisons."""
    if symbol in (">", ">="):
        symbol, left, right = symbol.replace(">", "<"), right, left
    op = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le"}[symbol]
    left, right = _floated(left, right, symbol), _floated(right, left, symbol)
    kind = common(kind_of(left), kind_of(right))
    if max(rank(kind_of(left)), rank(kind_of(right))) <= INTEGER:
        return _compare_integers(t, op, left, right, kind)
    if rank(kind) == COMPLEX and op in ("lt", "le"):
        raise Refusal("Complex numbers have no order. Compare .real, .imag or abs()")
    if kind in WEAK:
        _require_distinct(t, left, right)
        _require_distinct(t, right, left)
    pairs = zip(parts_as(t, left, kind), parts_as(t, right, kind), strict=True)
    first, *others = (t.ir.op(op, a, b) for a, b in pairs)
    return t.ir.op("and" if op == "eq" else "or", first, others[0]) if others else first


def _floated(value: Any, other: Any, symbol: str) -> Any:
    """A Python int too large for int64 is still weak beside a float."""
    large = type(value) is int and 63 < value.bit_length() < 1024
    return float(value) if large and (symbol == "/" or _rank(other) >= REAL) else value


def _rank(value: Any) -> int:
    return rank(integers.operand_kind(value))


def _require_distinct(t: Tracer, whole: Any, other: Any) -> None:
    """Python compares an int and a float exactly. Floats agree, unless the int rounds to that."""
    if _rank(whole) != INTEGER or (not isinstance(other, Number) and abs(other) < _EXACT_FLOATS):
        return
    op, (n,), (rounded,) = t.ir.op, parts(t, whole), parts_as(t, whole, float)
    held = op("select", op("lt", rounded, float(limits(kind_of(whole))[1])), rounded, 0.0)
    doubt = op("and", op("eq", rounded, parts(t, other)[0]), op("ne", t.ir.cast(held, n.type), n))
    low = -_EXACT_FLOATS if n.type == I64 else 0
    marking.within(t, n, low, _EXACT_FLOATS, faults.COMPARISON_SITE, doubt)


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
    if kind_of(value) not in (int, LargeInt) or concrete(kind) is concrete(kind_of(value)):
        return True
    return isinstance(value, int) and limits(kind)[0] <= value <= limits(kind)[1]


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
    if kind not in WEAK:
        base = looseness.with_level(
            t, cast(t, base, kind), looseness.level_of(kind, base, exponent)
        )
    if kind not in WEAK or kind_of(exponent) is bool:
        exponent = cast(t, exponent, int if kind in WEAK else kind)
    if isinstance(exponent, Number):
        marking.holds(t, compare(t, ">=", exponent, 0), faults.POWER_SITE)
        if type(base) is int and base == 2:
            return binary(t, "<<", 1, exponent)
        operands = [cast(t, side, kind) for side in (base, exponent)]
        return calls.call(t, expansions.integer_power, operands)
    if exponent < 0:
        raise Refusal("An integer can't be raised to a negative power. Make the base a float")
    result = kind(1)
    for bit in format(exponent, "b"):
        result = binary(t, "*", result, result)
        result = binary(t, "*", result, base) if bit == "1" else result
    return result
