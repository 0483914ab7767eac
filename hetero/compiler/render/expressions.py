"""The C for one operation.

Integers live in unsigned C types, whose arithmetic wraps as the IR's does. They are read as signed
only by the operations that care.
"""

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hetero.compiler.ir import Type
from hetero.compiler.render.dialect import STANDARD_OPERATIONS, Dialect
from hetero.errors import KernelError

Operand = tuple[str, Type]
"""The text of an expression that needs no parentheses, and its type."""

_SIGN_MATTERS = frozenset({"quot", "rem", "shr", "lt", "le", "cast", "atomic_min", "atomic_max"})


def held_as(type_: Type) -> Type:
    """The type of the C variable that holds a value."""
    return Type("u", type_.bits, type_.lanes) if type_.kind == "i" else type_


class Expressions:
    """Fills in a dialect's templates."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._spelling = functools.cache(self._look_up)

    def type_name(self, type_: Type) -> str:
        if type_.lanes == 1:
            return self._dialect.types[f"{type_.kind}{type_.bits}"]
        lane = Type("i", 32) if type_.kind == "b" else type_.with_lanes(1)
        return self._dialect.vector.format(type=self.type_name(lane), lanes=type_.lanes)

    def constant(self, number: Any, type_: Type) -> str:
        if type_.lanes > 1:
            lane = type_.with_lanes(1)
            return f"({self.operation('broadcast', type_, [(self.constant(number, lane), lane)])})"
        if type_.kind == "b":
            return "true" if number else "false"
        if type_.kind != "f":
            return f"({self.type_name(held_as(type_))}){int(number) % (1 << type_.bits)}u"
        if math.isfinite(number):
            digits = re.sub(r"\.?0*p", "p", float(number).hex()) + "f" * (type_.bits == 32)
            return f"({digits})" if digits.startswith("-") else digits
        word = Type("u", type_.bits)
        pattern = self.constant(np.asarray(number, type_.dtype).view(word.dtype), word)
        return self.operation("bitcast", type_, [(pattern, word)])

    def operation(self, op: str, result: Type, operands: Sequence[Operand], **details: str) -> str:
        """An expression of the type that `result` is held as; `details` are further fields."""
        if op in ("cast", "bitcast") and held_as(operands[0][1]) == held_as(result):
            return operands[0][0]
        signs = op in _SIGN_MATTERS
        texts = [
            self._change_sign(text, type_) if signs and type_.kind == "i" else text
            for text, type_ in operands
        ]
        source = operands[-1][1] if operands else result
        if not signs:
            source, result = held_as(source), held_as(result)
        template, fields = self._spelling(op, result, source)
        text = template.format(*texts, arguments=", ".join(texts), **fields, **details)
        return self._change_sign(text, held_as(result)) if result.kind == "i" else text

    def offset(self, operand: Operand) -> Operand:
        """An offset as a subscript. It is signed: lane 0 of a masked vector may lie before 0."""
        text, type_ = operand
        return self._change_sign(text, type_), held_as(type_)

    def _change_sign(self, text: str, to: Type) -> str:
        template, fields = self._spelling("change_sign", to, to)
        return template.format(text, **fields)

    def _look_up(self, op: str, result: Type, source: Type) -> tuple[str, dict[str, object]]:
        """An operation's template, and the fields that follow from its types."""
        dialect, lanes = self._dialect, max(result.lanes, source.lanes)
        tables = [dialect.operations, STANDARD_OPERATIONS]
        if lanes > 1:
            tables.insert(0, dialect.vector_operations)
        keys = f"{op}.{source.kind}{source.bits}", f"{op}.{source.kind}", op
        templates = [table[key] for table in tables for key in keys if key in table]
        if not templates:
            raise KernelError(f"This device's dialect of C has no template for {op!r}.")
        return templates[0], {
            "type": self.type_name(result),
            "source": self.type_name(source),
            "signed": self.type_name(Type("i", 32 if result.kind == "b" else result.bits, lanes)),
            "lanes": lanes,
            "lane_numbers": ", ".join(map(str, range(lanes))),
            "f": dialect.float32_suffix if result.bits == 32 else "",
        }
