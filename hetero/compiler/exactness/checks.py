"""Turns a mark that may fail into checks.

Where it can, it tests that some operands are of a moderate size, which lowering then hoists out of
loops as it does subscripts. The exact test is made only of operands that fail that one.
"""

import itertools
import operator
from functools import partial, reduce

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.exactness.marks import Fits, Within
from hetero.compiler.ir import BOOL, I64, U64, Type, Value

Span = tuple[int, int]

_MODERATE = 2**61
_CORNERS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift}


def limits(type_: Type) -> Span:
    least = -(2 ** (type_.bits - 1)) if type_.kind == "i" else 0
    return least, 1 if type_.kind == "b" else least + 2**type_.bits - 1


def unwrapped(op: str, spans: list[Span]) -> Span | None:
    """Where the result of a `Fits` lies in Python, given where its operands do."""
    if op == "cast":
        return spans[0]
    if op == "never" or (op == "shl" and not 0 <= spans[1][0] <= spans[1][1] < 64):
        return None
    corners = list(itertools.starmap(_CORNERS[op], itertools.product(*spans)))
    return min(corners), max(corners)


def checks_for(mark: Value, spans: list[Span]) -> list[ir.Statement]:
    """The statements that stand for a mark. `spans` says where the operands of a `Fits` lie."""
    builder, (key, when, value, *operands) = Builder(), mark.args
    builder.span, op = mark.span, builder.op
    if isinstance(mark.detail, Within):
        windows = [(value, mark.detail.low, mark.detail.high)]
    else:
        fits: Fits = mark.detail
        if fits.demand:
            tests = (mask.passes_high_bits(builder) for mask in fits.demand)
            when = op("and", when, reduce(partial(op, "or"), tests))
        if not (windows := _exact_window(fits.op, value, operands)):
            wraps = _wraps(builder, fits.op, value, operands)
            if windows := _safe_windows(fits.op, value, operands, spans):
                when = op("and", when, wraps)
            else:
                windows = [(op("not", wraps), 1, 1)]
    always = when.op == "constant" and when.detail
    for tested, low, high in windows:
        distance = op("sub", builder.cast(tested, U64), low % 2**64)
        limit = builder.constant(high - low + 1, U64)
        builder.emit(ir.Check(distance, limit, mark.detail.site, key, None if always else when))
    return builder.body


def _exact_window(op: str, result: Value, operands: list[Value]) -> list[tuple[Value, int, int]]:
    """The range in which the one operand that varies must lie."""
    low, high = limits(result.type)
    match op, operands:
        case "cast", [x]:
            pass
        case ("add", [x, Value("constant") as c] | [Value("constant") as c, x]):
            low, high = low - int(c.detail), high - int(c.detail)
        case "sub", [x, Value("constant") as c]:
            low, high = low + int(c.detail), high + int(c.detail)
        case "sub", [Value("constant") as c, x]:
            low, high = int(c.detail) - high, int(c.detail) - low
        case ("mul", [x, Value("constant") as c] | [Value("constant") as c, x]):
            low, high = (low, high) if c.detail > 0 else (-high, -low)
            low, high = -(-low // abs(int(c.detail))), high // abs(int(c.detail))
        case "shl", [x, Value("constant") as c] if 0 <= c.detail < 64:
            low, high = -(-low >> int(c.detail)), high >> int(c.detail)
        case _:
            return []
    least, greatest = limits(x.type)
    return [(x, max(low, least), min(high, greatest))]


def _safe_windows(
    op: str, result: Value, operands: list[Value], spans: list[Span]
) -> list[tuple[Value, int, int]]:
    """Ranges within which nothing wraps."""
    if result.type != I64 or op == "never":
        return []
    sizes = [max(-low, high) for low, high in spans]
    if op in ("add", "sub"):
        tested = [result] if min(sizes) <= 2 * _MODERATE else operands
        return [(x, -_MODERATE, _MODERATE) for x in tested]
    if op == "shl":
        room = 62 - sizes[0].bit_length()
        if room >= 31:
            return [(operands[1], 0, room)]
        return [(operands[0], -(2**31), 2**31), (operands[1], 0, 31)]
    if min(sizes) <= 2**31:
        room = 2**62 // min(sizes)
        return [(operands[sizes[0] < sizes[1]], -room, room)]
    return [(x, -(2**31), 2**31) for x in dict.fromkeys(operands)]


def _wraps(builder: Builder, name: str, result: Value, operands: list[Value]) -> Value:
    op, signed = builder.op, result.type.kind == "i"
    if name == "never":
        return builder.constant(True, BOOL)
    a, b = operands
    if name == "add":
        changed = op("and", op("xor", a, result), op("xor", b, result))
        return op("lt", changed, 0) if signed else op("lt", result, a)
    if name == "sub":
        changed = op("and", op("xor", a, b), op("xor", a, result))
        return op("lt", changed, 0) if signed else op("lt", a, b)
    if name == "shl":
        inside = op("eq", count := op("and", b, result.type.bits - 1), b)
        return op("ne", op("select", inside, op("shr", result, count), 0), a)
    if result.type.bits < 64:
        a, b, result = (builder.cast(x, result.type._replace(bits=64)) for x in (a, b, result))
        return op("ne", op("mul", a, b), result)
    if not signed:
        return _exceeds_64_bits(builder, a, b)
    x, y = (builder.cast(op("select", op("lt", z, 0), op("neg", z), z), U64) for z in (a, b))
    most = op("add", builder.cast(op("lt", op("xor", a, b), 0), U64), 2**63 - 1)
    return op("or", _exceeds_64_bits(builder, x, y), op("lt", most, op("mul", x, y)))


def _exceeds_64_bits(builder: Builder, a: Value, b: Value) -> Value:
    """Whether a product of uint64 does. Dialects have no operation for its high half."""
    op = builder.op
    swap = op("lt", a, b)
    large, small = op("select", swap, b, a), op("select", swap, a, b)
    carry = op("shr", op("mul", op("and", large, 2**32 - 1), small), 32)
    upper = op("add", op("mul", op("shr", large, 32), small), carry)
    return op("le", 2**32, op("or", small, upper))
