"""Recognises counts. One that moves in small steps would take years to overflow."""

from collections import defaultdict
from functools import cached_property

from hetero.compiler import ir
from hetero.compiler.exactness.marks import Known

_STEP = 256
_START = 2**62


class Counts:
    def __init__(self, body: ir.Body) -> None:
        self._body = body
        self._counts: set[ir.Value | ir.Variable] = set()

    def includes(self, value: ir.Value) -> bool:
        """Whether an int64 is a moderate number plus small steps, on every path."""
        seen: set[ir.Value | ir.Variable] = set()
        pending: list[ir.Value | ir.Variable] = [value]
        while pending:
            if (current := pending.pop()) in seen or current in self._counts:
                continue
            seen.add(current)
            if (sources := self._sources(current)) is None:
                return False
            pending += sources
        self._counts |= seen
        return True

    def _sources(self, value: ir.Value | ir.Variable) -> list[ir.Value | ir.Variable] | None:
        if isinstance(value, ir.Variable):
            return [*self._assigned[value]]
        if value in self._moderate or _is_small(value, _START):
            return []
        match value.op, value.args:
            case "read", _:
                return [value.detail]
            case "select", (_, a, b):
                return [a, b]
            case "add" | "sub", (a, b) if _is_small(a, _STEP) or _is_small(b, _STEP):
                return [a, b]
        return None

    @cached_property
    def _assigned(self) -> dict[ir.Variable, list[ir.Value]]:
        assigned = defaultdict(list)
        for statement in ir.walk(self._body):
            if isinstance(statement, ir.Assign):
                assigned[statement.variable].append(statement.value)
        return assigned

    @cached_property
    def _moderate(self) -> set[ir.Value]:
        marks = (x for x in ir.walk(self._body) if isinstance(x, ir.Value))
        return {x.args[0] for x in marks if isinstance(x.detail, Known)}


def _is_small(value: ir.Value, limit: int) -> bool:
    match value.op, value.args:
        case "constant", _:
            return abs(int(value.detail)) <= limit
        case "cast", (source,):
            return source.type.kind != "f" and 2**source.type.bits <= limit
        case "select", (_, a, b):
            return a.op == b.op == "constant" and _is_small(a, limit) and _is_small(b, limit)
        case "and", (_, ir.Value("constant") as mask):
            return bool(0 <= mask.detail <= limit)
    return False
