"""The types of a launch's arguments, which select a compiled program.

A parameter is a number's kind, an `ArrayType`, a `TupleType` or a `Constant`. At run time the
arguments are flattened, from left to right, into memories and 8-byte scalars: a number takes one
scalar for each component, and an array one memory, then its offset, shape and strides in elements.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hetero.compiler.identity.texts import same
from hetero.compiler.ir import F32, F64, I64, U64, Type
from hetero.language.kernel import memoized
from hetero.language.promotion import COMPLEX, REAL, Kind, component, concrete, rank
from hetero.language.structures import Structured
from hetero.language.trees import field_names, remake

Parameter: TypeAlias = Any

FORMATS = {I64: "q", U64: "Q", F64: "d", F32: "f4x"}
"""How `struct` packs each type of scalar."""


class ArrayType(NamedTuple):
    kind: Kind
    ndim: int
    contiguous: bool
    """Whether neighbours along the last axis are neighbours in memory."""


array_type = memoized(ArrayType)
"""Equal types are then one object, which makes a launch's types quick to compare."""


class TupleType(NamedTuple):
    kind: type[Any]
    fields: tuple[Parameter, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Constant:
    """An argument that is part of the program, such as a function."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return type(other) is Constant and same(self.value, other.value)

    def __hash__(self) -> int:
        return hash(self.value)


def slots(parameter: Parameter) -> tuple[Type, ...]:
    """The scalars that carry a number or describe an array."""
    if isinstance(parameter, ArrayType):
        return (I64,) * (1 + 2 * parameter.ndim)
    if rank(parameter) < REAL:
        return (U64 if concrete(parameter) is np.uint64 else I64,)
    part = F32 if concrete(component(parameter)) is np.float32 else F64
    return (part, part) if rank(parameter) == COMPLEX else (part,)


def scalar_count(parameter: Parameter) -> int:
    if isinstance(parameter, TupleType):
        return sum(map(scalar_count, parameter.fields))
    return 0 if isinstance(parameter, Constant) else len(slots(parameter))


def build(parameter: Parameter, leaf: Callable[[Parameter], Any]) -> Any:
    """An argument, with `leaf` making each of its numbers and arrays in the flattened order."""
    if isinstance(parameter, Constant):
        return parameter.value
    if isinstance(parameter, TupleType):
        return remake(parameter.kind, [build(field, leaf) for field in parameter.fields])
    return leaf(parameter)


def tuple_classes(parameters: tuple[Parameter, ...]) -> Iterator[type]:
    for parameter in parameters:
        if isinstance(parameter, TupleType):
            yield parameter.kind
            yield from tuple_classes(parameter.fields)


def constants(parameters: tuple[Parameter, ...]) -> Iterator[Any]:
    """The values and classes that are part of some types."""
    for parameter in parameters:
        if isinstance(parameter, Constant):
            yield parameter.value
        elif isinstance(parameter, TupleType):
            yield parameter.kind
            yield from constants(parameter.fields)


def outline(parameter: Parameter) -> str:
    """Words for a type, without its `constants`."""
    if isinstance(parameter, TupleType):
        return f"({', '.join(map(outline, parameter.fields))})"
    return "constant" if isinstance(parameter, Constant) else repr(parameter)


def array_names(parameter: Parameter, name: str) -> Iterator[str]:
    """How a kernel would write each array in the argument called `name`."""
    if isinstance(parameter, ArrayType):
        yield name
    elif isinstance(parameter, TupleType) and parameter.kind is Structured:
        dtype, columns = parameter.fields
        for label, column in zip(dtype.value.names, columns.fields, strict=True):
            yield from array_names(column, f'{name}["{label}"]')
    elif isinstance(parameter, TupleType):
        labels = field_names(parameter.kind)
        for k, field in enumerate(parameter.fields):
            yield from array_names(field, f"{name}.{labels[k]}" if labels else f"{name}[{k}]")
