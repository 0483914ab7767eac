"""Answers the front end's questions about a launch's arguments; see `hetero.compiler.premises`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from hetero.compiler.premises import Oracle, Premises, Question, capacity, short_length
from hetero.runtime.memory.buffer import Buffer


def oracle_for(buffers: Sequence[Buffer], scalars: Sequence[Any]) -> Oracle:
    """Both must end with the kernel's own."""
    return partial(_answer, buffers, scalars)


def are_met(premises: Premises, buffers: Sequence[Buffer], scalars: Sequence[Any]) -> bool:
    for question, answer in premises:  # noqa: SIM110
        if _answer(buffers, scalars, question) != answer:
            return False
    return True


def _answer(buffers: Sequence[Buffer], scalars: Sequence[Any], question: Question) -> int:
    about, first, second = question
    if about == "length":
        return short_length(scalars[first])
    if about == "capacity":
        return capacity(scalars[first])
    if about == "value":
        return int(scalars[first])
    if about == "contiguous":
        return buffers[first].is_packed()
    return _may_overlap(buffers[first], buffers[second])


def _may_overlap(a: Buffer, b: Buffer) -> bool:
    first, second = a.allocation, b.allocation
    return first is second or (first.low < second.high and second.low < first.high)
