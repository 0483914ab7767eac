"""Python's floored division, spelled in the IR's truncating one, and recognised there again."""

from typing import Literal, NamedTuple

from hetero.compiler.builder import Builder
from hetero.compiler.ir import I64, Value


def divide(builder: Builder, a: Value, b: Value) -> tuple[Value, Value]:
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


class Division(NamedTuple):
    symbol: Literal["//", "%"]
    dividend: Value
    divisor: Value


def division_in(value: Value) -> Division | None:
    """The division that an int64 is the result of, wherever the divisor is positive."""
    if value.type != I64:
        return None
    match value.op, value.args:
        case "shr", (a, Value("constant") as count) if count.detail < 62:
            return Division("//", a, _constant(1 << int(count.detail)))
        case "and", (a, Value("constant") as mask) if 0 < mask.detail < 2**62:
            period = int(mask.detail) + 1
            return Division("%", a, _constant(period)) if period.bit_count() == 1 else None
        case "select", (test, Value("add") as raised, Value("rem") as remainder):
            if (b := _divisor(test, remainder)) and set(raised.args) == {remainder, b}:
                return Division("%", remainder.args[0], b)
        case "sub", (Value("quot") as quotient, Value("cast", args=(test,))):
            match test:
                case Value(args=(Value(args=(Value("rem") as remainder, _)), _)):
                    if remainder.args == quotient.args and (b := _divisor(test, remainder)):
                        return Division("//", quotient.args[0], b)
        case "select", (Value("eq", args=(b, Value("constant") as c)), _, usual) if c.detail <= 0:
            found = division_in(usual)
            return found if found and found.divisor is b else None
    return None


def _divisor(test: Value, remainder: Value) -> Value | None:
    """The divisor, if `test` is that of `divide` for a quotient that was rounded up."""
    match test:
        case Value(
            "and",
            args=(
                Value("ne", args=(same, Value("constant", detail=0))),
                Value("lt", args=(Value("xor", args=(again, b)), Value("constant", detail=0))),
            ),
        ) if same is again is remainder:
            safe = remainder.args[1]
            return b if safe is b or (safe.op == "select" and safe.args[2] is b) else None
    return None


def _constant(number: int) -> Value:
    return Value("constant", I64, (), I64.dtype.type(number))
