"""What the front end says about integers. Each is the `detail` of a value whose op is "mark".

Nothing uses such a value, so a mark keeps no branch from becoming a select. One that may fail has
a fault's key and a bool first among its arguments, and counts only where the bool is true.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.notes import Meeting, Path

Scalars: TypeAlias = tuple[Any, ...] | None


class Mask(NamedTuple):
    """The right side of an `&` or a `%`, which the launch's scalars decide."""

    symbol: str
    value: ir.Value

    def passes_high_bits(self, builder: Builder, scalars: Scalars = None) -> ir.Value:
        """Whether the result depends on all of the left side; a constant, given the scalars."""
        op, mask = builder.op, _rebuilt(builder, self.value, scalars, {})
        if self.symbol == "&":
            return op("lt", mask, 0)
        return op("or", op("le", mask, 0), op("ne", op("and", mask, op("sub", mask, 1)), 0))


Demand: TypeAlias = tuple[Mask, ...] | None
"""When a value's high bits matter: if one of these masks lets them pass; or, for None, always."""


@dataclass(eq=False)
class Fits:
    """(key, when, result, *operands): `op` must not wrap, unless only the low bits are used.

    `op` is add, sub, mul, shl, cast, or "never" for a result that is known not to fit.
    """

    op: str
    site: int | None
    """None in fast mode."""
    place: tuple[Path, Meeting]
    demand: Demand = None


class Within(NamedTuple):
    """(key, when, value): the value must be from `low` to `high`."""

    low: int
    high: int
    site: int


class Known(NamedTuple):
    """(value): the value is always from `low` to `high`."""

    low: int
    high: int


class Needed(NamedTuple):
    """(value): its high bits matter, whatever becomes of it."""


class Remainder(NamedTuple):
    """(result, dividend, divisor): a `%` of Python ints."""


def place(builder: Builder, detail: object, *args: ir.Value) -> None:
    """Add a mark to the body. It does not count towards a kernel's size."""
    builder.body.append(ir.Value("mark", ir.BOOL, args, detail, builder.span))


def may_fail(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Value) and isinstance(statement.detail, Fits | Within)


def _rebuilt(
    builder: Builder, value: ir.Value, scalars: Scalars, done: dict[ir.Value, ir.Value]
) -> ir.Value:
    if value.op == "scalar" and scalars is not None:
        return builder.constant(scalars[value.detail], value.type)
    if value.args and value not in done:
        args = [_rebuilt(builder, arg, scalars, done) for arg in value.args]
        done[value] = builder.op(value.op, *args, to=value.type)
    return done.get(value, value)
