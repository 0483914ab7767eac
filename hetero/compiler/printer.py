"""The IR as text, for people who work on the compiler."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from hetero.compiler import ir

_PREFIXES = {ir.Value: "%", ir.Variable: "$", ir.Memory: "@", ir.Label: "L"}


def listing(function: ir.Function, marked: ir.Statement | None = None) -> str:
    """A function with one statement to a line, and an arrow at `marked`."""
    printer = _Printer(marked)
    parameters = [*map(printer.declared, function.memories), *map(_type, function.scalars)]
    lines = list(printer.lines(function.body, 1))
    accessed = dict.fromkeys(map(ir.accessed, ir.walk(function.body)))
    allocated = [f"  {printer.declared(x)}" for x in accessed if x and x.space != "global"]
    return "\n".join([f"function({', '.join(parameters)})", *allocated, *lines])


def _type(type_: ir.Type) -> str:
    scalar = "bool" if type_.kind == "b" else f"{type_.kind}{type_.bits}"
    return scalar if type_.lanes == 1 else f"{scalar}x{type_.lanes}"


class _Printer:
    def __init__(self, marked: ir.Statement | None) -> None:
        self._marked = marked
        self._names: dict[Any, str] = {}
        self._counts: Counter[type] = Counter()

    def declared(self, memory: ir.Memory) -> str:
        return f"{self._name(memory)}: {memory.space} {_type(memory.type)}[{memory.size or ''}]"

    def lines(self, body: ir.Body, depth: int) -> Iterator[str]:
        for statement in body:
            arrow = "  ←" if statement is self._marked else ""
            yield "  " * depth + self._heading(statement) + arrow
            for k, inner in enumerate(ir.bodies(statement)):
                if k and inner:
                    yield "  " * depth + "else"
                yield from self.lines(inner, depth + 1)

    def _heading(self, statement: ir.Statement) -> str:
        name, operands = self._name, [self._name(x) for x in ir.operands(statement)]
        match statement:
            case ir.Value():
                detail = [] if statement.detail is None else [name(statement.detail)]
                words = [f"{name(statement)}: {_type(statement.type)} =", statement.op, *detail]
            case ir.Assign():
                words = [name(statement.variable), "="]
            case ir.Store():
                words = ["store", name(statement.memory)]
            case ir.If(rare=True):
                words = ["if rarely"]
            case ir.Block():
                words = ["block", *map(name, (statement.label, *statement.results))]
            case ir.Exit():
                words = ["exit", name(statement.label)]
            case ir.Items():
                words = ["items", name(statement.row), name(statement.column), "to"]
            case ir.Check():
                words = [f"check #{statement.site}"]
            case _:
                words = [type(statement).__name__.lower()]
        return " ".join(words + operands)

    def _name(self, thing: Any) -> str:
        match thing:
            case ir.Value("constant"):
                return str(thing.detail)
            case ir.Value("scalar"):
                return f"scalar{thing.detail}"
        if (cls := type(thing)) not in _PREFIXES:
            return str(thing)
        if thing not in self._names:
            self._names[thing] = f"{_PREFIXES[cls]}{self._counts[cls]}"
            self._counts[cls] += 1
        return self._names[thing]
