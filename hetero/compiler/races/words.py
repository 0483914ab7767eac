"""Unsigned 64-bit values and bools whose Python operators emit IR."""

from collections.abc import Callable
from typing import Any

from hetero.compiler.builder import Builder
from hetero.compiler.ir import U64, Value


def _operator(op: str, *, swapped: bool = False) -> Callable[["Word", Any], "Word"]:
    def apply(self: "Word", other: Any) -> "Word":
        operands = self.value, _operand(other)
        return Word(self.builder, self.builder.op(op, *(operands[::-1] if swapped else operands)))

    return apply


def _operand(x: Any) -> Any:
    return x.value if isinstance(x, Word) else int(x)


class Word:
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, builder: Builder, value: Value) -> None:
        self.builder, self.value = builder, value

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __and__ = __rand__ = _operator("and")
    __or__ = __ror__ = _operator("or")
    __xor__ = _operator("xor")
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", swapped=True)
    __rshift__, __floordiv__ = _operator("shr"), _operator("quot")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]
    __lt__, __ge__ = _operator("lt"), _operator("le", swapped=True)


def word(builder: Builder, value: Value) -> Word:
    """The bits of a number."""
    if value.type.kind == "f":
        value = builder.op("bitcast", value, to=value.type._replace(kind="u"))
    return Word(builder, builder.cast(value, U64))


def where(condition: Word, a: Word, b: Word) -> Word:
    return Word(
        condition.builder, condition.builder.op("select", condition.value, a.value, b.value)
    )
