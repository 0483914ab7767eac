"""Keeps LLVM from seeing that a vector merges the bits of two others by a constant mask.

Up to version 22 it makes one AVX-512 instruction of such a merge and a select, and can give that
the wrong truth table (llvm-project#157929). `copysign` is such a merge, and so is setting a field.
"""

from typing import Any

from hetero.compiler.builder import Builder
from hetero.compiler.ir import I64, Type, Value


class VeilingBuilder(Builder):
    def effect(self, op: str, result: Type, *args: Value, detail: Any = None) -> Value:
        is_vector = result.lanes > 1 and result.kind in "iu"
        if op in ("or", "xor", "add") and is_vector and _merges(*args):
            zero = self.cast(self.op("shr", self.effect("group", I64), 63), result.with_lanes(1))
            args = (
                args[0],
                super().effect("xor", result, args[1], self.broadcast(zero, result.lanes)),
            )
        return super().effect(op, result, *args, detail=detail)


def _merges(a: Value, b: Value) -> bool:
    """Whether they are the operands of `(x & m) | (y & ~m)`, or of `x ^ ((x ^ y) & m)`."""
    first, second = _masked(a), _masked(b)
    return bool(first and second) or any(
        inner and inner.op == "xor" and outer in inner.args
        for inner, outer in ((first, b), (second, a))
    )


def _masked(value: Value) -> Value | None:
    """What a value is made of, by clearing constant bits."""
    if value.op in ("bitcast", "cast"):
        return _masked(value.args[0])
    if value.op == "abs":
        return value.args[0]
    if value.op == "and":
        for mask, bits in (value.args, value.args[::-1]):
            if mask.op == "broadcast" and mask.args[0].op == "constant":
                return bits
    return None
