"""Spares the division where a dividend is within a period of its remainder, as a neighbour's is."""

from typing import Any

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.ir import BOOL, Type, Value


class SparingBuilder(Builder):
    """A 64-bit division is slow on a CPU, has no vector form, and is a subroutine on a GPU."""

    def effect(self, op: str, result: Type, *args: Value, detail: Any = None) -> Value:
        if op != "rem" or result.with_lanes(1) != ir.I64 or not _may_be_near(*args):
            return super().effect(op, result, *args, detail=detail)
        (a, b), remainder, do = args, ir.Variable(result), self.op
        lowered = do("sub", a, b)
        near = do("and", do("lt", 0, b), do("and", do("lt", do("neg", b), a), do("lt", lowered, b)))
        self.assign(remainder, do("select", do("lt", a, b), a, lowered))
        with self.when(do("not", do("all", near, to=BOOL) if result.lanes > 1 else near)):
            self.assign(remainder, super().effect(op, result, *args))
        return self.read(remainder)


def _may_be_near(dividend: Value, divisor: Value) -> bool:
    """A product is seldom so, and a scalar's constant divisor becomes a multiplication."""
    is_sum = dividend.op in ("add", "sub") and all(x.op != "mul" for x in dividend.args)
    return is_sum and divisor.op != "constant"
