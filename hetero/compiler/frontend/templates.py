"""The math library's functions, traced once for each type and then copied into every kernel.

Tracing one takes some thousand steps of Python's syntax. A copy takes one step for each operation,
and still folds and shares them, as it goes through the builder.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.frontend.casts import number
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Number
from hetero.language import mathlib
from hetero.language.mathlib.special import SPECIAL
from hetero.language.types import Function

LIBRARY = {*mathlib.REAL.values(), *mathlib.COMPLEX.values(), *SPECIAL.values()}


class _Template(NamedTuple):
    parameters: list[ir.Value]
    body: ir.Body
    result: Any


_templates: dict[Any, _Template] = {}


def applies(function: Function, arguments: Sequence[Any]) -> bool:
    """Constants, and a value that is given twice, would decide some branches."""
    if function not in LIBRARY or not all(type(x) is Number for x in arguments):
        return False
    values = [part for x in arguments for part in x.parts]
    return len(set(values)) == len(values) and all(x.op != "constant" for x in values)


def copied(
    t: Tracer, function: Function, arguments: Sequence[Number], inline: Callable[[Any], Any]
) -> Any:
    """The result of a call. `inline` traces it, for some arguments."""
    key = function, tuple(x.kind for x in arguments), frozenset(t.native_math)
    if key not in _templates:
        _templates[key] = _traced(t, arguments, inline)
    parameters, body, result = _templates[key]
    copy = _Copy(t.ir, dict(zip(parameters, [v for x in arguments for v in x.parts], strict=True)))
    copy.body(body)
    return copy.result(result)


def _traced(t: Tracer, arguments: Sequence[Number], inline: Callable[[Any], Any]) -> _Template:
    """Without checks or notes: the library is trusted, and an interpreter calls it as it is."""
    blanks = [
        Number(x.kind, tuple(ir.Value("scalar", part.type) for part in x.parts)) for x in arguments
    ]
    outer, notes = (t.ir, t.checked), len(t.notes)
    t.ir, t.checked = Builder(), False
    try:
        result = inline(blanks)
        return _Template([part for x in blanks for part in x.parts], t.ir.body, result)
    finally:
        t.ir, t.checked = outer
        del t.notes[notes:]


class _Copy:
    def __init__(self, builder: Builder, values: dict[ir.Value, ir.Value]) -> None:
        self._ir, self._values = builder, values
        self._names: dict[Any, Any] = {}
        """The copy's own variables and labels."""

    def result(self, old: Any) -> Any:
        if isinstance(old, tuple):
            return tuple(map(self.result, old))
        return number(old.kind, *map(self._value, old.parts)) if type(old) is Number else old

    def body(self, body: ir.Body) -> None:
        builder = self._ir
        for statement in body:
            match statement:
                case ir.Value("mark"):
                    pass
                case ir.Value("read"):
                    self._values[statement] = builder.read(self._variable(statement.detail))
                case ir.Value(op, type_, args, detail):
                    operands = map(self._value, args)
                    self._values[statement] = builder.op(op, *operands, to=type_, detail=detail)
                case ir.Assign(variable, value):
                    builder.assign(self._variable(variable), self._value(value))
                case ir.If(condition, then, otherwise, rare):
                    arms = self._nested(then), self._nested(otherwise)
                    builder.emit(ir.If(self._value(condition), *arms, rare))
                case ir.Block(label, inner, results):
                    own = self._names[label] = ir.Label()
                    variables = tuple(map(self._variable, results))
                    builder.emit(ir.Block(own, self._nested(inner), variables))
                case ir.Loop(inner):
                    builder.emit(ir.Loop(self._nested(inner)))
                case ir.Exit(label):
                    builder.emit(ir.Exit(self._names[label]))
                case _:
                    raise AssertionError(f"The math library has no {type(statement).__name__}")

    def _nested(self, body: ir.Body) -> ir.Body:
        with self._ir.inside() as copy:
            self.body(body)
        return copy

    def _value(self, old: ir.Value) -> ir.Value:
        if old.op == "constant":
            return self._ir.constant(old.detail, old.type)
        return self._values[old]

    def _variable(self, old: ir.Variable) -> ir.Variable:
        variable: ir.Variable = self._names.setdefault(old, ir.Variable(old.type))
        return variable
