"""The front end as the machine on which dual numbers do their arithmetic."""

import sys
from dataclasses import dataclass
from typing import Any

from hetero.compiler.frontend import calls, names, operators
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Intrinsic, Refusal, is_number, kind_of
from hetero.language.derivatives import duals, operations
from hetero.language.derivatives.duals import Dual
from hetero.language.promotion import Kind
from hetero.language.types import Function


@dataclass(frozen=True, eq=False)
class TracingMachine:
    t: Tracer

    @property
    def arrays(self) -> Any:
        return self.t.arrays

    def call(self, function: Function, *arguments: Any) -> Any:
        """The interpreter makes these calls with no notes, so they must leave none."""
        notes = len(self.t.notes)
        result = calls.call(self.t, function, arguments)
        del self.t.notes[notes:]
        return result

    def binary(self, symbol: str, left: Any, right: Any) -> Any:
        if type(left) is Dual or type(right) is Dual:
            return operations.binary(symbol, left, right)
        return operators.binary(self.t, symbol, left, right)

    def unary(self, symbol: str, operand: Any) -> Any:
        value = operators.unary(self.t, symbol, duals.plain(operand))  # which refuses `~`
        if type(operand) is not Dual:
            return value
        return -operand if symbol == "-" else operand

    def attribute(self, number: Any, name: str) -> Any:
        if type(number) is not Dual:
            return names.attribute(self.t, number, name)
        if name in ("real", "imag"):
            return getattr(number, name)
        if name == "conjugate":
            return Intrinsic(_conjugate, number)
        if name == "view":
            raise Refusal("A number's bits have no derivative. Take `ht.stop_gradient` of it first")
        return names.attribute(self.t, duals.plain(number), name)

    def kind(self, plain: Any) -> Kind | None:
        return kind_of(plain) if is_number(plain) else None

    def room(self, length: Any) -> int:
        return int(min(self.arrays.w.bounds.room(length), sys.maxsize))

    def samples(self, array: Any) -> list[Any]:
        view, flow = self.arrays.view(array), self.arrays.w.flow
        return [flow.any_of(flow.trial(view.shape, view.at).form)]


def machine(t: Tracer) -> TracingMachine:
    return TracingMachine(t)


def _conjugate(t: Tracer, z: Dual) -> Any:
    return z.conjugate()
