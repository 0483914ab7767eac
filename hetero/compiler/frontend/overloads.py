"""Operations on users' own types: NamedTuples, frozen dataclasses and enums.

Each is resolved here to one function of the kernel language, which is inlined. A note names that
function, so an interpreter calls the same one. Where an operation is an ordinary one, the answer is
`NotImplemented`.
"""

import ast
import dataclasses
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, Flag
from functools import partial
from typing import Any

from hetero.compiler.frontend import calls, expressions, iteration, records
from hetero.compiler.frontend.casts import code_value, number
from hetero.compiler.frontend.records import class_of, method_of
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Refusal, is_int_member, is_member, noun
from hetero.compiler.notes import CONVERT, METHOD, RESULT, STORE, Note, Role
from hetero.compiler.source import SPECIAL_METHODS, counts_from_end, position
from hetero.language import enums, methods, sequences
from hetero.language.structures import counted_from_end
from hetero.language.trees import SEQUENCES, is_frozen
from hetero.language.types import Function

_UNARY = {"-": "neg", "+": "pos", "~": "invert"}
_RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_BY_METHOD = {
    function: f"__{function.__name__}__"
    for function in (
        *(abs, complex, divmod, float, int, len, pow, round),
        *(math.ceil, math.floor, math.trunc),
    )
}
_KEEP_MEMBERS = {isinstance, type, print, getattr, hasattr, min, max, range, sorted, tuple, list}
"""Built-in functions to which the member of an `IntEnum` is more than a number."""


def apply(
    t: Tracer,
    function: Function,
    operands: Sequence[Any],
    keywords: Mapping[str, Any] | None = None,
    role: Role = METHOD,
) -> Any:
    """Call a function in place of the operation at the current node."""
    assert t.frame.node
    t.notes.append(Note(t.frame.path, (position(t.frame.node), role), RESULT, function))
    return calls.call(t, function, operands, keywords)


def _first_to_answer(t: Tracer, candidates: Iterator[Function], *operands: Any) -> Any:
    node = t.frame.node
    for function in candidates:
        restore = t.snapshot()
        if (result := apply(t, function, operands)) is not NotImplemented:
            return result
        restore()
        t.frame.node = node
    return NotImplemented


def _is_own(value: Any) -> bool:
    cls = type(value)
    return (cls is not tuple and isinstance(value, tuple)) or is_frozen(cls) or is_member(value)


def binary(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    if not (_is_own(left) or _is_own(right)):
        return NotImplemented
    name, node = SPECIAL_METHODS[symbol], t.frame.node
    if isinstance(node, ast.AugAssign) and is_int_member(right) and not _is_own(left):
        # The left may be an array, to be changed in place, so only the right is converted.
        right = converted(t, node.value, enums.conversion_beside(class_of(left)), right)
        return expressions.combine(t, node.op, left, right)

    def candidates() -> Iterator[Function]:
        if isinstance(node, ast.AugAssign) and (method := method_of(t, left, f"__i{name}__")):
            yield method
        yield from _both_ways(t, left, right, name, f"r{name}")
        operation = getattr(operator, f"__{name}__")
        is_flag = class_of(left) is class_of(right) and issubclass(class_of(left), Flag)
        if is_flag and symbol in "&|^":
            yield enums.on_flags(operation)
        elif _are_numbers(left, right):
            yield enums.on_numbers(operation)

    return _first_to_answer(t, candidates(), left, right)


def _both_ways(t: Tracer, left: Any, right: Any, name: str, mirrored: str) -> Iterator[Function]:
    """The left's method and the right's. A subclass of the left goes first."""
    forward, back = method_of(t, left, f"__{name}__"), method_of(t, right, f"__{mirrored}__")
    found = [forward, back and methods.swapped(back)]
    is_derived = class_of(right) is not class_of(left) and isinstance(right, class_of(left))
    overrides = is_derived and back is not method_of(t, left, f"__{mirrored}__")
    return filter(None, reversed(found) if overrides else found)


def _are_numbers(*operands: Any) -> bool:
    """Whether there is a member that is an int, and no other value of the user's types."""
    own = list(filter(_is_own, operands))
    return bool(own) and all(map(is_int_member, own))


def unary(t: Tracer, symbol: str, value: Any) -> Any:
    if not _is_own(value):
        return NotImplemented
    function = method_of(t, value, f"__{_UNARY[symbol]}__")
    if not function and symbol == "~" and issubclass(class_of(value), Flag):
        function = enums.inverted
    elif not function and is_int_member(value):
        function = enums.on_code(getattr(operator, _UNARY[symbol]))
    if not function:
        raise Refusal(f"`{symbol}` is not defined for {noun(value)}. Define `__{_UNARY[symbol]}__`")
    return apply(t, function, [value])


def compare(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("is", "is not"):
        return _identical(t, left, right, symbol == "is")
    are_sequences = isinstance(left, SEQUENCES) and isinstance(right, SEQUENCES)
    is_order = are_sequences and _RELATIONS.get(symbol) in _MIRRORED
    if not (is_order or _holds_own((left, right))):
        return NotImplemented
    assert isinstance(t.frame.node, ast.Compare)
    if len(t.frame.node.ops) > 1:
        if _are_numbers(left, right):
            return NotImplemented
        raise Refusal(f"A chain of comparisons can't hold {noun(left)}. Join them with `and`")
    if symbol in ("in", "not in"):
        test = _membership(t, left, right)
        return apply(t, test if symbol == "in" else methods.negated(test), [left, right])
    result = _first_to_answer(t, _comparisons(t, _RELATIONS[symbol], left, right), left, right)
    if result is NotImplemented and symbol in ("==", "!="):
        result = _identical(t, left, right, symbol == "==")
    if result is NotImplemented:
        raise Refusal(
            f"`{symbol}` can't compare {noun(left)} and {noun(right)}. "
            f"Compare numbers, or define `__{_RELATIONS[symbol]}__`"
        )
    return result


def _holds_own(value: Any) -> bool:
    return _is_own(value) or (isinstance(value, SEQUENCES) and any(map(_holds_own, value)))


def _identical(t: Tracer, left: Any, right: Any, wanted: bool) -> Any:
    if left is None or right is None or left is NotImplemented or right is NotImplemented:
        return (left is right) == wanted
    if not (is_member(left) and is_member(right)):
        return NotImplemented
    if class_of(left) is not class_of(right):
        return not wanted
    codes = (code_value(t, side) for side in (left, right))
    return number(bool, t.ir.op("eq" if wanted else "ne", *codes))


def _membership(t: Tracer, item: Any, container: Any) -> Function:
    if method := method_of(t, container, "__contains__"):
        return methods.swapped(methods.as_bool(method))
    if class_of(item) is class_of(container) and issubclass(class_of(item), Flag):
        return methods.swapped(enums.includes)
    return methods.swapped(sequences.contains)


def _comparisons(t: Tracer, name: str, left: Any, right: Any) -> Iterator[Function]:
    yield from _both_ways(t, left, right, name, _MIRRORED.get(name, name))
    relation = getattr(operator, name)
    if isinstance(left, SEQUENCES) and isinstance(right, SEQUENCES):
        if name in _MIRRORED and isinstance(left, list) == isinstance(right, list):
            yield sequences.ordered(relation)
        elif name not in _MIRRORED:
            yield sequences.equal if name == "eq" else methods.negated(sequences.equal)
        return
    if name == "ne":
        yield from map(methods.negated, _both_ways(t, left, right, "eq", "eq"))
    if _are_numbers(left, right):
        yield enums.on_numbers(relation)
    elif type(left) is type(right) and is_frozen(type(left)):
        written = left.__dataclass_params__
        if written.order if name in _MIRRORED else written.eq:
            yield methods.on_fields(relation)


def converted(t: Tracer, node: ast.expr, function: Function, value: Any) -> Any:
    """The value of an expression after a function, which an interpreter applies there too."""
    outer, t.frame.node = t.frame.node, node
    result = apply(t, function, [value], role=CONVERT)
    t.frame.node = outer
    return result


def as_condition(t: Tracer, node: ast.expr, value: Any) -> Any:
    """What stands for a value of which only the truth is used."""
    if not _is_own(value):
        return value
    if method := method_of(t, value, "__bool__") or method_of(t, value, "__len__"):
        return converted(t, node, methods.as_bool(method), value)
    if is_member(value) and issubclass(class_of(value), int | Flag):
        return number(bool, t.ir.op("ne", code_value(t, value), 0))
    return True


def call(
    t: Tracer, node: ast.Call, callee: Any, arguments: list[Any], keywords: dict[str, Any]
) -> Any:
    """It may convert some of the arguments, and leave the call itself to the caller."""
    run = partial(apply, t, operands=[callee, *arguments], keywords=keywords)
    if isinstance(callee, type) and is_frozen(callee):
        records.require_plain_construction(callee)
        return run(methods.construct)
    if isinstance(callee, type) and issubclass(callee, Enum):
        return run(enums.look_up)
    is_extreme = (callee is min or callee is max) and len(arguments) == 1
    if is_extreme and (
        iteration.must_be_a_loop(t, arguments[0])
        if "key" in keywords
        else iteration.has_run_time_length(arguments[0])
    ):
        return run(sequences.extreme(operator.lt if callee is min else operator.gt))
    if _is_own(callee) and (method := method_of(t, callee, "__call__")):
        return run(method)
    if any(_has_no_axes(t, x) for x in arguments) and _takes_numbers(callee):
        for k, (place, value) in enumerate(zip(node.args, arguments, strict=False)):
            if _has_no_axes(t, value) and not any(isinstance(x, ast.Starred) for x in node.args):
                arguments[k] = converted(t, place, methods.only_element, value)
    if not any(map(_is_own, (*arguments, *keywords.values()))) or type(callee).__hash__ is None:
        return NotImplemented
    first = arguments[0] if arguments else None
    if callee is dataclasses.replace and is_frozen(type(first)):
        records.require_plain_construction(type(first))
        return run(methods.replace)
    if callee is bool and first is not None:
        return run(methods.truth)
    if callee is getattr and (getter := arguments[1:] and records.getter(t, first, arguments[1])):
        return run(methods.in_place_of_getattr(getter))
    if callee in _BY_METHOD and (method := method_of(t, first, _BY_METHOD[callee])):
        return run(methods.in_place_of_callee(method))
    if not t.frame.internal and calls.is_library(callee) and callee not in _KEEP_MEMBERS:
        _convert_members(t, node, arguments, keywords)
    return NotImplemented


def _has_no_axes(t: Tracer, value: Any) -> bool:
    return bool(t.arrays.is_array(value)) and not value.shape


def _takes_numbers(callee: Any) -> bool:
    """Whether an array with no axes stands for its element, as it does for Python's own."""
    home = getattr(callee, "__module__", None)
    return home in ("builtins", "math", "cmath") and callee not in (isinstance, type, len, print)


def _convert_members(
    t: Tracer, node: ast.Call, arguments: list[Any], keywords: dict[str, Any]
) -> None:
    if not any(isinstance(x, ast.Starred) for x in node.args):
        for k, (place, value) in enumerate(zip(node.args, arguments, strict=True)):
            if is_int_member(value):
                arguments[k] = converted(t, place, enums.as_number, value)
    for keyword in node.keywords:
        if keyword.arg and is_int_member(value := keywords[keyword.arg]):
            keywords[keyword.arg] = converted(t, keyword.value, enums.as_number, value)


class Item:
    """`owner[key]`, for an owner whose class has methods for that."""

    def __init__(self, owner: Any, key: Any, node: ast.Subscript) -> None:
        def marked(part: Any, place: ast.expr) -> Any:
            return counted_from_end(owner, part) if counts_from_end(place) else part

        if isinstance(node.slice, ast.Tuple) and len(key) == len(node.slice.elts):
            key = tuple(map(marked, key, node.slice.elts))
        self._owner, self._key, self._node = owner, marked(key, node.slice), node

    def load(self, t: Tracer) -> Any:
        return self._run(t, "__getitem__", METHOD)

    def store(self, t: Tracer, value: Any) -> None:
        self._run(t, "__setitem__", STORE, value)

    def _run(self, t: Tracer, name: str, role: Role, *value: Any) -> Any:
        t.visit(self._node)
        if not (method := method_of(t, self._owner, name)):
            raise Refusal(f"{noun(self._owner)} has no `{name}`. Use its fields")
        return apply(t, method, [self._owner, self._key, *value], role=role)
