"""Subscripts that wrap round, such as `(j + 1) % n`.

Between two wraps a remainder moves in step with its dividend, and a quotient stands still. So a CPU
takes a row in *stretches*, in each of which such a subscript is as good as one without `%`.
On a GPU, the threads that are away from the edges run a copy that has no `%` at all.
"""

from dataclasses import replace
from functools import partial, reduce
from typing import Literal

from hetero.compiler import ir
from hetero.compiler.division import Division, divide, division_in
from hetero.compiler.ir import BOOL, I64, U64, Value
from hetero.compiler.lowering.copies import substituted
from hetero.compiler.lowering.ranges import Ranges
from hetero.compiler.lowering.scalar import Lowering
from hetero.compiler.lowering.widths import gathers

_SHORTEST = 32
"""With a shorter period, most vectors would have a wrap in them."""
_MODERATE = 2**61


class Wraps:
    """The divisions in a loop's subscripts whose dividend is the column plus what is uniform."""

    def __init__(self, loop: ir.Items) -> None:
        self._wrapped = self.loop = loop
        """The loop as it is within a stretch, once `stretch` has found one."""
        self._found = {value: (x, Value("given", I64)) for value, x in _divisions(loop).items()}
        """With what to add to the dividend for a remainder, or else with the quotient."""
        self.gathers_saved = 0
        if self._found:
            changes = {
                value: Value("add", I64, (x.dividend, given)) if x.symbol == "%" else given
                for value, (x, given) in self._found.items()
            }
            self.loop = replace(loop, body=substituted(loop.body, changes))
            self.gathers_saved = gathers(loop) - gathers(self.loop)

    def stretch(self, outer: Lowering, start: Value, stop: Value) -> tuple[Value, Value]:
        """Whether there are stretches worth having, and the length of the one from `start`."""
        builder, op = outer.ir, outer.ir.op
        outer.values[self._wrapped.column] = start
        ranges = Ranges(builder, self._wrapped, outer.value, None)
        length, tests = op("sub", stop, start), []
        for division, given in self._found.values():
            span, period = ranges.of(division.dividend), ranges.of(division.divisor)
            if not span or not period:
                outer.values[given] = start
                tests.append(builder.constant(False, BOOL))
                continue
            tests += span.provided
            tests.append(op("lt", op("add", span.low, _MODERATE), 2 * _MODERATE))
            tests.append(op("lt", op("sub", period.low, _SHORTEST), _MODERATE))
            low, width, n = (builder.cast(x, I64) for x in (span.low, span.width, period.low))
            quotient, phase = divide(builder, low, n)
            outer.values[given] = op("sub", phase, low) if division.symbol == "%" else quotient
            room = op("sub", op("sub", n, phase), width)
            length = op("select", op("lt", room, length), room, length)
        length = op("select", op("lt", length, 0), 0, length)
        return reduce(partial(op, "and"), dict.fromkeys(tests)), length


def unwrapped(loop: ir.Items, outer: Lowering) -> tuple[ir.Items, Value] | None:
    """The loop with each neighbour such as `(i + 1) % n` as `i + 1`, and a test for that."""
    builder, statements = outer.ir, list(ir.walk(loop.body))
    found = {
        value: x
        for value in _in_offsets(statements)
        if value.op == "select" and (x := division_in(value)) and _is_neighbour(x)
    }
    if not found or any(isinstance(x, ir.Barrier) for x in statements):
        return None
    ranges, holds, changes = Ranges(builder, loop, outer.value, None), [], {}
    zero, most = builder.constant(0), builder.constant(_MODERATE)
    for value, (_, dividend, divisor) in found.items():
        test = builder.op("and", ranges.inside(dividend, divisor), ranges.inside(divisor, most))
        if test.op != "constant":
            holds.append(test)
            changes[value] = Value("add", I64, (dividend, zero))
    if not changes:
        return None
    copy = replace(loop, body=substituted(loop.body, changes))
    return copy, reduce(partial(builder.op, "and"), holds)


def _is_neighbour(division: Division) -> bool:
    symbol, dividend, divisor = division
    return symbol == "%" and dividend.op in ("add", "sub") and _is_long(divisor)


def _in_offsets(statements: list[ir.Statement]) -> dict[Value, None]:
    """The values from which offsets are worked out, with no load between."""
    found = dict.fromkeys(ir.operands(x)[0] for x in statements if ir.accessed(x))
    for value in reversed(statements):
        if isinstance(value, Value) and value in found and not ir.accessed(value):
            found |= dict.fromkeys(value.args)
    return {x: None for x in statements if isinstance(x, Value) and x in found}


def _divisions(loop: ir.Items) -> dict[Value, Division]:
    statements = list(ir.walk(loop.body))
    counters = {x.counter.value: x.counter for x in statements if type(x) is ir.Loop and x.counter}
    values = [x for x in statements if isinstance(x, Value)]
    in_offsets = _in_offsets(statements)

    # What is "counted" varies with inner loops, in the same way for every item.
    kinds: dict[Value, Literal["fixed", "counted", "linear", "other"]] = {loop.column: "linear"}
    found = {}

    def kinds_of(*args: Value) -> list[str]:
        return [kinds.get(arg, "fixed") for arg in args]

    for value in values:
        args, kinds[value] = kinds_of(*value.args), "other"
        if counter := counters.get(value):
            if set(kinds_of(*counter[1:])) <= {"fixed", "counted"}:
                kinds[value] = "counted"
        elif ir.accessed(value) or value.type.kind == "f":
            continue
        elif set(args) == {"fixed"}:
            kinds[value] = "fixed"
        elif value in in_offsets and (x := division_in(value)) and _is_long(x.divisor):
            if kinds_of(x.dividend, x.divisor) == ["linear", "fixed"]:
                found[value], kinds[value] = x, "linear" if x.symbol == "%" else "other"
        elif value.type in (I64, U64) and value.op in ("add", "sub") and "other" not in args:
            if "linear" not in args:
                kinds[value] = "counted"
            elif args[1] != "linear" or (value.op == "add" and args[0] != "linear"):
                kinds[value] = "linear"
    return found


def _is_long(period: Value) -> bool:
    return period.op != "constant" or bool(period.detail >= _SHORTEST)
