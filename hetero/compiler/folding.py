"""Works out operations on constants, and identities that keep every bit."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hetero.compiler.ir import Type, Value
from hetero.language.primitives import fma


def _quotient(a: Any, b: Any) -> Any:
    return (a - np.fmod(a, b)) // b


_EVALUATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "xor", "abs")},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le")},
    **{name: getattr(np, name) for name in ("sqrt", "floor", "ceil", "trunc", "rint")},
    "div": operator.truediv,
    "fma": fma,
    "quot": _quotient,
    "rem": np.fmod,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "shl": operator.lshift,
    "shr": operator.rshift,
}


def evaluate(op: str, result: Type, args: tuple[Value, ...]) -> Any:
    """The NumPy scalar that an operation on constants gives, or None if it is not that simple."""
    if not args or args[0].op != "constant" or result.lanes > 1:
        return None
    if any(arg.op != "constant" for arg in args):
        return None
    with np.errstate(all="ignore"):
        if op == "cast":
            return args[0].detail.astype(result.dtype)
        if op == "bitcast":
            return args[0].detail.view(result.dtype)
        if op in _EVALUATORS:
            return _EVALUATORS[op](*(arg.detail for arg in args))
    return None


def simplify(op: str, result: Type, args: tuple[Value, ...]) -> Value | None:
    """A value at hand that equals the operation, if there is one."""
    match op, args:
        case "cast" | "bitcast", (x,):
            if x.type == result:
                return x
            if x.op == op and x.args[0].type == result and _reversible(op, result, x.type):
                return x.args[0]
        case "not" | "neg", (x,) if x.op == op:
            return x.args[0]
        case "select", (condition, a, b):
            if a is b or _is(condition, 1):
                return a
            if _is(condition, 0):
                return b
            if result == condition.type and _is(a, 1) and _is(b, 0):
                return condition
        case "mul" | "div" | "quot", (a, b) if _is(b, 1):
            return a
        case "mul", (a, b) if _is(a, 1):
            return b
        case _, (a, b) if result.kind != "f":
            return _simplify_exact(op, a, b)
    return None


def _simplify_exact(op: str, a: Value, b: Value) -> Value | None:
    if op in ("and", "or") and a is b:
        return a
    if op in ("sub", "shl", "shr"):
        return a if _is(b, 0) else None
    for x, other in ((a, b), (b, a)):
        if op in ("add", "or", "xor") and _is(x, 0):
            return other
        if op in ("mul", "and") and _is(x, 0):
            return x
        if op in ("and", "or") and x.type.kind == "b" and _is(x, 1):
            return other if op == "and" else x
    return None


def _reversible(op: str, narrow: Type, wide: Type) -> bool:
    """Whether converting from `narrow` to `wide` and back changes nothing."""
    return op == "bitcast" or (
        wide.bits >= narrow.bits and (wide.kind == "f") == (narrow.kind == "f")
    )


def _is(value: Value, number: int) -> bool:
    if value.op == "broadcast":
        value = value.args[0]
    return value.op == "constant" and bool(value.detail == number)
