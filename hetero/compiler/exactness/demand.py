"""Finds the integers of which only the low bits are used. For those, wrapping is Python's value."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from hetero.compiler import ir
from hetero.compiler.exactness.marks import Demand, Fits, Mask, Needed, Remainder, Within
from hetero.compiler.notes import Note

_RING = frozenset({"add", "sub", "mul", "neg", "not", "and", "or", "xor", "cast"})
_DEEPEST_MASK = 12


def settle_demands(body: ir.Body) -> list[Note]:
    """Fill in the demand of each `Fits`. The notes tell an interpreter where it may wrap."""
    statements = list(ir.walk(body))
    marks = [x for x in statements if type(x) is ir.Value and isinstance(x.detail, Fits)]
    if not marks:
        return []
    demands, places = _Demands(statements).found, dict[Any, Demand]()
    for mark in marks:
        fits = mark.detail
        places[fits.place] = _either(places.get(fits.place, ()), demands.get(mark.args[2], ()))
    for mark in marks:
        mark.detail.demand = places[mark.detail.place]
    return [Note(path, at, "wraps", x) for (path, at), x in places.items() if x is not None]


def _either(a: Demand, b: Demand) -> Demand:
    return None if a is None or b is None else tuple(dict.fromkeys(a + b))


class _Demands:
    """Works back from the effects. What it never reaches is dead."""

    def __init__(self, statements: list[ir.Statement]) -> None:
        self.found: dict[ir.Value | ir.Variable, Demand] = {}
        self._assigned: dict[ir.Variable, list[ir.Value]] = defaultdict(list)
        self._remainders: dict[ir.Value, tuple[ir.Value, ...]] = {}
        pending: list[tuple[Any, Demand]] = []
        for statement in statements:
            match statement:
                case ir.Assign(variable, value):
                    self._assigned[variable].append(value)
                case ir.Value(detail=Remainder(), args=(result, *operands)):
                    self._remainders[result] = tuple(operands)
                case ir.Value(detail=detail) if not (
                    isinstance(detail, Needed | Within) or ir.writes(statement)
                ):
                    pass
                case _:
                    pending += [(value, None) for value in ir.operands(statement)]
        while pending:
            value, demand = pending.pop()
            wider = _either(self.found.get(value, ()), demand)
            if value not in self.found or wider != self.found[value]:
                self.found[value] = wider
                pending += self._sources(value, wider)

    def _sources(self, value: Any, demand: Demand) -> Iterator[tuple[Any, Demand]]:
        """What a value is made from, and how much of each is needed."""
        if isinstance(value, ir.Variable):
            yield from ((source, demand) for source in self._assigned[value])
        elif value.op == "read":
            yield value.detail, demand
        elif value.type.kind not in "iu":
            yield from ((arg, None) for arg in value.args)
        elif value in self._remainders and _is_fixed((operands := self._remainders[value])[1]):
            yield from zip(operands, [(Mask("%", operands[1]),), None], strict=True)
        elif value.op == "and" and any(map(_is_fixed, value.args)):
            other, mask = sorted(value.args, key=lambda x: (x.op == "constant", _is_fixed(x)))
            yield mask, demand
            yield other, demand if demand == () else _under(mask, demand)
        elif value.op in ("select", "shl"):
            whole = value.args[value.op == "shl"]
            yield from ((arg, None if arg is whole else demand) for arg in value.args)
        else:
            yield from ((arg, demand if value.op in _RING else None) for arg in value.args)


def _under(mask: ir.Value, demand: Demand) -> Demand:
    if mask.type.kind == "u":
        return ()
    if mask.op == "constant":
        return () if mask.detail >= 0 else demand
    return (Mask("&", mask),)


def _is_fixed(value: ir.Value, depth: int = _DEEPEST_MASK) -> bool:
    """Whether a short formula gives a value from the launch's scalars."""
    if value.op in ("constant", "scalar"):
        return True
    pure = bool(depth and value.args) and value.detail is None
    return pure and all(_is_fixed(arg, depth - 1) for arg in value.args)
