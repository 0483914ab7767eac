"""The symbolic values that stand for what is known only at run time."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from hetero.compiler import ir
from hetero.compiler.source import Definition
from hetero.language.arrays.views import View
from hetero.language.derivatives.duals import Dual
from hetero.language.promotion import KINDS, Kind, LargeInt, component, concrete, describe
from hetero.language.trees import is_frozen


class Refusal(Exception):
    """The kernel is outside the language. The tracer adds the place, and `span` a further one."""

    def __init__(self, reason: str, span: ir.Span | None = None) -> None:
        super().__init__(reason)
        self.span = span


class ShapeRefusal(Refusal):
    """NumPy would raise a `ValueError` here."""


@dataclass(frozen=True, eq=False, slots=True)
class Number:
    """A run-time number: one IR value, or two if it is complex. Constants stay plain numbers."""

    kind: Kind
    parts: tuple[ir.Value, ...]
    loose: int = 0
    """Not 0 if it is one of Python's own numbers on some path; see `looseness`."""


@dataclass(frozen=True, eq=False, slots=True)
class Member(Number):
    """A member of an enum, held as its code. It is a number too only if the enum's are ints."""

    enum: Any = None


@dataclass(frozen=True, eq=False)
class Array:
    """A strided view of a memory. Offset and strides count elements of `kind`."""

    kind: Kind
    memory: ir.Memory
    offset: ir.Value
    shape: tuple[ir.Value, ...]
    strides: tuple[ir.Value, ...]
    planes: Any = None
    """The `dual_memory.Planes` of an array that can hold dual numbers."""


@dataclass(frozen=True, eq=False)
class PerItem:
    """What `group.private` gives: an array that the current item selects."""

    array: Array


@dataclass(frozen=True, eq=False)
class Group:
    index: Any
    count: Any
    size: int | tuple[int, ...]
    number: ir.Value


@dataclass(frozen=True, eq=False)
class Sweep:
    """The items of a group up to the column `stop`, as something to loop over."""

    group: Group
    stop: Any
    barrier: bool


@dataclass(frozen=True, eq=False)
class Range:
    start: Any
    stop: Any
    step: Any


@dataclass(eq=False)
class OneShot:
    """One of Python's iterators. It must be consumed once, in the body where it was made."""

    home: list[ir.Statement] | None
    items: Iterator[Any] | None = None
    """The items, traced as they are pulled; or else `length` and `item` say what they are."""
    length: Any = None
    item: Callable[[Any], Any] | None = None
    walk: tuple[Range, Callable[[Any], Any]] | None = None
    """The items of a generator once more, for a `for` statement that can't unroll them."""
    is_filtered: bool = False
    """Whether it may drop items, and those may be numbers."""


@dataclass(frozen=True, eq=False)
class Closure:
    """A `def` or `lambda` inside a kernel."""

    node: Definition
    parent: Any
    """The tracer's `Frame` in which it was defined."""
    defaults: tuple[Any, ...]
    keyword_defaults: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Intrinsic:
    """A method that the compiler implements, bound to its receiver."""

    implementation: Callable[..., Any]
    receiver: Any


@dataclass(frozen=True, eq=False)
class Keywords:
    """What a `**` parameter holds, which is good for passing on."""

    given: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Text:
    """An f-string, which is good for printing only."""


@dataclass(frozen=True, eq=False)
class Unusable:
    """What a variable holds when reading it must be refused."""

    reason: str
    span: ir.Span | None = None


@dataclass(frozen=True, eq=False)
class SetIf:
    """What a variable holds after a loop that sets it, but may not have run."""

    value: Any
    condition: ir.Value


class RunTimeFilter(Refusal):
    """A comprehension drops items by a run-time value, which only a loop over it can follow."""


class NeedsUnrolling(Exception):
    """A tuple was indexed by the variable of this loop."""

    def __init__(self, loop: ast.For) -> None:
        self.loop = loop


SYMBOLIC = (
    View,
    Number,
    Dual,
    Array,
    PerItem,
    Group,
    Sweep,
    Range,
    OneShot,
    Closure,
    Intrinsic,
    Text,
    Keywords,
)


_MEMBERS = (Member, Enum)
_TUPLE_BEHAVIOUR = {
    *("__new__", "__init__", "__getattr__", "__getattribute__"),
    *("__len__", "__iter__", "__reversed__", "__getitem__"),
}


def is_number(value: Any) -> bool:
    return type(value) is Number or type(value) in KINDS or is_int_member(value)


def is_member(value: Any) -> bool:
    """Whether a value is a member of an enum, be it symbolic or constant."""
    return isinstance(value, _MEMBERS)


def is_int_member(value: Any) -> bool:
    return isinstance(value, _MEMBERS) and issubclass(
        value.enum if type(value) is Member else type(value), int
    )


def kind_of(value: Any) -> Kind:
    """The kind of a number, be it symbolic or constant."""
    cls = type(value)
    if cls is Number:
        return value.kind
    if cls is int and not -(2**63) <= value < 2**63:
        if not 0 <= value < 2**64:
            raise Refusal("This int does not fit in 64 bits. Write it as a float")
        return LargeInt
    if cls is Dual:
        raise Refusal(
            "This number is being differentiated, and its derivative would be lost here, as in an "
            "atomic or in an array from outside the function. Return it, or take `ht.stop_gradient`"
        )
    if cls not in KINDS:
        if is_int_member(value):
            return int
        raise Refusal(f"A number is needed here, not {noun(value)}")
    return KINDS[cls]


_MACHINE_TYPES = {kind: ir.Type.of(np.dtype(concrete(component(kind)))) for kind in KINDS.values()}


def machine_type(kind: Kind) -> ir.Type:
    """The IR type of each part of a number."""
    return _MACHINE_TYPES[kind]


def require_plain(cls: type) -> None:
    """Refuse a tuple class that behaves unlike a tuple where the compiler would not notice."""
    for base in cls.__mro__[: cls.__mro__.index(tuple)] if issubclass(cls, tuple) else ():
        for name in vars(base).keys() & _TUPLE_BEHAVIOUR:
            if name != "__new__" or "_fields" not in vars(base):
                raise Refusal(f"`{cls.__name__}` redefines `{name}`. Use a method of another name")


def noun(value: Any) -> str:
    """What a value is, for messages."""
    if is_member(value):
        return f"a member of `{(value.enum if type(value) is Member else type(value)).__name__}`"
    if is_frozen(type(value)):
        return f"a {type(value).__name__}"
    if is_number(value):
        return f"a {describe(kind_of(value))}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of {len(value)}"
    if value is None:
        return "None"
    names = {
        Array: "an array",
        View: "an array",
        Dual: "a float",
        PerItem: "a `group.private` array",
        Sweep: "`group.items()`",
        OneShot: "an iterator",
        Closure: "a function",
        Intrinsic: "a method",
        Text: "an f-string",
        Keywords: "a `**` parameter",
    }
    return names.get(type(value), f"a {type(value).__name__.lower()}")
