"""Partial results, which merge in any order to the same bits.

A reduction's *units* are the blocks of a 1D space, or the rows of a larger one. They join by a
fixed binary tree on their numbers, and a partial result is a set of that tree's whole subtrees.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.runtime.reducers import Records, Reducer


class Subtree(NamedTuple):
    """The result for `1 << level` units, from a `start` that is a multiple of that."""

    start: int
    level: int
    indices: int
    """How many it covers. Only a lone unit, at the end of a range, can have fewer than its due."""
    record: Records

    @property
    def stop(self) -> int:
        return self.start + (1 << self.level)


@dataclass(frozen=True, eq=False)
class Partial:
    """What a reduction gives over some of its indices."""

    reducer: Reducer
    unit: int
    """The number of indices in a unit."""
    subtrees: tuple[Subtree, ...] = ()
    """In order, and with no two that could be joined."""

    @property
    def count(self) -> int:
        """The number of indices covered."""
        return sum(subtree.indices for subtree in self.subtrees)

    @cached_property
    def value(self) -> Any:
        """The result over those indices: a NumPy scalar, or a tuple like the kernel's."""
        if self.subtrees:
            return self.reducer.value(fold(self.reducer, self.subtrees))
        if self.reducer.op in ("min", "max"):
            raise InputError(f"An empty space has no {self.reducer.op}. Test for that beforehand.")
        return self.reducer.identity

    @property
    def digest(self) -> str:
        """A hash of the bits of `value`, all NaNs counting as one."""
        fields = leaves(self.value)
        parts = (
            part for x in fields for part in ((x.real, x.imag) if np.iscomplexobj(x) else (x,))
        )
        raw = b"".join((x if x == x else type(x)(np.nan)).tobytes() for x in parts)
        return hashlib.sha256(raw).hexdigest()[:16]

    def merge(self, other: Partial) -> Partial:
        """The result over the indices of both. They must have no block, or row, in common."""
        mine, theirs = ((x.reducer.op, x.reducer.dtypes, x.unit) for x in (self, other))
        if mine != theirs:
            raise InputError("Only partial results of the same reduction can be merged.")
        stack: list[Subtree] = []
        for subtree in in_order(self.subtrees + other.subtrees):
            if stack and subtree.start < stack[-1].stop:
                raise InputError(
                    "These partial results overlap, or meet inside a block. "
                    "Cut ranges at multiples of `ht.BLOCK`."
                )
            while stack and self._are_halves(stack[-1], subtree):
                left = stack.pop()
                record = self.reducer.merged(left.record, subtree.record)
                subtree = Subtree(left.start, left.level + 1, 2 * left.indices, record)
            stack.append(subtree)
        return Partial(self.reducer, self.unit, tuple(stack))

    def _are_halves(self, left: Subtree, right: Subtree) -> bool:
        whole = left.indices == right.indices == self.unit << left.level
        return whole and left.level == right.level and left.start ^ right.start == 1 << left.level

    def __repr__(self) -> str:
        return f"<partial result over {self.count} indices>"


def subtrees_of(reducer: Reducer, unit: int, start: int, records: Records) -> list[Subtree]:
    """The largest subtrees over consecutive whole units, given the record of each."""

    def peeled(start: int, records: Records) -> Iterator[Subtree]:
        level = 0
        while len(records):
            if start % 2:
                yield Subtree(start << level, level, unit << level, records[0].copy())
                start, records = start + 1, records[1:]
            if len(records) % 2:
                last = start + len(records) - 1
                yield Subtree(last << level, level, unit << level, records[-1].copy())
                records = records[:-1]
            if len(records):
                records = reducer.merged(records[0::2], records[1::2])
            start, level = start // 2, level + 1

    return in_order(peeled(start, records))


def in_order(subtrees: Iterable[Subtree]) -> list[Subtree]:
    return sorted(subtrees, key=lambda subtree: subtree.start)


def fold(reducer: Reducer, subtrees: Sequence[Subtree]) -> Records:
    """The root of the tree over some subtrees. A half that is missing is skipped."""
    if len(subtrees) == 1:
        return subtrees[0].record
    level = (subtrees[0].start ^ subtrees[-1].start).bit_length() - 1
    middle = sum(not subtree.start >> level & 1 for subtree in subtrees)
    return reducer.merged(fold(reducer, subtrees[:middle]), fold(reducer, subtrees[middle:]))
