"""Partial results, which merge in any order to the same bits.

A reduction's *units* are the blocks of a 1D space, or the rows of a larger one. They join by a
fixed binary tree on their numbers, and a partial result is a set of that tree's whole subtrees.
What the kernel collected on the way, such as histograms, comes along as *tallies*.
"""

from __future__ import annotations

import hashlib
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hetero.display import html_facts, html_table
from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.runtime.collecting.collectors import Collector, Tally
from hetero.runtime.reductions import packing
from hetero.runtime.reductions.array_results import in_arrays
from hetero.runtime.reductions.jobs import Job
from hetero.runtime.reductions.reducers import Packed, Reducer
from hetero.runtime.reductions.shares import Share, added, shares_table

Stored: TypeAlias = tuple[dict[str, Any], Sequence[NDArray[Any]]]
"""A partial result as JSON and arrays."""

_FORMAT = 2
_MOST_DRAWN = 6


class Subtree(NamedTuple):
    """The result for `1 << level` units, from a `start` that is a multiple of that."""

    start: int
    level: int
    indices: int
    """How many it covers. Only a lone unit, at the end of a range, can have fewer than its due."""
    record: Packed
    tallies: tuple[Tally, ...] = ()
    """A unit that the range cuts short keeps its own, so that it can be dropped."""

    @property
    def stop(self) -> int:
        return self.start + (1 << self.level)


@dataclass(frozen=True, eq=False)
class Partial:
    """What `partial` gives: the result of a reduction over some indices."""

    reducer: Reducer
    unit: int
    """The number of indices in a unit."""
    subtrees: tuple[Subtree, ...] = ()
    """In order, and with no two that could be joined."""
    collectors: tuple[Collector, ...] = ()
    tallies: tuple[Tally, ...] = ()
    """One for each collector, over the subtrees that have none of their own; or none at all."""
    shares: tuple[Share, ...] = ()
    """Which device did how much of it."""
    job: Job | None = None
    """What it is a result of. The chunks of one reduction need none."""

    @property
    def count(self) -> int:
        """The number of indices covered."""
        return sum(subtree.indices for subtree in self.subtrees)

    @property
    def units(self) -> tuple[range, ...]:
        """The numbers of the blocks, or rows, that are covered in whole or in part."""
        runs: list[range] = []
        for subtree in self.subtrees:
            joins = runs and runs[-1].stop == subtree.start
            runs.append(range(runs.pop().start if joins else subtree.start, subtree.stop))
        return tuple(runs)

    @cached_property
    def histograms(self) -> tuple[Any, ...]:
        """Each histogram of each `ht.Histograms` argument, from left to right."""
        return self._results("histograms")

    @cached_property
    def records(self) -> tuple[Any, ...]:
        """What was emitted to each `ht.Records` argument, from left to right."""
        return self._results("records")

    @cached_property
    def value(self) -> Any:
        """The result over those indices: a NumPy scalar, or a tuple like the kernel's."""
        if self.subtrees:
            return self.reducer.value(fold(self.reducer, self.subtrees))
        if self.reducer.op in ("min", "max"):
            raise InputError(f"An empty space has no {self.reducer.op}. Test for that beforehand.")
        return in_arrays(self.reducer.identity)

    @property
    def digest(self) -> str:
        """A hash of the bits of `value`, all NaNs counting as one."""
        fields = [x for leaf in leaves(self.value) for x in np.ravel(leaf)]
        parts = (
            part for x in fields for part in ((x.real, x.imag) if np.iscomplexobj(x) else (x,))
        )
        raw = b"".join((x if x == x else type(x)(np.nan)).tobytes() for x in parts)
        return hashlib.sha256(raw).hexdigest()[:16]

    def merge(self, other: Partial, differing: Collection[str] = ()) -> Partial:
        """The result over the indices of both. They must have no block, or row, in common.

        They must be of one kernel with the same arguments, but for the parameters in `differing`.
        """
        if self.job and other.job and self.job is not other.job:
            self.job.require_same(
                other.job, [differing] if isinstance(differing, str) else differing
            )
        mine, theirs = ((x.reducer.op, x.reducer.dtypes, x.unit) for x in (self, other))
        if mine != theirs or (self.collectors != other.collectors and self._kind != other._kind):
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
        tallies = self._added(self.tallies, other.tallies)
        shares = added(self.shares, other.shares)
        return replace(self, subtrees=tuple(stack), tallies=tallies, shares=shares)

    def trimmed(self) -> Partial:
        """This result without its last block, if that is incomplete, for a longer run to redo."""
        if self.subtrees and self.subtrees[-1].indices < self.unit:
            return replace(self, subtrees=self.subtrees[:-1])
        return self

    def to_bytes(self) -> bytes:
        """This result as plain data, for `restored`."""
        (header, arrays), data = self.stored(), io.BytesIO()
        packing.pack(data.write, {"format": _FORMAT, **header}, arrays)
        return data.getvalue()

    def restored(self, data: bytes) -> Partial:
        """What `to_bytes` stored, given any result of the same reduction, such as over nothing."""
        try:
            header, arrays = packing.unpack(data)
        except ValueError:
            raise InputError("This stored result is damaged. Compute it again.") from None
        if header["format"] != _FORMAT:
            raise InputError("This stored result has another format. Use the release that made it.")
        return self.from_stored((header, arrays))

    def stored(self) -> Stored:
        places = [(x.start, x.level, x.indices, bool(x.tallies)) for x in self.subtrees]
        records = np.array([x.record for x in self.subtrees], np.uint64)
        tallies = [*self.tallies, *(tally for x in self.subtrees for tally in x.tallies)]
        header = {"reduction": self._kind, "subtrees": places, "tallies": bool(self.tallies)}
        arrays = [array for tally in tallies for array in tally]
        return header, [records.reshape(-1, self.reducer.words), *arrays]

    def from_stored(self, stored: Stored) -> Partial:
        header, arrays = stored[0], (x.astype(x.dtype.newbyteorder("=")) for x in stored[1])
        if header["reduction"] != self._kind:
            raise InputError("This stored result is that of another reduction.")

        def tallies(present: bool) -> tuple[Tally, ...]:
            return tuple((*(next(arrays) for _ in x.empty()),) for x in self.collectors if present)

        records, shared = next(arrays), tallies(header["tallies"])
        subtrees = tuple(
            Subtree(start, level, indices, record, tallies(own))
            for (start, level, indices, own), record in zip(
                header["subtrees"], records, strict=True
            )
        )
        return replace(self, subtrees=subtrees, tallies=shared, shares=())

    @property
    def _kind(self) -> str:
        op = self.reducer.op if isinstance(self.reducer.op, str) else "custom"
        collectors = [collector.described() for collector in self.collectors]
        return repr((op, [x.str for x in self.reducer.dtypes], self.unit, collectors))

    def _added(self, left: tuple[Tally, ...], right: tuple[Tally, ...]) -> tuple[Tally, ...]:
        if not (left and right):
            return left or right
        return tuple(x.merged(a, b) for x, a, b in zip(self.collectors, left, right, strict=True))

    def _results(self, role: str) -> tuple[Any, ...]:
        tallies = self.tallies
        for subtree in self.subtrees:
            tallies = self._added(tallies, subtree.tallies)
        pairs = zip(self.collectors, tallies or [x.empty() for x in self.collectors], strict=True)
        return tuple(y for x, tally in pairs if x.role == role for y in x.results(tally))

    def _are_halves(self, left: Subtree, right: Subtree) -> bool:
        whole = left.indices == right.indices == self.unit << left.level
        return whole and left.level == right.level and left.start ^ right.start == 1 << left.level

    def __repr__(self) -> str:
        return f"<partial result over {self.count} indices>"

    def _repr_html_(self) -> str:
        facts = {"value": _plainly(self.value), "digest": self.digest} if self.subtrees else {}
        for number, records in enumerate(self.records):
            facts[f"records[{number}]"] = f"{len(leaves(records)[0]):,} emitted"
        if hidden := self.histograms[_MOST_DRAWN:]:
            facts["histograms"] = f"{len(hidden)} more than are shown"
        parts = [html_facts(f"Partial result over {self.count:,} indices", facts)]
        parts += [html_table(*shares_table(self.shares))] if self.shares else []
        return "".join(parts + [x._repr_html_() for x in self.histograms[:_MOST_DRAWN]])


def _plainly(value: Any) -> str:
    """A result as text, without the names of NumPy's types."""
    with np.printoptions(legacy="1.25"):
        return str(value)


def subtrees_of(reducer: Reducer, unit: int, start: int, records: Packed) -> list[Subtree]:
    """The largest subtrees over consecutive whole units, given the record of each."""

    def peeled(start: int, records: Packed) -> Iterator[Subtree]:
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


def fold(reducer: Reducer, subtrees: Sequence[Subtree]) -> Packed:
    """The root of the tree over some subtrees. A half that is missing is skipped."""
    if len(subtrees) == 1:
        return subtrees[0].record
    level = (subtrees[0].start ^ subtrees[-1].start).bit_length() - 1
    middle = sum(not subtree.start >> level & 1 for subtree in subtrees)
    return reducer.merged(fold(reducer, subtrees[:middle]), fold(reducer, subtrees[middle:]))
