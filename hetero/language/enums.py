"""Members of enums, which a kernel holds as an integer code.

The code is the member's value if all the values are ints, and else its place among the members.
"""

from enum import KEEP, Enum, Flag
from numbers import Number
from typing import Any

import numpy as np

from hetero.language.kernel import built_in, memoized, static
from hetero.language.promotion import WEAK
from hetero.language.types import Function, Integer

built_in(globals())


@static
def members(cls: type[Enum]) -> tuple[Any, ...]:
    return tuple(cls)


@static
@memoized
def is_coded_by_value(cls: type[Enum]) -> bool:
    return all(type(x.value) is int and -(2**63) <= x.value < 2**63 for x in cls)


@static
def code(member: Enum) -> int:
    """The compiler also has this for members that are known only at run time."""
    return member.value if is_coded_by_value(type(member)) else [*type(member)].index(member)


@static
def member(cls: type[Enum], number: int) -> Any:
    """The inverse of `code`, likewise."""
    return cls(number) if is_coded_by_value(cls) else members(cls)[number]


@static
def _flag_bits(cls: Any) -> tuple[int, bool]:
    """All the bits that have a name, and whether a value may have others."""
    return (~cls(0)).value, cls._boundary_ is KEEP


@static
def _is_flag(cls: type) -> bool:
    return issubclass(cls, Flag)


def look_up(cls: Any, value: Any) -> Any:
    """`cls(value)`."""
    if isinstance(value, cls):
        return value
    if _is_flag(cls):
        named, is_open = _flag_bits(cls)
        number = int(value)
        assert (number >= 0) & (is_open | (number & ~named == 0)), "no member has this value"
        return member(cls, number)
    number, found = 0, False
    for each in members(cls):
        if each.value == value:
            number, found = code(each), True
    assert found, "no member has this value"
    return member(cls, number)


def attribute(name: str) -> Function:
    """What reads an attribute, which was computed for every member when compiling."""

    def read(owner: Any) -> Any:
        result = getattr(members(type(owner))[0], name)
        for each in members(type(owner)):
            result = getattr(each, name) if owner is each else result
        return result

    return read


def as_number(value: Any) -> Integer:
    """NumPy takes the member of an `IntEnum` for an int64, and not for a weak int."""
    return np.int64(code(value))


@static
def conversion_beside(other: type) -> Function:
    """What makes a number of a member, for an operator whose other operand is of some class."""
    return code if other in WEAK or issubclass(other, Enum) else as_number


def _beside(value: Any, other: Any) -> Any:
    if not isinstance(value, Enum):
        return value
    return conversion_beside(type(other))(value) if isinstance(other, Number) else as_number(value)


def on_numbers(operation: Function) -> Function:
    """An operator, for operands among which are members that are ints."""
    return lambda a, b: operation(_beside(a, b), _beside(b, a))


def on_code(operation: Function) -> Function:
    return lambda a: operation(code(a))


def on_flags(operation: Function) -> Function:
    return lambda a, b: member(type(a), operation(code(a), code(b)))


def inverted(flags: Any) -> Any:
    return member(type(flags), code(flags) ^ _flag_bits(type(flags))[0])


def includes(flags: Any, wanted: Any) -> bool:
    return code(flags) & code(wanted) == code(wanted)
