"""Operators on integers: NumPy's, which wrap, and Python's, which are exact or else an error."""

from typing import Any

from hetero.compiler import faults
from hetero.compiler.builder import Builder
from hetero.compiler.division import divide
from hetero.compiler.exactness import marks
from hetero.compiler.frontend import marking
from hetero.compiler.frontend.casts import number, parts, parts_as
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Number, kind_of, machine_type
from hetero.compiler.ir import I64, U64, Type, Value
from hetero.language.promotion import WEAK, Kind, LargeInt
from hetero.language.python_ints import RING, exactly, kind_of_int, limits, low_bits

_OPS = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor"}


def folded(t: Tracer, symbol: str, left: Any, right: Any) -> int | None:
    """An operator on constant Python ints, of any size."""
    if symbol == "/" or not all(type(x) in (int, bool, LargeInt) for x in (left, right)):
        return None
    result = exactly(symbol, left, right)
    if result is not None and not all(map(_is_int64, (left, right, result))):
        marking.note(t, "constant")
    return result


def _is_int64(constant: int) -> bool:
    return type(constant) is not LargeInt and -(2**63) <= constant < 2**63


def operand_kind(value: Any) -> Kind:
    """Like `kind_of`, but an int of any size will do: its low bits may be all that counts."""
    return kind_of_int(value) if type(value) is int else kind_of(value)


def wrapping(builder: Builder, symbol: str, a: Value, b: Value) -> Value:
    """NumPy's operator."""
    if symbol in _OPS:
        return builder.op(_OPS[symbol], a, b)
    if symbol in ("<<", ">>"):
        return _shift(builder, symbol, a, b)
    return divide(builder, a, b)[symbol == "%"]


def exact(t: Tracer, symbol: str, left: Any, right: Any, kind: Kind) -> Any:
    """Python's operator, for Python ints or for loose ones of `kind`."""
    op, site = t.ir.op, faults.inexact_site(kind)
    if kind not in WEAK:
        marking.note(t, "checked")
    if symbol == "&" and kind is LargeInt:
        return _masked(t, left, right)
    a = operand(t, left, kind, ring=symbol in RING)
    if symbol in ("<<", ">>"):
        (b,) = parts_as(t, right, kind if kind not in WEAK else _count_kind(right))
        marking.holds(t, op("le", 0, b), faults.SHIFT_SITE)
        b = t.ir.cast(b, a.type)
    else:
        b = operand(t, right, kind, ring=symbol in RING)
    if symbol in ("//", "%"):
        marking.holds(t, op("ne", b, 0), faults.DIVISION_SITE)
    if symbol == "//" and a.type.kind == "i":
        marking.holds(t, op("or", op("ne", b, -1), op("ne", a, limits(kind)[0])), site)
    result = wrapping(t.ir, symbol, a, b)
    if symbol in ("+", "-", "*", "<<"):
        result = marking.fits(t, _OPS.get(symbol, "shl"), site, result, a, b)
    if symbol == "%" and b.op != "constant":
        marks.place(t.ir, marks.Remainder(), result, a, b)
    shortened = symbol == ">>" and b.op == "constant" and b.detail > 0
    if kind is LargeInt and (shortened or (symbol == "%" and operand_kind(right) is not kind)):
        return _signed(t, result)
    return number(kind, result)


def operand(t: Tracer, value: Any, kind: Kind, *, ring: bool = True) -> Value:
    """An operand as `kind` holds it. A Python int that does not fit has overflowed."""
    site, (low, high) = faults.inexact_site(kind), limits(kind)
    if kind in WEAK and ring and isinstance(value, int) and not low <= value <= high:
        return marking.fits(t, "never", site, parts(t, low_bits(kind, value))[0])
    if kind is LargeInt and isinstance(value, Number) and value.kind is int:
        return marking.fits(t, "cast", site, t.ir.cast(value.parts[0], U64), *value.parts)
    return parts_as(t, value, kind)[0]


def negated(t: Tracer, symbol: str, value: Any, kind: Kind) -> Any:
    """Python's `-x` or `~x`."""
    if isinstance(value, int):
        if not all(map(_is_int64, (value, -value))):
            marking.note(t, "constant")
        return -value if symbol == "-" else -value - 1
    if kind not in WEAK:
        marking.note(t, "checked")
    (x,), site = parts_as(t, value, kind), faults.inexact_site(kind)
    if symbol == "-":
        zero = t.ir.constant(0, x.type)
        return number(kind, marking.fits(t, "sub", site, t.ir.op("neg", x), zero, x))
    result = t.ir.op("not", x)
    return number(kind, result if x.type.kind == "i" else marking.fits(t, "never", site, result))


def to_int(t: Tracer, value: Any) -> Any:
    """`int(value)`."""
    source = operand_kind(value)
    if isinstance(value, int) and source is int:
        return value
    if machine_type(source) != U64:
        return number(int, *parts_as(t, value, int))
    (x,), site = parts(t, value), faults.overflow_site(int, source)
    return number(int, marking.fits(t, "cast", site, t.ir.cast(x, I64), x))


def _count_kind(count: Any) -> Kind:
    return LargeInt if kind_of(count) is LargeInt else int


def _masked(t: Tracer, left: Any, right: Any) -> Any:
    """An `&` with a `LargeInt`. That has no high bits, so the other side's don't count."""
    large, other = (right, left) if operand_kind(right) is LargeInt else (left, right)
    is_short = isinstance(other, int) and 0 <= other < 2**63
    if operand_kind(other) is not LargeInt and not is_short:
        marking.needed(t, parts(t, large)[0])
    sides = [low_bits(LargeInt, x) if isinstance(x, int) else x for x in (left, right)]
    result = t.ir.op("and", *(t.ir.cast(parts(t, x)[0], U64) for x in sides))
    return (
        _signed(t, result) if is_short and type(other) is not LargeInt else number(LargeInt, result)
    )


def _signed(t: Tracer, result: Value) -> Any:
    """A result that is sure to fit an `int`, from which it is safe to subtract."""
    marking.note(t, "signed")
    return number(int, t.ir.cast(result, I64))


def _shift(builder: Builder, symbol: str, x: Value, count: Value) -> Value:
    op, last = builder.op, x.type.bits - 1
    inside = op("le", builder.cast(count, Type("u", x.type.bits)), last)
    if symbol == ">>" and x.type.kind == "i":
        return op("shr", x, op("select", inside, count, builder.constant(last, x.type)))
    shifted = op("shl" if symbol == "<<" else "shr", x, op("and", count, last))
    return op("select", inside, shifted, builder.constant(0, x.type))
