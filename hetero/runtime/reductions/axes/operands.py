"""A reduction's arguments, as the user gave them and as its harness takes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hetero.compiler.signature import Parameter
from hetero.runtime.launching.arguments import flatten
from hetero.runtime.memory.buffer import Buffer


class Flat(NamedTuple):
    types: tuple[Parameter, ...]
    buffers: list[Buffer]
    scalars: list[Any]


class Operands(NamedTuple):
    given: Flat
    passed: Flat
    turned: tuple[int, ...] = ()
    """Which are transposed views. They are passed the right way round, and turned back in the
    harness, since only so does the compiler know of their contiguous axis."""
    fastest: int | None = None
    """The axis of the space along which the arrays run, if any is not contiguous."""


def operands_of(arguments: Sequence[Any], space: tuple[range, ...]) -> Operands:
    given = _flat(arguments)
    for buffer in given.buffers:
        if not buffer.array_type.contiguous:
            break
    else:
        return Operands(given, given)
    turned = tuple(k for k, x in enumerate(arguments) if type(x) is Buffer and _is_transposed(x))
    passed = _flat([x.T if k in turned else x for k, x in enumerate(arguments)])
    return Operands(given, passed, turned, fastest_axis(tuple(map(len, space)), given.buffers))


def fastest_axis(lengths: tuple[int, ...], buffers: Sequence[Buffer]) -> int:
    """By the arrays that have the space's shape; without any, the last axis that is not 1 long."""
    axes = [k for k, length in enumerate(lengths) if length > 1] or [0]
    alike = [x.strides() for x in buffers if x.shape == lengths]
    return min(reversed(axes), key=lambda k: sum(abs(strides[k]) for strides in alike))


def _flat(arguments: Sequence[Any]) -> Flat:
    scalars: list[Any] = []
    buffers: list[Buffer] = []
    return Flat(flatten(arguments, scalars, buffers), buffers, scalars)


def _is_transposed(buffer: Buffer) -> bool:
    return not buffer.array_type.contiguous and buffer.strides()[0] == 1
